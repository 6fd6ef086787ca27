#include "io/video/reader.h"

#include <algorithm>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory_budget.h"
#include "core/stopwatch.h"
#include "foveal/ops.h"
#include "io/depth.h"
#include "io/files.h"
#include "io/orientation.h"

namespace foveal::video {
namespace {

/// Each holds frames of its own.
constexpr int kMostThreads = 8;

Image adopt(const Picture& picture) {
  MutableImageView view{{
      .format = parse_pixel_format(picture.format).value_or(PixelFormat::gray),
      .width = picture.width,
      .height = picture.height,
      .dtype = picture.is_deep ? DType::u16 : DType::u8,
      .bits = picture.is_deep ? picture.depth : 16,
      .matrix = picture.is_bt709 ? YuvMatrix::bt709 : YuvMatrix::bt601,
      .range = picture.is_full_range ? YuvRange::full : YuvRange::limited,
  }};
  for (std::size_t i = 0; i < plane_count(view.format); ++i) {
    view.planes[i] = {picture.planes[i], picture.strides[i]};
  }
  return {view, [owner = picture.owner] { video_module().release(owner); }};
}

}  // namespace

void validate(const Options& options) {
  for (const Address& option : options.ffmpeg) {
    const std::string& text = option.shown();
    const std::size_t equals = text.find_first_of("=:");
    require(equals > 0 && equals != std::string::npos && text[equals] == '=',
            "--video-option takes KEY=VALUE, not '{}'", text);
    const std::string key = text.substr(0, equals);
    require(key != "threads" && key != "protocol_whitelist", "FFmpeg's option '{}' cannot be set",
            key);
  }
  require(options.timeout > 0 && options.timeout <= 1e6,
          "the timeout must be above 0 and at most 1000000 seconds, not {}", options.timeout);
}

Image VideoFrame::upright() const {
  if (orientation == 1 || pixels.format == PixelFormat::gray) {
    return turn_upright(pixels, orientation);
  }
  const Image rgb({PixelFormat::rgb, pixels.width, pixels.height});
  ops::cvt_color(pixels, rgb);
  return turn_upright(rgb, orientation);
}

Reader::Reader(Address address, Medium medium, const Options& options, const ReadOptions& reading)
    : address_(std::move(address)), reading_(reading), option_texts_(options.ffmpeg.size()) {
  validate(options);
  std::ranges::transform(options.ffmpeg, option_texts_.begin(), &Address::reveal);
  for (std::string& text : option_texts_) {
    const std::size_t equals = text.find('=');
    text[equals] = '\0';
    options_.push_back({text.c_str(), &text[equals + 1]});
  }
  const auto warn_of = [](void* reader, const char* topic, const char* message) {
    const std::string& name = static_cast<const Reader*>(reader)->address_.shown();
    warn_once(name + topic, fmt::format("{}: {}", name, message));
  };
  const auto max_pixels = static_cast<std::int64_t>(std::min(reading.max_megapixels, 1e6) * 1e6);
  std::error_code absent;
  request_ = {address_.reveal().c_str(),
              medium,
              options_,
              max_pixels,
              options.timeout,
              options.stop,
              warn_of,
              this,
              reading.bits != 0 || reading.keep_depth,
              std::filesystem::is_regular_file(address_.reveal(), absent)
                  ? std::min(options.threads, kMostThreads)
                  : 1};
}

VideoFrame Reader::frame_of(const Picture& picture) const {
  VideoFrame frame{.pixels = adopt(picture),
                   .orientation = reading_.exif ? picture.orientation : 1,
                   .time = picture.seconds,
                   .left_out = picture.left_out != nullptr ? picture.left_out : ""};
  if (frame.orientation == 0) {
    fail(ErrorCode::bad_image,
         "it asks for a rotation that is no quarter turn; input.exif = false takes it as stored");
  }
  if (picture.depth == 16) {
    require_stated_depth(reading_);
    frame.pixels.bits = picture.is_deep && reading_.bits != 0 ? reading_.bits : 16;
  }
  if (!picture.is_deep && picture.depth > 8 && reading_.bits != 0 &&
      reading_.bits != picture.depth) {
    fail(ErrorCode::bad_image,
         "its frames are converted as {}-bit ones, so input.bits cannot be {}; pipe them to --raw",
         picture.depth, reading_.bits);
  }
  return frame;
}

/// A frame that had to be waited for has only just come. Any other lay in a buffer, and came as
/// long after the one before it as their timestamps say. So a camera's clock may drift, or be
/// wrong.
Clock::time_point Reader::arrival_of(const Picture& picture, double read_ms) {
  const Clock::time_point origin = after(Clock::now(), -read_ms - 1e3 * picture.seconds);
  origin_ = picture.was_awaited ? origin : std::min(origin, origin_.value_or(origin));
  return after(*origin_, 1e3 * picture.seconds);
}

std::optional<VideoFrame> Reader::next() {
  if (has_ended_) {
    return std::nullopt;
  }
  if (!decoder_) {
    decoder_.reset(video_module().create(request_));
  }
  Stopwatch stopwatch;
  Picture picture{};
  const Step step = decoder_->next(picture);
  if (step == Step::picture) {
    try {
      VideoFrame frame = frame_of(picture);
      frame.ms = stopwatch.lap() - picture.waited_ms;
      if (request_.medium != Medium::file) {
        frame.arrived = arrival_of(picture, frame.ms);
      }
      return frame;
    } catch (const Error& error) {
      has_ended_ = true;
      throw placed(error, address_.shown(), address_.shown());
    }
  }
  if (step == Step::lost) {
    return VideoFrame{.loss = decoder_->fault()};
  }
  has_ended_ = true;
  if (step == Step::out_of_memory) {
    throw out_of_memory();
  }
  if (step == Step::failed) {
    fail(ErrorCode::bad_image, "{}: {}", address_.shown(), masking_urls(decoder_->fault()));
  }
  return std::nullopt;
}

}  // namespace foveal::video
