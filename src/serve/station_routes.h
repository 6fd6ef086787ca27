#pragma once

#include <list>

#include "serve/message.h"
#include "serve/options.h"
#include "serve/route.h"

namespace foveal::serve {

/// All that the live page shows, but for its pictures and its rejects.
Reply stations_reply(const std::list<ServedModel>& models, const Options& options);

/// For a route that has its lane.
Reply answer_camera(const Route& route, const Head& head, const Options& options);

}  // namespace foveal::serve
