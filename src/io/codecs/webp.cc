#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "core/formats.h"
#include "core/memory.h"
#include "core/memory_budget.h"
#include "io/codecs/contents.h"
#include "io/orientation.h"

namespace foveal {
namespace {

Bytes find_chunk(const WebPDemuxer* container, const char* name) {
  WebPChunkIterator found{};
  WebPDemuxGetChunk(container, name, 1, &found);
  const Bytes chunk(found.chunk.bytes, found.chunk.size);
  WebPDemuxReleaseChunkIterator(&found);
  return chunk;
}

using Container = std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)>;

Container open_container(Bytes file) {
  if (file.size() - 8 < little_endian(file.subspan(4, 4))) {
    fail_cut_off("WebP");
  }
  const WebPData data{file.data(), file.size()};
  Container container(WebPDemux(&data), WebPDemuxDelete);
  if (!container) {
    fail_damaged("WebP", "its chunks do not make up an image");
  }
  return container;
}

Size canvas_size(const Container& container, double max_megapixels) {
  return checked_size(WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_WIDTH),
                      WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_HEIGHT), max_megapixels);
}

int orientation_of(const Container& container) {
  return find_orientation(find_chunk(container.get(), "EXIF"),
                          text_of(find_chunk(container.get(), "XMP ")));
}

}  // namespace

Contents measure_webp(Lookahead& input) {
  constexpr std::size_t kChunkHeader = 8;
  const std::uint64_t length = kChunkHeader + little_endian(input.at(4, 4));
  std::size_t frames = 0;
  Bytes header;
  for (std::uint64_t at = 12; at < length && !(header = input.at(at, kChunkHeader)).empty();) {
    frames += text_of(header).starts_with("ANMF") ? 1 : 0;
    at += kChunkHeader + round_up<std::uint64_t>(little_endian(header.last(4)), 2);
  }
  return {length, std::max<std::size_t>(frames, 1)};
}

NextImage open_webp_frames(Bytes file, double max_megapixels) {
  const Container container = open_container(file);
  const Size size = canvas_size(container, max_megapixels);
  const WebPData data{file.data(), file.size()};
  const std::shared_ptr<WebPAnimDecoder> frames(WebPAnimDecoderNew(&data, nullptr),
                                                WebPAnimDecoderDelete);
  // After a frame that fails, each later call tries that one again.
  return [=, orientation = orientation_of(container)] {
    std::uint8_t* rgba = nullptr;
    int time = 0;
    if (!frames || WebPAnimDecoderGetNext(frames.get(), &rgba, &time) == 0) {
      fail_damaged("WebP", "this frame, or one that it builds on, cannot be decoded");
    }
    return Decoded{without_alpha(rgba, size), orientation};
  };
}

Decoded decode_webp(Bytes file, double max_megapixels) {
  const Container container = open_container(file);
  WebPIterator frame{};
  const std::unique_ptr<WebPIterator, decltype(&WebPDemuxReleaseIterator)> release_frame(
      &frame, WebPDemuxReleaseIterator);
  if (WebPDemuxGetFrame(container.get(), 1, &frame) == 0) {
    fail_damaged("WebP", "it has no image");
  }
  const Size size = canvas_size(container, max_megapixels);
  const Image image({PixelFormat::rgb, size.width, size.height});
  const std::size_t image_bytes = buffer_size(image);
  // An animation's first frame may cover only a part of the canvas. WebPDemux has checked that it
  // lies inside.
  if (Size{frame.width, frame.height} != size) {
    std::memset(image.row(0), 0, image_bytes);
  }
  // libwebp keeps a lossless image whole, with four bytes for a pixel.
  WebPBitstreamFeatures features{};
  WebPGetFeatures(frame.fragment.bytes, frame.fragment.size, &features);
  constexpr int kLossless = 2;
  const MemoryLease lease(features.format == kLossless ? image_bytes / 3 * 4 : 0);
  std::uint8_t* corner = image.row(frame.y_offset) + 3 * frame.x_offset;
  if (WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, corner,
                        image_bytes - (corner - image.row(0)), 3 * size.width) == nullptr) {
    fail_damaged("WebP", "its pixels cannot be decoded");
  }
  return {image, orientation_of(container)};
}

}  // namespace foveal
