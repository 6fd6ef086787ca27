#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "foveal/request.h"
#include "io/raw.h"
#include "io/video/reader.h"
#include "sources/inputs.h"

namespace foveal {

struct SourceOptions {
  ReadOptions reading;
  /// If set, every file holds such frames, with no header.
  std::optional<RawFormat> raw;
  /// Its `stop` ends any source.
  video::Options video;
  /// For each input that has many frames. With 0, there is no limit.
  int frames = 0;
  std::optional<double> seconds;
  /// As LiveReader's patience.
  std::optional<double> reconnect;

  [[nodiscard]] bool is_stopped() const { return video.stop != nullptr && *video.stop; }
  [[nodiscard]] bool takes_frame(std::size_t number) const {
    return !is_stopped() && (frames == 0 || std::cmp_less(number, frames));
  }
};

/// A frame of a source, or the `failure` that stands in its place, ready for an Engine.
struct SourceItem : Request {
  /// The failure is no frame's: a live source has gone, and is being tried again.
  bool is_outage = false;
};

/// The frames of one input, in their order.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Nothing at the end, at a limit, or after a failure that ends it.
  virtual std::optional<SourceItem> next() = 0;
};

/// `options` must outlive it.
std::unique_ptr<Source> open_source(const InputSpec& input, const SourceOptions& options);

/// A request for a frame that can wait: it has no deadline, is never dropped, and is answered in
/// the order of all such requests.
Request stored_request(Origin origin, std::function<Frame(const ReadPlan&)> read = {});

std::unique_ptr<Source> open_video_source(const InputSpec& input, video::Medium medium,
                                          const SourceOptions& options);

}  // namespace foveal
