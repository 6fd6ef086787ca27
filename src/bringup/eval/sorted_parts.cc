#include "bringup/eval/sorted_parts.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>
#include <sstream>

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

bool holds_masks(const fs::path& folder) { return is_named(folder, {"ground_truth", "masks"}); }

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
      for (const char* ending : {"_mask.png", ".png", "_mask.bmp", ".bmp", "_mask.tif", ".tif"}) {
        if (fs::path file = place / (image.stem().native() + ending); fs::exists(file)) {
          return file;
        }
      }
    }
  }
  return {};
}

/// Also those in folders of saved rejects, which are where a line's bad parts come from.
std::vector<std::string> images_under(const fs::path& folder) {
  std::vector<std::string> files = list_folder(folder).files;
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, unreadable), end; !unreadable && entry != end;
       entry.increment(unreadable)) {
    if (entry.depth() > 0 && entry->path().filename() == kRejectsMarker) {
      std::ranges::move(list_folder(entry->path().parent_path()).files, std::back_inserter(files));
    }
  }
  return files;
}

/// Whether a path has a word for good parts or for bad ones, as "OK_2" and "train/good" do.
/// "not_ok" has one for bad parts, and "no-defect" and "defect-free" have one for good ones.
bool hints_at(bool good, const fs::path& folders) {
  std::string text = lowercase(folders.native());
  std::ranges::replace_if(text, [](unsigned char c) { return std::isalpha(c) == 0; }, ' ');
  std::istringstream stream(". " + text + " .");
  const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  for (std::size_t i = 1; i + 1 < words.size(); ++i) {
    const bool is_bad =
        is_named(words[i], {"bad", "ng", "nok", "defect", "defects", "defective", "anomaly",
                            "anomalies", "anomalous", "abnormal", "reject", "rejects", "rejected",
                            "fail", "failed", "faulty", "scrap", "broken", "damaged"});
    const bool is_negated = is_named(words[i - 1], {"no", "not", "non"}) || words[i + 1] == "free";
    if ((is_bad || names_good_parts(words[i])) && (is_bad == is_negated) == good) {
      return true;
    }
  }
  return false;
}

/// Those that lie in a folder itself, or in a subfolder that is not `known`.
void add_strays(const fs::path& folder, bool (*known)(const fs::path&),
                std::vector<std::string>& strays) {
  for (std::string& path : images_under(folder)) {
    const fs::path within = fs::path(path).lexically_relative(folder);
    if (!within.has_parent_path() || !known(*within.begin())) {
      strays.push_back(std::move(path));
    }
  }
}

}  // namespace

bool names_good_parts(const fs::path& folder) { return is_named(folder, {"good", "ok", "normal"}); }

bool names_bad_parts(const fs::path& folder) {
  return hints_at(/*good=*/false, folder.filename()) || holds_masks(folder);
}

std::optional<SortedParts> find_sorted_parts(const fs::path& data) {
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
  SortedParts sorted{.has_mask_folder = std::ranges::any_of(
                         mask_folders, [](const fs::path& one) { return fs::is_directory(one); })};
  for (const fs::path& kind : kinds) {
    const bool is_good = names_good_parts(kind);
    for (std::string& path : images_under(kind)) {
      const fs::path within = fs::path(path).lexically_relative(root);
      if (is_good ? std::ranges::any_of(within.parent_path(), names_bad_parts)
                  : hints_at(/*good=*/true, within.parent_path())) {
        sorted.strays.push_back(std::move(path));
      } else {
        sorted.parts.push_back({std::move(path), kind.filename(), is_good,
                                is_good ? "" : mask_of(within, mask_folders)});
      }
    }
  }
  add_strays(root, [](const fs::path& /*kind*/) { return true; }, sorted.strays);
  if (root != data) {
    const auto is_split = [](const fs::path& name) {
      return is_named(name, {"test", "train", "val", "validation"}) || holds_masks(name);
    };
    add_strays(data, is_split, sorted.strays);
  }
  return sorted;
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
