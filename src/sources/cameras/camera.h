#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/stopwatch.h"
#include "sources/source.h"
#include "sources/source_keys.h"

namespace foveal {

/// A frame, or the `failure` that stands in its place.
struct Shot : SourceItem {
  /// Its pixels are those of the frame before it, as no sensor's are.
  bool is_repeat = false;
};

struct Trigger {
  Clock::time_point at;
  Clock::time_point due;
};

/// A [[source]]. One thread uses it: with `next`, or if it takes triggers, with `take` and `idle`.
/// It connects again by itself, within those calls.
class Camera {
 public:
  /// About how long `next` waits for a frame.
  static constexpr std::chrono::milliseconds kTick{100};

  Camera() = default;
  Camera(const Camera&) = delete;
  Camera& operator=(const Camera&) = delete;
  virtual ~Camera() = default;

  /// The next frame, or one that was lost, in its turn. Nothing if none has come yet.
  virtual std::optional<Shot> next() = 0;
  [[nodiscard]] virtual bool has_ended() const { return false; }

  /// The frame of this trigger, and never that of another. Throws if there is none.
  virtual Shot take(const Trigger& trigger) = 0;
  /// Between triggers. Returns how long it may be left alone.
  virtual Clock::duration idle() { return kTick; }

  /// Why it gives no frames at present, or nothing. Any thread may ask.
  [[nodiscard]] std::string fault() const;

 protected:
  void set_fault(std::string fault);

 private:
  mutable std::mutex mutex_;
  std::string fault_;
};

/// Makes the first try to connect. A camera that is only absent then has a `fault`, and any other
/// failure is thrown. Once `stop` is set, waits end soon. Both references must outlive it.
std::unique_ptr<Camera> open_camera(const SourceSettings& source, const ReadOptions& reading,
                                    const std::atomic<bool>& stop);

// One for each kind.
std::unique_ptr<Camera> open_genicam(const SourceSettings& source, const SourceOptions& options);
std::unique_ptr<Camera> open_stream(const SourceSettings& source, SourceOptions options);
std::unique_ptr<Camera> open_watched_folder(const SourceSettings& source,
                                            const SourceOptions& options);
std::unique_ptr<Camera> open_replay(const SourceSettings& source, const SourceOptions& options);

/// A part whose frame is lost.
Shot lost_shot(std::string source, const std::string& why);

}  // namespace foveal
