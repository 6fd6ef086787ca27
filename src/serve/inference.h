#pragma once

// The two routes that run a model. Each throws what is wrong with the request as a whole.

#include "serve/message.h"
#include "serve/served_model.h"

namespace foveal::serve {

/// The protocol's `infer`.
Reply answer_infer(ServedModel& model, const Head& head, Body body, int most_depth);

/// An image file in, and a line of `foveal run --json` out.
Reply answer_run(ServedModel& model, const Head& head, Body body);

/// An error as `foveal run --json` prints it.
Reply run_error_reply(const Head& head, const Error& error, const Description& recipe);

/// For a request that was refused. With [track], its camera's parts have gone unseen.
void lose_frame(ServedModel& model, const Head& head, const Error& why);

}  // namespace foveal::serve
