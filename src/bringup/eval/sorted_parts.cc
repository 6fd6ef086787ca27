#include "bringup/eval/sorted_parts.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/text.h"
#include "foveal/io.h"
#include "foveal/ops.h"
#include "io/folders.h"

namespace foveal::eval {
namespace {

namespace fs = std::filesystem;

bool is_named(const fs::path& folder, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, lowercase(folder.filename().native())) > 0;
}

bool holds_masks(const fs::path& folder) {
  return is_named(folder, {"ground_truth", "masks", "mask"});
}

/// In the order of their names.
std::vector<fs::path> subfolders_of(const fs::path& folder) {
  std::vector<fs::path> all;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    if (entry.is_directory() && !entry.path().filename().native().starts_with('.')) {
      all.push_back(entry.path());
    }
  }
  std::ranges::sort(all);
  return all;
}

/// `image` is relative to the folder of the kinds.
fs::path mask_of(const fs::path& image, std::span<const fs::path> mask_folders) {
  for (const fs::path& folder : mask_folders) {
    for (const fs::path& place : {folder / image.parent_path(), folder}) {
      for (const char* ending : {"_mask.png", ".png"}) {
        if (fs::path file = place / (image.stem().native() + ending); fs::exists(file)) {
          return file;
        }
      }
    }
  }
  return {};
}

}  // namespace

bool names_good_parts(const fs::path& folder) { return is_named(folder, {"good", "ok", "normal"}); }

bool names_bad_parts(const fs::path& folder) {
  return is_named(folder, {"bad", "ng", "nok", "not_ok", "defect", "defects", "defective", "anomaly",
                           "anomalies", "abnormal", "rejects"}) ||
         holds_masks(folder);
}

std::optional<std::vector<SortedPart>> find_sorted_parts(const fs::path& data) {
  const auto has_good = [](const fs::path& folder) {
    return std::ranges::any_of(subfolders_of(folder), names_good_parts);
  };
  const fs::path root = has_good(data) ? data : data / "test";
  if (!has_good(root)) {
    return std::nullopt;
  }
  std::vector kinds = subfolders_of(root);
  std::vector<fs::path> mask_folders;
  std::ranges::copy_if(kinds, std::back_inserter(mask_folders), holds_masks);
  mask_folders.push_back(root / ".." / "ground_truth");
  std::erase_if(kinds, holds_masks);
  std::vector<SortedPart> parts;
  for (const fs::path& kind : kinds) {
    const bool is_good = names_good_parts(kind);
    for (std::string& path : list_folder(kind).files) {
      fs::path mask = is_good ? "" : mask_of(fs::path(path).lexically_relative(root), mask_folders);
      parts.push_back({std::move(path), kind.filename(), is_good, std::move(mask)});
    }
  }
  return parts;
}

Image read_defect_mask(const fs::path& path) {
  using Colour = std::array<std::uint8_t, 3>;
  const Image read = read_image(path, {.keep_depth = true});
  Image mask({PixelFormat::gray, read.width, read.height});
  if (read.dtype == DType::u16) {
    const Image grey({PixelFormat::gray, read.width, read.height, DType::u16, read.bits});
    ops::cvt_color(read, grey);
    ops::convert_type(grey, mask);
    return mask;
  }
  const Image rgb({PixelFormat::rgb, read.width, read.height});
  ops::cvt_color(read, rgb);
  const std::span pixels(reinterpret_cast<const Colour*>(rgb.row(0)),
                         std::size_t{1} * read.width * read.height);
  const auto is_coloured = [](const Colour& one) { return one[0] != one[1] || one[1] != one[2]; };
  const bool is_on_white =
      std::ranges::count(pixels, Colour{}) == 0 && std::ranges::any_of(pixels, is_coloured);
  const Colour background = is_on_white ? Colour{255, 255, 255} : Colour{};
  std::ranges::transform(pixels, mask.row(0), [&](const Colour& one) { return one != background; });
  return mask;
}

}  // namespace foveal::eval
