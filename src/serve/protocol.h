#pragma once

// Writing the replies of the Open Inference Protocol.

#include <span>
#include <string>

#include "serve/message.h"
#include "serve/request.h"

namespace foveal::serve {

/// A name has one model at a time, and so one version.
inline constexpr std::string_view kModelVersion = "1";

Reply server_metadata();
Reply model_metadata(const std::string& name, const Description& description);

/// `answers` has one for each image, or one for the tensors. If none is a result, the reply is the
/// first's error. Throws `bad_argument` if an output is wanted that there is not. The reply draws
/// on the budget of this thread's scope.
Reply infer_reply(const std::string& name, const Description& description,
                  const InferRequest& request, std::span<const Answer> answers);

}  // namespace foveal::serve
