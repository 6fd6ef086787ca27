#include "bringup/eval/splits.h"

#include <yaml-cpp/yaml.h>
#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <ranges>
#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"
#include "io/folders.h"
#include "io/unicode.h"

namespace foveal::eval {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> lines_of(const fs::path& file) {
  std::vector<std::string> lines;
  const std::string text = read_text(file, ErrorCode::bad_file);
  for (const auto piece : std::views::split(text, '\n')) {
    if (const std::string_view line = trim({piece.begin(), piece.end()}); !line.empty()) {
      lines.emplace_back(line);
    }
  }
  return lines;
}

/// `path` was often written for another machine, and Roboflow's splits start with a "../" too many.
fs::path locate(const fs::path& yaml, const fs::path& root, std::string split) {
  const fs::path here = yaml.parent_path().empty() ? "." : yaml.parent_path();
  std::ranges::replace(split, '\\', '/');
  const std::string nearer = split.starts_with("../") ? split.substr(3) : split;
  for (const fs::path& place : {here / root / (root.empty() ? nearer : split), here / nearer,
                                here / split, here / ".." / root / split}) {
    if (std::error_code absent; fs::exists(place, absent)) {
      return place.lexically_normal();
    }
  }
  fail(ErrorCode::bad_file, "{}: there is no {}", yaml.native(),
       (here / root / split).lexically_normal().native());
}

Split yaml_split(const fs::path& yaml, const std::string& name) {
  const YAML::Node document = YAML::Load(read_text(yaml, ErrorCode::bad_file));
  if (!document.IsMap() || !document[name] || document[name].IsNull()) {
    fail(ErrorCode::bad_file, "{}: it has no split '{}'; choose one with --split", yaml.native(),
         name);
  }
  const YAML::Node listed = document[name];
  const fs::path root =
      document["path"].IsDefined() && document["path"].IsScalar() ? document["path"].Scalar() : "";
  Split split{.masks_folder = document["masks_dir"].as<std::string>("masks")};
  for (const std::string& entry : listed.IsSequence() ? listed.as<std::vector<std::string>>()
                                                      : std::vector{listed.as<std::string>()}) {
    const fs::path place = locate(yaml, root, entry);
    if (fs::is_directory(place)) {
      std::ranges::move(list_images({place}), std::back_inserter(split.images));
      continue;
    }
    split.is_listed = true;
    for (const std::string& line : lines_of(place)) {
      const fs::path beside = (place.parent_path() / line).lexically_normal();
      split.images.push_back(fs::exists(beside) ? beside : locate(yaml, root, line));
    }
  }
  return split;
}

/// Pascal VOC lists the images' names without their extensions.
Split listed_split(const fs::path& list, const fs::path& folder) {
  std::map<fs::path, std::string> by_name;
  for (const std::string& image : list_images({folder})) {
    by_name[fs::path(image).lexically_relative(folder).replace_extension()] = image;
  }
  Split split{.is_listed = true};
  for (const std::string& line : lines_of(list)) {
    if (!by_name.contains(line)) {
      fail(ErrorCode::bad_file, "{}: {} has no image '{}'", list.native(), folder.native(), line);
    }
    split.images.push_back(by_name[line]);
  }
  return split;
}

}  // namespace

bool is_data_yaml(const fs::path& data) {
  const std::string extension = lowercase(data.extension().native());
  return extension == ".yaml" || extension == ".yml";
}

Split find_split(const fs::path& data, const Needs& needs) {
  const std::string& stated = needs.options.split;
  const std::string name = stated.empty() ? "val" : stated;
  if (is_data_yaml(data)) {
    try {
      return yaml_split(data, name);
    } catch (const YAML::Exception& error) {
      fail(ErrorCode::bad_file, "{}: not a data.yaml: {}", data.native(), mend_utf8(error.what()));
    }
  }
  const fs::path sets =
      data / "ImageSets" / (needs.basis == Basis::pixels ? "Segmentation" : "Main");
  const fs::path voc_images = data / "JPEGImages";
  const bool is_voc =
      fs::is_directory(voc_images) &&
      std::ranges::any_of(std::array{"Annotations", "SegmentationClass", "ImageSets"},
                          [&](const char* own) { return fs::exists(data / own); });
  if (is_voc && fs::exists(sets / (name + ".txt"))) {
    return listed_split(sets / (name + ".txt"), voc_images);
  }
  require(stated.empty(), "--split needs a data.yaml, or {}", (sets / (name + ".txt")).native());
  if (fs::is_directory(data / "images")) {
    return {list_images({data / "images"})};
  }
  return {list_images({is_voc ? voc_images : data})};
}

}  // namespace foveal::eval
