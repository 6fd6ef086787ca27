#include <cstring>

#include "core/fail.h"
#include "core/formats.h"
#include "core/memory.h"
#include "foveal/io.h"
#include "io/decode_file.h"
#include "io/depth.h"
#include "io/files.h"
#include "io/orientation.h"

namespace foveal {
namespace {

Frame decode_wanted_jpeg(Bytes file, const ReadPlan& reading) {
  const ReadOptions& options = reading.options;
  Size whole;
  JpegPart part;
  const Decoded decoded =
      decode_jpeg_part(file, options.max_megapixels, [&](Size stored, int orientation) {
        const bool is_upright = !options.exif || orientation == 1;
        const bool is_turned = options.exif && orientation >= 5 && orientation <= 8;
        whole = is_turned ? Size{stored.height, stored.width} : stored;
        part.divisor = reading.choose_reduction ? reading.choose_reduction(whole) : 1;
        part.excerpt_for = is_upright && part.divisor == 1 ? reading.excerpt_for.get() : nullptr;
        return part;
      });
  Frame frame = apply_options(decoded, options);
  if (std::exchange(frame.full_size, whole) != whole) {
    frame.is_excerpt = part.divisor == 1;
    const std::shared_ptr<void> storage = allocate_shared_bytes(file.size());
    const Bytes copy(
        static_cast<std::uint8_t*>(std::memcpy(storage.get(), file.data(), file.size())),
        file.size());
    // The verdict or a reject may yet need the whole image, outside the caller's budget.
    const auto reserve = std::make_shared<MemoryLease>(
        frame.is_excerpt ? buffer_size({frame.pixels.format, whole.width, whole.height}) : 0);
    frame.decode_full = [storage, reserve, copy, options] {
      return unless_out_of_memory(
          [&] { return apply_options(decode_jpeg(copy, options.max_megapixels), options); });
    };
  }
  return frame;
}

Frame only_frame(Lookahead input, const ReadPlan& reading) {
  const ReadOptions& options = reading.options;
  require(options.bits == 0 || (options.bits >= 9 && options.bits <= 16),
          "input.bits must be from 9 to 16, not {}", options.bits);
  require(options.max_megapixels > 0, "input.max_megapixels must be above 0, not {}",
          options.max_megapixels);
  return unless_out_of_memory([&] {
    JoinedFiles files(std::move(input));
    const std::optional<StoredFile> file = files.next();
    if (!file || files.are_several() || file->images > 1) {
      fail(ErrorCode::bad_image,
           "it holds more than one image, and only one can be taken here; split it, or give it to "
           "`foveal run`, which has a result for each");
    }
    return decode_file(*file, reading);
  });
}

}  // namespace

Image apply_options(const Decoded& decoded, const ReadOptions& options) {
  return turn_upright(
      decoded.image.dtype == DType::u16 ? apply_depth(decoded, options) : decoded.image,
      options.exif ? decoded.orientation : 1);
}

Frame decode_file(const StoredFile& file, const ReadPlan& reading) {
  if (file.type->decode == decode_jpeg) {
    return decode_wanted_jpeg(file.bytes, reading);
  }
  return apply_options(file.type->decode(file.bytes, reading.options.max_megapixels),
                       reading.options);
}

Frame decode_for_model(Bytes file, const ReadPlan& reading) {
  return only_frame(Lookahead(file), reading);
}

Frame read_for_model(const std::filesystem::path& path, const ReadPlan& reading) {
  try {
    return only_frame(Lookahead(path), reading);
  } catch (const Error& error) {
    throw placed(error, input_name(path), input_name(path));
  }
}

Frame decode_frame(Bytes file, const ReadPlan& reading) {
  return decode_for_model(file, {reading.options, reading.choose_reduction});
}

Frame read_frame(const std::filesystem::path& path, const ReadPlan& reading) {
  return read_for_model(path, {reading.options, reading.choose_reduction});
}

Image decode_image(std::span<const std::uint8_t> file, const ReadOptions& options) {
  return decode_frame(file, {options}).pixels;
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options) {
  return read_frame(path, {options}).pixels;
}

}  // namespace foveal
