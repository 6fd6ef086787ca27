#include "foveal/error.h"

#include <cstdio>
#include <mutex>
#include <set>

#include "core/fail.h"

namespace foveal {
namespace {

struct Warnings {
  std::mutex mutex;
  std::function<void(std::string_view)> handler;
  std::set<std::string, std::less<>> topics;

  void deliver(std::string_view message) const {
    if (handler) {
      handler(message);
    } else {
      fmt::print(stderr, "foveal: warning: {}\n", message);
    }
  }
};

Warnings& warnings() {
  static Warnings instance;
  return instance;
}

}  // namespace

std::string_view name(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_argument: return "bad-argument";
    case ErrorCode::bad_recipe: return "bad-recipe";
    case ErrorCode::bad_image: return "bad-image";
    case ErrorCode::bad_model: return "bad-model";
    case ErrorCode::bad_file: return "bad-file";
    case ErrorCode::runtime_missing: return "runtime-missing";
    case ErrorCode::device_missing: return "device-missing";
    case ErrorCode::runtime_failed: return "runtime-failed";
  }
  return "unknown";
}

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const std::scoped_lock lock(warnings().mutex);
  warnings().handler = std::move(handler);
  warnings().topics.clear();
}

void warn(std::string_view message) {
  const std::scoped_lock lock(warnings().mutex);
  warnings().deliver(message);
}

void warn_once(std::string_view topic, std::string_view message) {
  const std::scoped_lock lock(warnings().mutex);
  if (warnings().topics.emplace(topic).second) {
    warnings().deliver(message);
  }
}

}  // namespace foveal
