// COCO's annotation file: lists of images, categories and annotations, tied together by ids.

#include <algorithm>
#include <map>

#include "bringup/eval/coco_masks.h"
#include "bringup/eval/dataset.h"
#include "bringup/eval/faults.h"
#include "bringup/eval/label_files.h"
#include "core/text.h"
#include "foveal/io.h"
#include "io/files.h"
#include "io/json.h"

namespace foveal::eval {
namespace {

namespace fs = std::filesystem;

Json parse_coco(const fs::path& file) {
  Json document;
  try {
    document = Json::parse(read_text(file, ErrorCode::bad_file));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::bad_file, "{}: not COCO JSON: {}", file.native(),
         message.substr(message.find(' ') + 1, 200));
  }
  for (const char* list : {"images", "categories", "annotations"}) {
    if (!document.contains(list) || !document[list].is_array()) {
      fail(ErrorCode::bad_file, "{}: not COCO annotations: it has no list '{}'", file.native(),
           list);
    }
  }
  return document;
}

const Json& member(const Json& item, const char* key) {
  if (!item.contains(key)) {
    fail(ErrorCode::bad_file, "it has no '{}'", key);
  }
  return item[key];
}

/// Some tools write an id as 7 in one list, and as "7" or 7.0 in another.
std::string text_in(const Json& item, const char* key) {
  const Json& value = member(item, key);
  if (!value.is_string() && !value.is_number()) {
    fail(ErrorCode::bad_file, "its '{}' is neither text nor a number", key);
  }
  if (value.is_number_float()) {
    return fmt::to_string(value.get<double>());
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// NaN for what is no number. Converters from XML often leave one in quotes.
double as_number(const Json& value) {
  if (value.is_boolean()) {
    return value.get<bool>() ? 1 : 0;
  }
  const Json number =
      value.is_string() ? Json::parse(value.get<std::string>(), nullptr, false) : value;
  return number.is_number() ? number.get<double>() : std::nan("");
}

double number_in(const Json& item, const char* key, double otherwise) {
  const double number =
      item.contains(key) && !item[key].is_null() ? as_number(item[key]) : otherwise;
  if (std::isnan(number) || number < 0) {
    fail(ErrorCode::bad_file, "its '{}' is not a number of 0 or more", key);
  }
  return number;
}

Bounds bounds_in(const Json& annotation) {
  if (const Json& list = member(annotation, "bbox"); list.is_array() && list.size() == 4) {
    const Bounds box{as_number(list[0]), as_number(list[1]), as_number(list[2]),
                     as_number(list[3])};
    if (!std::isnan(box.x + box.y) && box.width >= 0 && box.height >= 0) {
      return box;
    }
  }
  fail(ErrorCode::bad_file, "its 'bbox' is not four numbers: x, y, width and height");
}

/// Throws unless it is a list of numbers in whole groups.
std::vector<double> coordinates_in(const Json& list, const char* key, std::size_t group) {
  if (!list.is_array() || list.size() % group != 0) {
    fail(ErrorCode::bad_file, "its '{}' is no list of numbers in groups of {}", key, group);
  }
  std::vector<double> numbers;
  for (const Json& item : list) {
    numbers.push_back(checked_coordinate(as_number(item)));
  }
  return numbers;
}

ops::Region runs_in(const Json& runs, Sample& sample) {
  const std::vector sides = coordinates_in(member(runs, "size"), "size", 2);
  const Size size =
      sides.size() == 2 ? Size{static_cast<int>(sides[1]), static_cast<int>(sides[0])} : Size{};
  if (std::min(size.width, size.height) < 1 || (sample.size != Size{} && sample.size != size) ||
      1e-6 * size.width * size.height > ReadOptions().max_megapixels) {
    fail(ErrorCode::bad_file, "the 'size' of its mask is not its image's height and width");
  }
  sample.size = size;
  const Json& counts = member(runs, "counts");
  if (counts.is_string()) {
    return region_from_counts(unpack_counts(counts.get<std::string>()), size);
  }
  std::vector<std::int64_t> lengths;
  for (const Json& count : counts) {
    lengths.push_back(count.is_number_integer() ? count.get<std::int64_t>() : -1);
  }
  return region_from_counts(lengths, size);
}

void read_outline(const Json& segmentation, Sample& sample, Object& object) {
  if (segmentation.is_object()) {
    object.pixels = runs_in(segmentation, sample);
    return;
  }
  for (const Json& part : segmentation) {
    const std::vector numbers = coordinates_in(part, "segmentation", 2);
    ops::Polygon polygon;
    for (std::size_t i = 0; i < numbers.size(); i += 2) {
      polygon.push_back({numbers[i], numbers[i + 1]});
    }
    if (!polygon.empty()) {
      object.polygons.push_back(std::move(polygon));
    }
  }
}

void read_keypoints(const Json& list, std::size_t points, Object& object) {
  const std::vector numbers = coordinates_in(list, "keypoints", 3);
  if (!numbers.empty() && numbers.size() != 3 * points) {
    fail(ErrorCode::bad_file, "it has {}, and the model {}",
         counted(numbers.size() / 3, "key point"), points);
  }
  for (std::size_t i = 0; i < numbers.size(); i += 3) {
    object.keypoints.push_back({static_cast<float>(numbers[i]), static_cast<float>(numbers[i + 1]),
                                static_cast<float>(numbers[i + 2])});
  }
}

class CocoReader {
 public:
  CocoReader(const fs::path& file, const Needs& needs, ClassMatcher& classes)
      : file_(file), document_(parse_coco(file)), needs_(needs), classes_(classes) {}

  /// The samples' paths are as the file has them.
  Dataset read() {
    for_each("images", &CocoReader::add_image);
    for_each("categories", &CocoReader::add_category);
    for_each("annotations", &CocoReader::add_annotation);
    if (farthest_ > 0 && farthest_ <= 1.01) {
      fail(ErrorCode::bad_file, "{}: every 'bbox' is in fractions, and COCO's are in pixels",
           file_.native());
    }
    Dataset dataset{.format = "coco"};
    std::set<int> covered;
    Faults faults;
    for (auto& [id, category] : categories_) {
      try {
        category.class_id = classes_.by_name(category.name);
        covered.insert(category.class_id.value_or(-1));
      } catch (const Error& error) {
        // Exports often list a parent category that no object has.
        if (!category.objects.empty()) {
          faults.add(fmt::format("{}: category {}", file_.native(), id), error);
        }
      }
      for (auto& [sample, object] : category.objects) {
        if (category.class_id) {
          object.class_id = *category.class_id;
          sample->objects.push_back(std::move(object));
        }
      }
    }
    faults.throw_if_any();
    dataset.covered = std::move(covered);
    for (auto& [id, sample] : images_) {
      dataset.samples.push_back(std::move(sample));
    }
    return dataset;
  }

 private:
  struct Category {
    std::string name;
    std::optional<int> class_id;
    std::vector<std::pair<Sample*, Object>> objects;
  };

  /// Numbers in the order of their values, which is how pycocotools settles equal scores.
  struct ById {
    bool operator()(const std::string& a, const std::string& b) const {
      return a.size() != b.size() ? a.size() < b.size() : a < b;
    }
  };

  void for_each(const char* list, void (CocoReader::*add)(const Json&)) {
    Faults faults;
    std::size_t index = 0;
    for (const Json& item : document_[list]) {
      try {
        (this->*add)(item);
      } catch (const Error& error) {
        faults.add(fmt::format("{}: {}[{}]", file_.native(), list, index), error);
      }
      ++index;
    }
    faults.throw_if_any();
  }

  void add_image(const Json& image) {
    const auto side = [&](const char* key) {
      return static_cast<int>(std::min(number_in(image, key, 0), 1e9));
    };
    Sample sample{.path = text_in(image, "file_name"), .size = {side("width"), side("height")}};
    std::ranges::replace(sample.path, '\\', '/');
    if (!images_.emplace(text_in(image, "id"), std::move(sample)).second) {
      fail(ErrorCode::bad_file, "another image has the id {} too", text_in(image, "id"));
    }
  }

  void add_category(const Json& category) {
    if (!categories_.emplace(text_in(category, "id"), Category{text_in(category, "name")}).second) {
      fail(ErrorCode::bad_file, "another category has the id {} too", text_in(category, "id"));
    }
  }

  void add_annotation(const Json& annotation) {
    const auto image = images_.find(text_in(annotation, "image_id"));
    if (image == images_.end()) {
      fail(ErrorCode::bad_file, "no image has the id {}", text_in(annotation, "image_id"));
    }
    const auto category = categories_.find(text_in(annotation, "category_id"));
    if (category == categories_.end()) {
      fail(ErrorCode::bad_file, "no category has the id {}", text_in(annotation, "category_id"));
    }
    const Bounds box = bounds_in(annotation);
    farthest_ = std::max({farthest_, box.x, box.y, box.width, box.height});
    Object object{.bounds = box,
                  .area = number_in(annotation, "area", box.width * box.height),
                  .is_crowd = number_in(annotation, "iscrowd", 0) != 0};
    if (needs_.basis == Basis::keypoints && annotation.contains("keypoints")) {
      read_keypoints(annotation["keypoints"], needs_.points, object);
    } else if (needs_.basis != Basis::keypoints && needs_.basis != Basis::boxes &&
               annotation.contains("segmentation")) {
      read_outline(annotation["segmentation"], image->second, object);
    }
    category->second.objects.emplace_back(&image->second, std::move(object));
  }

  const fs::path& file_;
  const Json document_;
  const Needs& needs_;
  ClassMatcher& classes_;
  std::map<std::string, Sample, ById> images_;
  std::map<std::string, Category, ById> categories_;
  double farthest_ = 0;
};

/// Beside the file, or where COCO has val2017/ for annotations/instances_val2017.json. A folder
/// that is named for the split comes first, since two splits may use the same names.
fs::path find_images(const fs::path& file, const std::vector<Sample>& samples) {
  const std::string stem = file.stem();
  const fs::path split = stem.substr(stem.rfind('_') + 1);
  const fs::path here = file.parent_path();
  const fs::path above = (here / "..").lexically_normal();
  for (const fs::path& folder :
       {here / split, here / "images" / split, here, here / "images", above / split,
        above / "images" / split, above / "images", above}) {
    if (std::ranges::any_of(samples, [&](const Sample& sample) {
          std::error_code absent;
          return fs::exists(folder / sample.path, absent);
        })) {
      return folder;
    }
  }
  fail(ErrorCode::bad_image, "{}: its images, such as {}, are not near it; give --images DIR",
       file.native(), samples.front().path);
}

}  // namespace

Dataset read_coco_labels(const fs::path& file, const fs::path& images, const Needs& needs,
                         ClassMatcher& classes) {
  Dataset dataset = CocoReader(file, needs, classes).read();
  if (dataset.samples.empty()) {
    fail(ErrorCode::bad_file, "{}: it lists no images", file.native());
  }
  if (std::error_code absent; !images.empty() && !fs::is_directory(images, absent)) {
    fail(ErrorCode::bad_image, "--images {}: there is no such folder", images.native());
  }
  const fs::path folder = images.empty() ? find_images(file, dataset.samples) : images;
  for (Sample& sample : dataset.samples) {
    // With a folder in front, an image that is named "-" is not standard input.
    sample.path = (folder.empty() ? "." : folder) / sample.path;
  }
  return dataset;
}

}  // namespace foveal::eval
