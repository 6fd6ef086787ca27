#include "sinks/label_files.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <utility>
#include "core/fail.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/json.h"
#include "results/fields/corners.h"
#include "results/fields/instance_masks.h"
#include "results/fields/keypoints.h"
#include "results/records.h"

namespace foveal {
namespace {

/// Somebody may have corrected it since.
void write_unless_other(const std::filesystem::path& path, const std::string& text) {
  if (std::error_code absent; !std::filesystem::exists(path, absent)) {
    return write_file(path, bytes_of(text));
  }
  if (!std::ranges::equal(read_file(path, ErrorCode::bad_file), bytes_of(text))) {
    fail(ErrorCode::bad_file, "{} is there already, with other labels; choose another folder",
         path.native());
  }
}

/// A turned box's corners, or a mask's contour through the centres of its pixels. A mask too thin
/// for a polygon gets its box. Empty for a detection that has neither.
ops::Polygon outline_of(const Detection& detection) {
  ops::Polygon outline = corners_of(detection);
  for (const auto& [x, y] : polygon_of(detection)) {
    outline.push_back({x + 0.5, y + 0.5});
  }
  if (outline.size() < 3 && detection.attributes.contains("polygon")) {
    const auto [x1, y1, x2, y2] = detection.box;
    return {{x1, y1}, {x2, y1}, {x2, y2}, {x1, y2}};
  }
  return outline;
}

/// COCO's flag of a point that is labelled and visible, or else of one that is not labelled.
int visibility_of(const Keypoint& point) { return point.is_visible() ? 2 : 0; }

std::string yolo_line(const Detection& detection, Size image) {
  std::string line = std::to_string(detection.class_id);
  // An oriented box that reaches out of the image would be no rectangle if it were clipped.
  const double slack = corners_of(detection).empty() ? 0 : INFINITY;
  const auto add = [&](double x, double y) {
    line += fmt::format(" {:.6f} {:.6f}", std::clamp(x / image.width, 0 - slack, 1 + slack),
                        std::clamp(y / image.height, 0 - slack, 1 + slack));
  };
  const ops::Polygon outline = outline_of(detection);
  for (const auto& [x, y] : outline) {
    add(x, y);
  }
  if (const auto [x1, y1, x2, y2] = detection.box; outline.empty()) {
    add((x1 + x2) / 2, (y1 + y2) / 2);
    add(x2 - x1, y2 - y1);
  }
  for (const Keypoint& point : keypoints_of(detection)) {
    point.is_visible() ? add(point.x, point.y) : add(0, 0);
    line += fmt::format(" {}", visibility_of(point));
  }
  return line + '\n';
}

void add_shapes(const Detection& detection, Json& annotation) {
  const auto pixel = [](double value) { return rounded(value, kPixelDecimals); };
  const auto [x1, y1, x2, y2] = detection.box;
  const ops::Polygon outline = outline_of(detection);
  annotation["bbox"] = {pixel(x1), pixel(y1), pixel(x2 - x1), pixel(y2 - y1)};
  annotation["area"] = pixel(outline.empty() ? (x2 - x1) * (y2 - y1) : ops::area_inside(outline));
  annotation["segmentation"] = Json::array();
  for (const auto& [x, y] : outline) {
    annotation["segmentation"][0].push_back(pixel(x));
    annotation["segmentation"][0].push_back(pixel(y));
  }
  const std::span points = keypoints_of(detection);
  for (const Keypoint& point : points) {
    for (const float place : {point.x, point.y}) {
      annotation["keypoints"].push_back(point.is_visible() ? pixel(place) : 0);
    }
    annotation["keypoints"].push_back(visibility_of(point));
  }
  if (!points.empty()) {
    annotation["num_keypoints"] = std::ranges::count_if(points, &Keypoint::is_visible);
  }
}

}  // namespace

YoloLabels::YoloLabels(std::filesystem::path folder, const std::vector<std::string>& labels)
    : folder_(std::move(folder)) {
  if (!labels.empty()) {
    write_unless_other(folder_ / "classes.txt", fmt::format("{}\n", fmt::join(labels, "\n")));
  }
}

bool YoloLabels::has(const std::string& stem) const {
  std::error_code absent;
  return std::filesystem::exists(folder_ / (stem + ".txt"), absent);
}

void YoloLabels::save(const std::string& stem, const Result& result) const {
  std::string text;
  for (const Detection& detection : result.detections) {
    text += yolo_line(detection, result.size);
  }
  write_unless_other(folder_ / (stem + ".txt"), text);
}

CocoLabels::CocoLabels(std::filesystem::path file, const std::vector<std::string>& labels)
    : file_(std::move(file)) {
  require_output(file_, ".json");
  std::error_code absent;
  require(!std::filesystem::exists(file_, absent), "{} is there already; choose another name",
          file_.native());
  for (int class_id = 0; const std::string& label : labels) {
    categories_[class_id++] = label;
  }
}

// Ids count from 1, since pycocotools takes an annotation's 0 for none.
void CocoLabels::add(const std::string& file_name, const Result& result) {
  const std::size_t image = images_.size() + 1;
  images_.push_back(json_text({{"id", image},
                               {"file_name", file_name},
                               {"width", result.size.width},
                               {"height", result.size.height}}));
  for (const Detection& detection : result.detections) {
    categories_.try_emplace(detection.class_id, detection.label);
    points_ = keypoints_of(detection).size();
    Json annotation{{"id", annotations_.size() + 1},
                    {"image_id", image},
                    {"category_id", detection.class_id + 1},
                    {"iscrowd", 0},
                    {"score", rounded(detection.score, kScoreDecimals)}};
    add_shapes(detection, annotation);
    annotations_.push_back(json_text(annotation));
  }
}

void CocoLabels::save() const {
  const Json categories = as_array(categories_, [&](const auto& category) {
    Json json{{"id", category.first + 1}, {"name", category.second}};
    for (std::size_t point = 1; point <= points_; ++point) {
      json["keypoints"].push_back(std::to_string(point));
      json["skeleton"] = Json::array();
    }
    return json;
  });
  const Json info{{"description", "Labelled by a model"}};
  write_unless_other(
      file_,
      fmt::format(
          R"({{"info":{1},"categories":{2},{0}"images":[{0}{3}],{0}"annotations":[{0}{4}]}}{0})",
          '\n', json_text(info), json_text(categories), fmt::join(images_, ",\n"),
          fmt::join(annotations_, ",\n")));
}

}  // namespace foveal
