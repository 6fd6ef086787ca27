#include "foveal/error.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <set>

#include "core/fail.h"
#include "core/warning_log.h"

namespace foveal {

struct Warnings {
  std::mutex mutex;
  std::function<void(std::string_view)> handler;
  std::set<std::string, std::less<>> topics;
  std::vector<WarningLog*> logs;

  /// Returns whether the handler should get it.
  [[nodiscard]] bool note(std::string_view message) const {
    bool is_news = true;
    for (WarningLog* log : logs) {
      if (log->quiet_ && log->thread_ != std::this_thread::get_id()) {
        continue;
      }
      const bool is_known = std::ranges::count(log->messages_, message) > 0;
      if (!is_known) {
        log->messages_.emplace_back(message);
      }
      is_news = is_news && !is_known && !log->quiet_;
    }
    return is_news;
  }

  void deliver(std::string_view message) const {
    if (handler) {
      handler(message);
    } else {
      fmt::print(stderr, "foveal: warning: {}\n", message);
    }
  }
};

namespace {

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
    case ErrorCode::busy: return "busy";
    case ErrorCode::dropped: return "dropped";
    case ErrorCode::timeout: return "timeout";
  }
  return "unknown";
}

void set_warning_handler(std::function<void(std::string_view)> handler) {
  const std::scoped_lock lock(warnings().mutex);
  warnings().handler = std::move(handler);
  warnings().topics.clear();
}

WarningLog::WarningLog(bool quiet) : quiet_(quiet) {
  const std::scoped_lock lock(warnings().mutex);
  warnings().logs.push_back(this);
}

WarningLog::~WarningLog() {
  const std::scoped_lock lock(warnings().mutex);
  std::erase(warnings().logs, this);
}

std::vector<std::string> WarningLog::messages() const {
  const std::scoped_lock lock(warnings().mutex);
  return messages_;
}

void warn(std::string_view message) {
  const std::scoped_lock lock(warnings().mutex);
  if (warnings().note(message)) {
    warnings().deliver(message);
  }
}

void warn_once(std::string_view topic, std::string_view message) {
  const std::scoped_lock lock(warnings().mutex);
  if (warnings().note(message) && warnings().topics.emplace(topic).second) {
    warnings().deliver(message);
  }
}

}  // namespace foveal
