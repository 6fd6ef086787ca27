#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "core/stopwatch.h"
#include "io/raw.h"
#include "sources/genicam/aravis.h"
#include "sources/source_keys.h"

namespace foveal::aravis {

/// What came of one exposure.
struct Capture {
  /// Why it is of no use. Nothing else is then set, since even its id may be an earlier frame's.
  std::string loss;
  std::uint64_t id = 0;
  Clock::time_point arrived;
  RawFormat format;
  /// Aravis's own buffer, which the camera gets back with the last copy of `owner`.
  std::span<std::uint8_t> bytes;
  std::shared_ptr<void> owner;
};

/// A camera that is set up and acquiring, until its control is lost.
class Connection {
 public:
  /// Throws `device_missing` where trying again may help.
  Connection(const SourceSettings& source, double max_megapixels);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void trigger();
  /// Nothing if none has come by then.
  std::optional<Capture> await(Clock::time_point until);
  [[nodiscard]] bool is_lost() const { return *is_lost_; }

 private:
  /// Outlives the connection for as long as one of its frames does.
  struct Pool;

  [[nodiscard]] Capture capture_of(void* buffer) const;

  /// Shared with the thread of Aravis's that watches the camera.
  std::shared_ptr<std::atomic<bool>> is_lost_ = std::make_shared<std::atomic<bool>>(false);
  std::unique_ptr<void, void (*)(void*)> camera_;
  RawFormat format_;
  std::uint32_t format_code_ = 0;
  std::shared_ptr<Pool> pool_;
};

/// How many frames later `to` is than `from`, across the wrap of GigE Vision's ids, which skip 0.
/// It is negative for an earlier one.
int frames_between(std::uint64_t from, std::uint64_t to);

}  // namespace foveal::aravis
