#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>
#include <memory>

#include "core/formats.h"
#include "io/codecs/codec.h"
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

}  // namespace

Decoded decode_webp(Bytes file, double max_megapixels) {
  if (file.size() - 8 < little_endian(file.subspan(4, 4))) {
    fail_cut_off("WebP");
  }
  const WebPData data{file.data(), file.size()};
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> container(WebPDemux(&data),
                                                                           WebPDemuxDelete);
  WebPIterator frame{};
  const std::unique_ptr<WebPIterator, decltype(&WebPDemuxReleaseIterator)> release_frame(
      &frame, WebPDemuxReleaseIterator);
  if (!container || WebPDemuxGetFrame(container.get(), 1, &frame) == 0) {
    fail_damaged("WebP", "its chunks do not make up an image");
  }
  const Size size =
      checked_size(WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_WIDTH),
                   WebPDemuxGetI(container.get(), WEBP_FF_CANVAS_HEIGHT), max_megapixels);
  const Image image({PixelFormat::rgb, size.width, size.height});
  const std::size_t image_bytes = buffer_size(image);
  // An animation's first frame may cover only a part of the canvas. WebPDemux has checked that it
  // lies inside.
  if (Size{frame.width, frame.height} != size) {
    std::memset(image.row(0), 0, image_bytes);
  }
  std::uint8_t* corner = image.row(frame.y_offset) + 3 * frame.x_offset;
  if (WebPDecodeRGBInto(frame.fragment.bytes, frame.fragment.size, corner,
                        image_bytes - (corner - image.row(0)), 3 * size.width) == nullptr) {
    fail_damaged("WebP", "its pixels cannot be decoded");
  }
  return {image, find_orientation(find_chunk(container.get(), "EXIF"),
                                  text_of(find_chunk(container.get(), "XMP ")))};
}

}  // namespace foveal
