// Finds the label file of each image, in whichever format they have.

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ranges>
#include "bringup/eval/faults.h"
#include "bringup/eval/label_files.h"
#include "bringup/eval/splits.h"
#include "core/errors.h"
#include "core/formats.h"
#include "core/text.h"
#include "io/files.h"

namespace foveal::eval {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string name;
  std::string extension;
  /// Those that may take the place of the images' folder. An empty name is that folder itself.
  std::vector<std::string> folders;
  void (*read)(const LabelFile&);
  /// What tells its files with objects from others of that extension.
  std::string_view mark = " ";
};

std::vector<Format> formats_for(Basis basis, const Split& split) {
  const Format yolo{"yolo", ".txt", {"labels", ""}, read_yolo_file};
  const Format labelme{
      "labelme", ".json", {"", "labels", "annotations"}, read_labelme_file, "\"shapes\""};
  if (basis == Basis::pixels) {
    return {{"masks",
             ".png",
             {split.masks_folder, "SegmentationClass", "annotations", "labels"},
             read_mask_image,
             ""},
            yolo,
            labelme};
  }
  return {yolo,
          labelme,
          {"voc", ".xml", {"", "Annotations", "annotations", "labels"}, read_voc_file, "<object"}};
}

/// The path with its last folder of images turned into another, or an empty one.
fs::path in_sibling(const fs::path& image, const std::string& folder) {
  for (const std::string& text : {"/" + image.native(), "/" + fs::absolute(image).native()}) {
    for (const std::string_view own : {"/images/", "/JPEGImages/"}) {
      if (const std::size_t at = text.rfind(own); at != std::string::npos) {
        return std::string(text).replace(at + 1, own.size() - 2, folder).substr(1);
      }
    }
  }
  return {};
}

/// An empty path if the image has none. A link to nothing is one, so that reading it fails.
fs::path label_file_of(const fs::path& image, const Format& format) {
  std::string capitals = format.extension;
  std::ranges::transform(capitals, capitals.begin(),
                         [](unsigned char c) { return std::toupper(c); });
  for (const std::string& folder : format.folders) {
    fs::path file = folder.empty() ? image : in_sibling(image, folder);
    for (const std::string& extension : {format.extension, capitals}) {
      if (std::error_code absent;
          !file.empty() &&
          fs::exists(fs::symlink_status(file.replace_extension(extension), absent))) {
        return file;
      }
    }
  }
  return {};
}

/// An image whose labels are in another format must not count as one with nothing in it.
void require_no_other_labels(const fs::path& image, std::vector<Format> formats) {
  if (const Format masks = formats.front(); masks.read == read_mask_image) {
    for (const char* extension : {".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".gif", ".webp"}) {
      formats.emplace_back(masks).extension = extension;
    }
  }
  for (const Format& format : formats) {
    const fs::path file = label_file_of(image, format);
    if (file.empty()) {
      continue;
    }
    const std::vector bytes = read_file(file, ErrorCode::bad_file);
    const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    if (text.find(format.mark) != std::string_view::npos) {
      fail(ErrorCode::bad_file, "{} is in another format than the other labels; convert it",
           file.native());
    }
  }
}

/// Objects whose image is gone would otherwise leave the count without a word.
void warn_of_orphans(const std::set<fs::path>& used, std::string_view extension) {
  std::set<fs::path> folders;
  for (const fs::path& file : used) {
    folders.insert(file.parent_path());
  }
  std::set<fs::path> orphans;
  for (const fs::path& folder : folders) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path& file = entry.path();
      const std::string name = lowercase(file.filename().native());
      if (name.ends_with(extension) && !used.contains(file) && !name.starts_with('.') &&
          !name.starts_with("readme") && name != "classes.txt" && name != "labels.txt") {
        orphans.insert(file);
      }
    }
  }
  if (!orphans.empty()) {
    warn(fmt::format("leaving out {} with no image, such as {}",
                     counted(orphans.size(), "label file"), orphans.begin()->native()));
  }
}

std::optional<Dataset> read_as(const Format& format, const fs::path& data, const Split& split,
                               const Needs& needs, ClassMatcher& classes) {
  Dataset dataset{.format = format.name, .in_fractions = format.read == read_yolo_file};
  std::set<fs::path> used;
  std::vector<fs::path> unlabelled;
  Faults faults;
  for (const std::string& image : split.images) {
    const fs::path file = label_file_of(image, format);
    Sample& sample = dataset.samples.emplace_back(Sample{image});
    if (file.empty()) {
      unlabelled.emplace_back(image);
      continue;
    }
    const bool has_numbers = format.read == read_yolo_file || format.read == read_mask_image;
    if (used.empty() && has_numbers && is_data_yaml(data)) {
      classes.offer_names(data);
    }
    if (used.empty() && format.read == read_yolo_file) {
      offer_class_names(data, file, classes);
    }
    if (!used.insert(file).second) {
      warn(fmt::format("{} labels more than one image", file.native()));
    }
    if (const std::optional error =
            error_of([&] { format.read({file, needs, classes, sample}); })) {
      const bool names_file = std::string_view(error->what()).starts_with(file.native());
      faults.add(names_file ? "" : file.native(), *error);
    }
  }
  faults.throw_if_any();
  if (used.empty()) {
    return std::nullopt;
  }
  dataset.unlabelled = unlabelled.size();
  for (const fs::path& image : unlabelled) {
    require_no_other_labels(image, formats_for(needs.basis, split));
  }
  if (!split.is_listed) {
    warn_of_orphans(used, format.extension);
  }
  if (format.read == read_mask_image) {
    settle_mask_values(dataset, needs, classes);
  } else if (format.read == read_yolo_file) {
    dataset.covered = classes.covered();
  }
  return dataset;
}

}  // namespace

double checked_coordinate(double value) {
  if (!std::isfinite(value) || std::abs(value) > kMaxSide) {
    fail(ErrorCode::bad_file, "a coordinate is missing, or is no number of pixels");
  }
  return value;
}

Bounds bounds_around(const std::vector<ops::Polygon>& polygons) {
  auto points = std::views::join(polygons);
  const auto [left, right] = std::ranges::minmax(points | std::views::transform(&ops::Vertex::x));
  const auto [top, bottom] = std::ranges::minmax(points | std::views::transform(&ops::Vertex::y));
  return {left, top, right - left, bottom - top};
}

std::optional<Dataset> read_labelled_images(const fs::path& data, const Needs& needs,
                                            ClassMatcher& classes) {
  const Split split = find_split(data, needs);
  for (const Format& format : formats_for(needs.basis, split)) {
    if (std::optional dataset = read_as(format, data, split, needs, classes)) {
      return dataset;
    }
  }
  return std::nullopt;
}

}  // namespace foveal::eval
