#include "sources/source.h"

#include <chrono>
#include <string>

#include "core/errors.h"
#include "io/image_reader.h"

namespace foveal {
namespace {

/// An image file, which may have several pages or frames.
class ImageSource final : public Source {
 public:
  ImageSource(const std::string& path, const SourceOptions& options)
      : path_(path), options_(options), reader_(path, options.reading) {}

  std::optional<SourceItem> next() override {
    Stopwatch stopwatch;
    const ImageReader::Decode decode = options_.takes_frame(count_) ? reader_.next() : nullptr;
    if (!decode) {
      return std::nullopt;
    }
    const std::size_t number = count_++;
    // Pages and an animation's frames have been decoded by now.
    const double read_ms = reader_.has_several() ? stopwatch.lap() : 0;
    return SourceItem{
        stored_request({path_, reader_.has_several() ? std::optional(number) : std::nullopt},
                       [decode, read_ms](const ReadPlan& reading) {
                         Frame frame = decode(reading);
                         frame.read_ms = read_ms;
                         return frame;
                       })};
  }

 private:
  std::string path_;
  const SourceOptions& options_;
  ImageReader reader_;
  std::size_t count_ = 0;
};

/// A file or a pipe of headerless frames.
class RawSource final : public Source {
 public:
  RawSource(std::string path, const RawFormat& format, const SourceOptions& options)
      : path_(std::move(path)), format_(format), options_(options) {}

  std::optional<SourceItem> next() override {
    if (has_failed_ || !options_.takes_frame(count_)) {
      return std::nullopt;
    }
    SourceItem item{stored_request({path_, count_++})};
    std::optional<Image> frame;
    item.failure = error_of([&] {
      frame =
          (reader_ ? *reader_ : reader_.emplace(path_, format_, options_.reading.max_megapixels))
              .next();
    });
    has_failed_ = item.failure.has_value();
    if (frame) {
      item.read = [image = *frame](const ReadPlan&) { return image; };
    }
    return frame || has_failed_ ? std::optional(std::move(item)) : std::nullopt;
  }

 private:
  std::string path_;
  RawFormat format_;
  const SourceOptions& options_;
  std::optional<RawReader> reader_;
  std::size_t count_ = 0;
  bool has_failed_ = false;
};

}  // namespace

Request stored_request(Origin origin, std::function<Frame(const ReadPlan&)> read) {
  return {.read = std::move(read),
          .origin = std::move(origin),
          .options = {.deadline = std::chrono::milliseconds(0), .when_full = WhenFull::wait},
          .sequence = "stored"};
}

std::unique_ptr<Source> open_source(const InputSpec& input, const SourceOptions& options) {
  if (options.raw) {
    return std::make_unique<RawSource>(input.shown(), *options.raw, options);
  }
  return input.medium ? open_video_source(input, *input.medium, options)
                      : std::make_unique<ImageSource>(input.shown(), options);
}

}  // namespace foveal
