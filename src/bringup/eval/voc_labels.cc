// Pascal VOC's XML file for each image.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <pugixml.hpp>
#include "bringup/eval/label_files.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"

namespace foveal::eval {
namespace {

double number_of(const pugi::xml_node& parent, const char* name) {
  const std::string_view text = trim(parent.child_value(name));
  double value = NAN;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  if (text.empty() || end != text.data() + text.size()) {
    fail(ErrorCode::bad_file, "<{}> has no number in <{}>", parent.name(), name);
  }
  return checked_coordinate(value);
}

Object object_of(const pugi::xml_node& node) {
  const pugi::xml_node box = node.child("bndbox");
  if (!box) {
    fail(ErrorCode::bad_file, "an <object> has no <bndbox>");
  }
  // The first pixel is 1, and the last one belongs to the box.
  const double left = std::max(number_of(box, "xmin") - 1, 0.0);
  const double top = std::max(number_of(box, "ymin") - 1, 0.0);
  const Bounds bounds{left, top, number_of(box, "xmax") - left, number_of(box, "ymax") - top};
  if (std::min(bounds.width, bounds.height) < 0) {
    fail(ErrorCode::bad_file, "a <bndbox> ends before it begins");
  }
  return {.bounds = bounds,
          .area = bounds.width * bounds.height,
          .is_optional = node.child("difficult").text().as_bool()};
}

}  // namespace

void read_voc_file(const LabelFile& file) {
  const std::string text = read_text(file.path, ErrorCode::bad_file);
  pugi::xml_document document;
  if (const auto parsed =
          document.load_buffer(text.data(), text.size(),
                               pugi::parse_default | pugi::parse_trim_pcdata, pugi::encoding_utf8);
      !parsed) {
    fail(ErrorCode::bad_file, "not XML: {}", parsed.description());
  }
  const pugi::xml_node root = document.child("annotation");
  if (!root) {
    fail(ErrorCode::bad_file, "not Pascal VOC: it has no <annotation>");
  }
  const pugi::xml_node size = root.child("size");
  file.sample.size = {size.child("width").text().as_int(), size.child("height").text().as_int()};
  for (const pugi::xml_node& node : root.children("object")) {
    Object object = object_of(node);
    if (const std::optional id = file.classes.by_name(node.child_value("name"))) {
      object.class_id = *id;
      file.sample.objects.push_back(std::move(object));
    }
  }
}

}  // namespace foveal::eval
