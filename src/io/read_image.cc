#include <cstring>

#include "core/fail.h"
#include "core/memory.h"
#include "foveal/io.h"
#include "io/decode_file.h"
#include "io/depth.h"
#include "io/files.h"
#include "io/orientation.h"

namespace foveal {
namespace {

Frame reduced_jpeg(Bytes file, const ReadOptions& options, const ChooseReduction& choose) {
  Size whole;
  const Decoded decoded =
      decode_reduced_jpeg(file, options.max_megapixels, [&](Size stored, int orientation) {
        const bool is_turned = options.exif && orientation >= 5 && orientation <= 8;
        whole = is_turned ? Size{stored.height, stored.width} : stored;
        return choose(whole);
      });
  Frame frame = apply_options(decoded, options);
  if (std::exchange(frame.full_size, whole) != whole) {
    const std::shared_ptr<void> storage = allocate_shared_bytes(file.size());
    const Bytes copy(
        static_cast<std::uint8_t*>(std::memcpy(storage.get(), file.data(), file.size())),
        file.size());
    frame.decode_full = [storage, copy, options] {
      return unless_out_of_memory(
          [&] { return apply_options(decode_jpeg(copy, options.max_megapixels), options); });
    };
  }
  return frame;
}

Frame only_frame(Lookahead input, const ReadOptions& options, const ChooseReduction& choose) {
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
    return decode_file(*file, options, choose);
  });
}

}  // namespace

Image apply_options(const Decoded& decoded, const ReadOptions& options) {
  return turn_upright(
      decoded.image.dtype == DType::u16 ? apply_depth(decoded, options) : decoded.image,
      options.exif ? decoded.orientation : 1);
}

Frame decode_file(const StoredFile& file, const ReadOptions& options,
                  const ChooseReduction& choose) {
  if (choose && file.type->decode == decode_jpeg) {
    return reduced_jpeg(file.bytes, options, choose);
  }
  return apply_options(file.type->decode(file.bytes, options.max_megapixels), options);
}

Frame decode_frame(Bytes file, const ReadPlan& reading) {
  return only_frame(Lookahead(file), reading.options, reading.choose_reduction);
}

Frame read_frame(const std::filesystem::path& path, const ReadPlan& reading) {
  try {
    return only_frame(Lookahead(path), reading.options, reading.choose_reduction);
  } catch (const Error& error) {
    throw placed(error, input_name(path), input_name(path));
  }
}

Image decode_image(std::span<const std::uint8_t> file, const ReadOptions& options) {
  return decode_frame(file, {options}).pixels;
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options) {
  return read_frame(path, {options}).pixels;
}

}  // namespace foveal
