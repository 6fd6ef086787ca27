#pragma once

#include <array>

#include "av.h"
#include "module.h"

namespace foveal::video {

/// Describes decoded frames in Foveal's terms, and converts those that it has no terms for.
class Presenter {
 public:
  /// The decoder's colour tags, as it was opened, hold for frames that have none.
  Presenter(const Request& request, const AVStream& stream, const AVCodecContext& decoder);

  /// Fills in all but the times. Throws a Fault.
  Picture present(Owned<AVFrame> frame);

 private:
  void complete_tags(AVFrame& frame) const;
  [[nodiscard]] int orientation_of(const AVFrame& frame) const;
  Owned<AVFrame> to_rgb(const AVFrame& frame);
  void warn(const char* topic, const std::string& message) const;

  const Request& request_;
  const AVStream& stream_;
  AVColorSpace matrix_;
  AVColorRange range_;
  Owned<SwsContext> scaler_;
  /// The size, format and tags that `scaler_` is for.
  std::array<int, 5> scaled_{};
};

}  // namespace foveal::video
