#pragma once

#include <list>

#include "serve/options.h"
#include "serve/served_model.h"

namespace foveal::serve {

/// Names each recipe, gives it its share of the threads and a server's defaults, and loads it.
/// Both arguments must outlive the models.
std::list<ServedModel> load_models(const Options& options, Metrics& metrics);

}  // namespace foveal::serve
