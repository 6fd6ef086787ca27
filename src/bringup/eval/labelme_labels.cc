// LabelMe's JSON file for each image.

#include <cmath>
#include <map>
#include <numbers>
#include "bringup/eval/label_files.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"
#include "io/json.h"
#include "io/unicode.h"

namespace foveal::eval {
namespace {

ops::Polygon circle_through(ops::Vertex centre, ops::Vertex edge) {
  constexpr int kCorners = 64;
  const double radius = std::hypot(edge.x - centre.x, edge.y - centre.y);
  ops::Polygon circle;
  for (int i = 0; i < kCorners; ++i) {
    const double angle = 2 * std::numbers::pi * i / kCorners;
    circle.push_back(centre + radius * ops::Vertex{std::cos(angle), std::sin(angle)});
  }
  return circle;
}

ops::Polygon outline_of(const Json& shape) {
  ops::Polygon points;
  for (const Json& point : shape.at("points")) {
    points.push_back({checked_coordinate(point.at(0)), checked_coordinate(point.at(1))});
  }
  const Json stated = shape.value("shape_type", Json());
  const std::string type = stated.is_null() ? "polygon" : stated.get<std::string>();
  if (type == "rectangle" && points.size() == 2) {
    return {points[0], {points[1].x, points[0].y}, points[1], {points[0].x, points[1].y}};
  }
  if (type == "circle" && points.size() == 2) {
    return circle_through(points[0], points[1]);
  }
  if (points.size() < 3 ||
      (type != "polygon" && type != "rotation" && !type.ends_with("rectangle"))) {
    fail(ErrorCode::bad_file,
         "a {} of {} is no polygon, rectangle or circle; --map LABEL= leaves a label out", type,
         counted(points.size(), "point"));
  }
  return points;
}

void read_shapes(const Json& document, const LabelFile& file) {
  file.sample.size = {document.value("imageWidth", 0), document.value("imageHeight", 0)};
  std::vector<Object>& objects = file.sample.objects;
  // The shapes of one class that share a group are one object.
  std::map<std::pair<int, std::string>, std::size_t> groups;
  for (const Json& shape : document.at("shapes")) {
    const std::optional id = file.classes.by_name(shape.at("label").get<std::string>());
    if (!id) {
      continue;
    }
    const Json group = shape.value("group_id", Json());
    const std::size_t index =
        group.is_null() ? objects.size()
                        : groups.try_emplace({*id, json_text(group)}, objects.size()).first->second;
    Object& object = index < objects.size() ? objects[index] : objects.emplace_back(Object{*id});
    object.polygons.push_back(outline_of(shape));
    object.bounds = bounds_around(object.polygons);
    object.area = NAN;
  }
}

}  // namespace

void read_labelme_file(const LabelFile& file) {
  try {
    read_shapes(Json::parse(read_text(file.path, ErrorCode::bad_file)), file);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::bad_file, "not LabelMe's JSON: {}",
         mend_utf8(message.substr(message.find(' ') + 1, 200)));
  }
}

}  // namespace foveal::eval
