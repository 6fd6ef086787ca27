#include "graph/onnx_builder.h"

#include <algorithm>
#include <cmath>

#include "graph/onnx.h"
#include "graph/onnx_fields.h"

namespace foveal {
namespace {

using Name = OnnxBuilder::Name;

template <class T>
std::string_view raw_data(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

/// One of a node's fields. `kind` is an AttributeProto.AttributeType.
std::string attribute_of_kind(std::string_view name, int kind, const std::string& value) {
  return proto::encode(InNode::attribute,
                       proto::encode(1, name) + value + proto::encode_integer(20, kind));
}

std::string float_field(std::uint64_t number, float value) {
  return proto::encode_varint(number * 8 + 5).append(raw_data(std::vector{value}));
}

std::string float_attribute(std::string_view name, float value) {
  return attribute_of_kind(name, 1, float_field(2, value));
}

std::string integer_attribute(std::string_view name, std::int64_t value) {
  return attribute_of_kind(name, 2, proto::encode_integer(3, value));
}

std::string text_attribute(std::string_view name, std::string_view value) {
  return attribute_of_kind(name, 3, proto::encode(4, value));
}

std::string floats_attribute(std::string_view name, const std::vector<float>& values) {
  std::string fields;
  for (const float value : values) {
    fields += float_field(7, value);
  }
  return attribute_of_kind(name, 6, fields);
}

std::string integer_fields(std::uint64_t number, const OnnxBuilder::Integers& values) {
  std::string fields;
  for (const std::int64_t value : values) {
    fields += proto::encode_integer(number, value);
  }
  return fields;
}

std::string integers_attribute(std::string_view name, const OnnxBuilder::Integers& values) {
  return attribute_of_kind(name, 7, integer_fields(8, values));
}

/// Whether any name has these letters in it, also in a branch or a loop.
bool mentions(const OnnxDocument& model, std::string_view letters) {
  const auto has = [&](std::string_view text) { return text.find(letters) != std::string::npos; };
  return std::ranges::any_of(model.inputs, has, &OnnxValue::name) ||
         std::ranges::any_of(model.value_infos, has, &OnnxValue::name) ||
         std::ranges::any_of(model.weights, has, &OnnxWeight::name) ||
         std::ranges::any_of(model.nodes, [&](const OnnxNode& node) {
           return has(node.name) || has(node.rest.bytes()) ||
                  std::ranges::any_of(node.outputs, has);
         });
}

/// The least scale at which a runtime, rounding down, reaches `to`.
float scale_between(std::int64_t from, std::int64_t to) {
  const auto scale = static_cast<float>(static_cast<double>(to) / from);
  return static_cast<double>(scale) * from < to ? std::nextafter(scale, INFINITY) : scale;
}

}  // namespace

OnnxBuilder::OnnxBuilder(const OnnxDocument& model) : opset_(model.opset()), prefix_("baked/") {
  for (int i = 2; mentions(model, prefix_); ++i) {
    prefix_ = fmt::format("baked{}/", i);
  }
  input_name_ = mentions(model, "frame") ? prefix_ + "frame" : "frame";
}

Name OnnxBuilder::constant(DType dtype, const Shape& shape, std::string_view bytes) {
  Name name = fmt::format("{}constant_{}", prefix_, weights_.size());
  weights_.push_back({name, proto::Message(integer_fields(1, shape) +
                                           proto::encode_integer(InTensor::type, onnx_code(dtype)) +
                                           proto::encode(InTensor::name, name) +
                                           proto::encode(InTensor::raw, bytes))});
  std::vector<OnnxAxis> axes(shape.size());
  std::ranges::transform(shape, axes.begin(), [](std::int64_t length) { return OnnxAxis{length}; });
  weight_types_.push_back(OnnxValue::tensor(name, dtype, axes));
  return name;
}

Name OnnxBuilder::floats(const std::vector<float>& values, const Shape& shape) {
  return constant(DType::f32, shape, raw_data(values));
}

Name OnnxBuilder::integers(const Integers& values) {
  return constant(DType::i64, {std::ssize(values)}, raw_data(values));
}

Name OnnxBuilder::node(std::string_view type, std::vector<Name> inputs, std::string attributes) {
  Name name = fmt::format("{}{}_{}", prefix_, type, nodes_.size());
  nodes_.push_back(
      {std::string(type), std::move(inputs), {name}, proto::Message(std::move(attributes)), name});
  return name;
}

Name OnnxBuilder::apply(std::string_view type, std::vector<Name> inputs) {
  return node(type, std::move(inputs), {});
}

Name OnnxBuilder::cast(const Name& x, DType to) {
  return node("Cast", {x}, integer_attribute("to", onnx_code(to)));
}

Name OnnxBuilder::clip(const Name& x, float low, float high) {
  return opset_ >= 11
             ? apply("Clip", {x, floats({low}, {}), floats({high}, {})})
             : node("Clip", {x}, float_attribute("min", low) + float_attribute("max", high));
}

Name OnnxBuilder::quantize(const Name& x, DType to, Quantization quantization) {
  const auto [scale, zero_point] = quantization;
  const int lowest = to == DType::i8 ? -128 : 0;
  if (opset_ >= 10 && zero_point >= lowest && zero_point <= lowest + 255) {
    const std::string zero(1, static_cast<char>(zero_point));
    return apply("QuantizeLinear", {x, floats({scale}, {}), constant(to, {}, zero)});
  }
  const Name steps = apply("Div", {x, floats({scale}, {})});
  const Name level = apply("Floor", {apply("Add", {steps, floats({zero_point + 0.5F}, {})})});
  return cast(clip(level, lowest, lowest + 255), to);
}

Name OnnxBuilder::reshape(const Name& x, const Integers& shape) {
  return apply("Reshape", {x, integers(shape)});
}

Name OnnxBuilder::transpose(const Name& x, const Integers& order) {
  return node("Transpose", {x}, integers_attribute("perm", order));
}

Name OnnxBuilder::drop_first_axis(const Name& x) {
  return opset_ >= 13 ? apply("Squeeze", {x, integers({0})})
                      : node("Squeeze", {x}, integers_attribute("axes", {0}));
}

Name OnnxBuilder::concat(std::vector<Name> parts, int axis) {
  return node("Concat", std::move(parts), integer_attribute("axis", axis));
}

Name OnnxBuilder::pick(const Name& x, int axis, std::int64_t length, const Integers& indices) {
  const std::int64_t first = indices.front();
  const std::int64_t last = indices.back();
  const std::int64_t step = indices.size() > 1 ? indices[1] - first : 1;
  const bool is_even = std::ranges::adjacent_find(indices, [&](std::int64_t a, std::int64_t b) {
                         return b - a != step;
                       }) == indices.end();
  if (is_even && step == 1 && std::ssize(indices) == length) {
    return x;
  }
  if (is_even && step != 0 && opset_ >= 10) {
    // An end of -1 would be the last element, so a backward slice counts from the axis's end.
    const std::int64_t end = step > 0 ? last + 1 : last - 1 - length;
    return apply("Slice",
                 {x, integers({first}), integers({end}), integers({axis}), integers({step})});
  }
  if (is_even && step == 1) {
    return node("Slice", {x},
                integers_attribute("starts", {first}) + integers_attribute("ends", {last + 1}) +
                    integers_attribute("axes", {axis}));
  }
  return node("Gather", {x, integers(indices)}, integer_attribute("axis", axis));
}

Name OnnxBuilder::pad(const Name& x, const Integers& amounts, float value) {
  return opset_ >= 11 ? apply("Pad", {x, integers(amounts), floats({value}, {})})
                      : node("Pad", {x},
                             integers_attribute("pads", amounts) + float_attribute("value", value));
}

Name OnnxBuilder::mix_channels(const Name& x, const std::vector<float>& weights,
                               const std::vector<float>& bias) {
  const std::int64_t outputs = std::ssize(bias);
  return node(
      "Conv",
      {x, floats(weights, {outputs, std::ssize(weights) / outputs, 1, 1}), floats(bias, {outputs})},
      integers_attribute("kernel_shape", {1, 1}));
}

Name OnnxBuilder::average(const Name& x, int rows, int columns) {
  return node("AveragePool", {x},
              integers_attribute("kernel_shape", {rows, columns}) +
                  integers_attribute("strides", {rows, columns}));
}

Name OnnxBuilder::resize(const Name& x, const std::vector<float>& scales, const Integers& sizes,
                         std::string attributes) {
  // Until opset 13, an input that is not used must be there, and empty.
  const Name unused = opset_ >= 13 ? "" : floats({}, {0});
  return node("Resize",
              scales.empty() ? std::vector{x, unused, unused, integers(sizes)}
                             : std::vector{x, unused, floats(scales, {4})},
              std::move(attributes));
}

Name OnnxBuilder::repeat(const Name& x, int rows, int columns) {
  const std::vector<float> scales{1, 1, static_cast<float>(rows), static_cast<float>(columns)};
  const std::string nearest = text_attribute("mode", "nearest");
  if (opset_ >= 11) {
    return resize(x, scales, {},
                  nearest + text_attribute("coordinate_transformation_mode", "asymmetric") +
                      text_attribute("nearest_mode", "floor"));
  }
  if (opset_ >= 9) {
    return node(opset_ == 10 ? "Resize" : "Upsample", {x, floats(scales, {4})}, nearest);
  }
  return node("Upsample", {x}, nearest + floats_attribute("scales", scales));
}

Name OnnxBuilder::resize_linearly(const Name& x, const Shape& from, const Shape& to) {
  // Sizes would fix a dynamic batch.
  const std::vector<float> scales{1, 1, scale_between(from[2], to[2]),
                                  scale_between(from[3], to[3])};
  return resize(x, to[0] < 0 ? scales : std::vector<float>(), to,
                text_attribute("mode", "linear") +
                    text_attribute("coordinate_transformation_mode", "half_pixel"));
}

void OnnxBuilder::prepend_to(OnnxDocument& model) const {
  model.nodes.insert(model.nodes.begin(), nodes_.begin(), nodes_.end());
  model.weights.insert(model.weights.end(), weights_.begin(), weights_.end());
  if (model.ir_version < 4) {
    model.inputs.insert(model.inputs.end(), weight_types_.begin(), weight_types_.end());
  }
}

}  // namespace foveal
