#pragma once

#include <functional>
#include <string>
#include <vector>

#include "serve/options.h"

namespace foveal::serve {

struct Started {
  std::string url;
  int port = 0;
  std::vector<std::string> models;
  /// Of those that have [modbus], in their order.
  std::vector<int> modbus_ports;
};

/// Serves until SIGTERM or SIGINT, and returns the exit status once all accepted requests are
/// answered and their rejects are written. SIGHUP reloads. It takes over those signals and tunes
/// malloc, so the process must have no other thread. `announce` is called when the models are warm.
int serve(const Options& options, const std::function<void(const Started&)>& announce);

}  // namespace foveal::serve
