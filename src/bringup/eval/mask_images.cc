// A PNG file for each image, which has each pixel's class as its grey level or its palette's index.

#include <algorithm>
#include <map>
#include <utility>
#include "bringup/eval/faults.h"
#include "bringup/eval/label_files.h"
#include "core/errors.h"
#include "core/formats.h"
#include "foveal/io.h"
#include "io/codecs/codec.h"
#include "io/file_types.h"
#include "io/files.h"

namespace foveal::eval {
namespace {

/// In Pascal VOC and Cityscapes, a pixel that is not judged.
constexpr int kVoid = 255;

Image read_class_numbers(const std::filesystem::path& path) {
  const std::vector bytes = read_file(path, ErrorCode::bad_file);
  if (const FileType* type = identify(bytes); type == nullptr || type->decode != decode_png) {
    fail(ErrorCode::bad_file, "a mask must be a PNG file");
  }
  Image image = decode_png_indices(bytes, ReadOptions().max_megapixels);
  if (image.format == PixelFormat::gray) {
    return image;
  }
  const Image grey({PixelFormat::gray, image.width, image.height});
  const std::span samples(image.row(0), buffer_size(image));
  for (std::size_t i = 0; i < samples.size(); i += 3) {
    if (image.dtype != DType::u8 || samples[i] != samples[i + 1] || samples[i] != samples[i + 2]) {
      fail(ErrorCode::bad_file,
           "its colours do not say which classes they are; save it with a palette, or as grey "
           "class numbers");
    }
    grey.row(0)[i / 3] = samples[i];
  }
  return grey;
}

template <class Sample>
std::map<int, ops::Region> regions_by_value(const Image& mask) {
  std::map<int, ops::Region> regions;
  for (int y = 0; y < mask.height; ++y) {
    const auto* row = reinterpret_cast<const Sample*>(mask.row(y));
    for (int begin = 0, end = 0; begin < mask.width; begin = end) {
      end = std::find_if(row + begin, row + mask.width,
                         [&](Sample one) { return one != row[begin]; }) -
            row;
      regions[row[begin]].push_back({y, begin, end});
    }
  }
  return regions;
}

bool has_only_black_and_white(const Sample& sample) {
  return std::ranges::all_of(
      sample.objects, [](const Object& one) { return one.class_id == 0 || one.class_id == kVoid; });
}

/// 255 is the white of a black and white mask, and the void of any other. One stray grey pixel must
/// not turn every defect into a void.
void require_plain_void(const Dataset& dataset) {
  const auto pixels_of = [](const Sample& sample, bool is_void) {
    std::int64_t sum = 0;
    for (const Object& one : sample.objects) {
      const bool counts = one.class_id != 0 && (one.class_id == kVoid) == is_void;
      sum += counts && one.pixels ? ops::pixels_in(*one.pixels) : 0;
    }
    return sum;
  };
  std::int64_t excess = 0;
  for (const Sample& sample : dataset.samples) {
    excess += pixels_of(sample, true) - pixels_of(sample, false);
  }
  const auto white = std::ranges::find_if(dataset.samples, [&](const Sample& sample) {
    return pixels_of(sample, true) > pixels_of(sample, false) &&
           (excess > 0 || pixels_of(sample, false) == 0);
  });
  if (white != dataset.samples.end()) {
    fail(ErrorCode::bad_file,
         "the mask of {} looks black and white, but the masks have other values too; pass --map "
         "255=LABEL if white is a class, or --map 255= if it is not to be judged",
         white->path);
  }
}

}  // namespace

void read_mask_image(const LabelFile& file) {
  const Image mask = read_class_numbers(file.path);
  file.sample.size = mask.size();
  for (auto& [value, region] : mask.dtype == DType::u8 ? regions_by_value<std::uint8_t>(mask)
                                                       : regions_by_value<std::uint16_t>(mask)) {
    file.sample.objects.push_back({.class_id = value, .pixels = std::move(region)});
  }
}

void settle_mask_values(Dataset& dataset, const Needs& needs, ClassMatcher& classes) {
  const Options& options = needs.options;
  const bool is_matched = options.offset || classes.has_names();
  const bool is_black_and_white = std::ranges::all_of(dataset.samples, has_only_black_and_white);
  const bool is_255_open = !options.map.contains("255") && needs.classes <= kVoid;
  if (is_255_open && !is_black_and_white) {
    require_plain_void(dataset);
  }
  const auto class_of = [&](int value) -> std::optional<int> {
    if (value == kVoid && is_255_open) {
      require(!is_black_and_white || needs.classes <= 2,
              "the masks are black and white; name the white class with --map 255=LABEL");
      return is_black_and_white ? std::optional(1) : std::nullopt;
    }
    if (options.map.contains(std::to_string(value)) ||
        (is_matched && (value != 0 || options.offset))) {
      return classes.by_number(value);
    }
    if (needs.classes > 0 && std::cmp_greater_equal(value, needs.classes)) {
      fail(ErrorCode::bad_file,
           "its mask has the value {}, and the model's classes go from 0 to {}", value,
           needs.classes - 1);
    }
    return value;
  };
  Faults faults;
  for (Sample& sample : dataset.samples) {
    const std::optional error = error_of([&] {
      for (Object& object : sample.objects) {
        const std::optional id = class_of(object.class_id);
        object.class_id = id.value_or(0);
        object.is_crowd = !id;
      }
    });
    if (error) {
      faults.add(sample.path, *error);
    }
  }
  faults.throw_if_any();
}

}  // namespace foveal::eval
