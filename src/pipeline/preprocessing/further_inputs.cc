#include "pipeline/preprocessing/further_inputs.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string_view>
#include "core/fail.h"
#include "core/half.h"
#include "core/tensors.h"

namespace foveal {
namespace {

using From = InputSource::From;

constexpr std::string_view kInputTables = "model.inputs";

bool assign_source(const Entry& entry, InputSources& sources) {
  const std::string_view word = last_word(entry.key);
  const std::size_t start = kInputTables.size() + 1;
  const std::size_t end = entry.key.rfind('.');
  if (end <= start || (word != "from" && word != "order" && word != "value")) {
    entry.reject("is not a key; [model.inputs.NAME] takes from, order or value");
  }
  InputSource& source = sources.by_name[entry.key.substr(start, end - start)];
  if (word == "from") {
    source.from = read_or_reject(values::Choice<From>{{"tensor-size", From::tensor_size},
                                                      {"frame-size", From::frame_size},
                                                      {"scale", From::scale},
                                                      {"constant", From::constant}},
                                 entry);
  } else if (word == "order") {
    source.is_height_first =
        read_or_reject(values::Choice<bool>{{"width-first", false}, {"height-first", true}}, entry);
  } else {
    constexpr double kLargest = std::numeric_limits<std::int32_t>::max();
    source.values = read_or_reject(values::Numbers{{-kLargest, kLargest}}, entry);
  }
  return true;
}

/// Each makes the model give its boxes in its own input's pixels, which Foveal then maps back.
InputSource well_known(std::string_view name) {
  if (name == "orig_target_sizes" || name == "im_shape") {
    return {From::tensor_size, name == "im_shape"};
  }
  if (name == "scale_factor" || name == "pixel_mask") {
    return {From::constant, true, {1}};
  }
  return {};
}

InputSource completed(const TensorInfo& input, const InputSource& stated) {
  const auto refuse = [&](std::string_view problem) {
    fail(ErrorCode::bad_recipe, "the model's input '{}' is {} {}, {}", input.name,
         name(input.dtype), describe(input.shape), problem);
  };
  const std::string table = fmt::format("[{}.{}]", kInputTables, input.name);
  InputSource source = well_known(input.name);
  source.values = stated.values.empty() ? source.values : stated.values;
  source.from = stated.from ? stated.from : source.from;
  source.from = stated.from || stated.values.empty() ? source.from : From::constant;
  source.is_height_first = stated.is_height_first ? stated.is_height_first : source.is_height_first;
  if (!source.from) {
    refuse(fmt::format(
        R"(and nothing says what it takes; add {} with from = "tensor-size", "frame-size", "scale" or "constant")",
        table));
  }
  const bool is_constant = source.from == From::constant;
  if (is_constant ? source.values.empty() || stated.is_height_first : !stated.values.empty()) {
    refuse(fmt::format("and in {}, a constant has a value, and anything else may have an order",
                       table));
  }
  if (!is_constant &&
      (input.shape.empty() || (input.shape.back() >= 0 && input.shape.back() != 2))) {
    refuse(fmt::format("but {} gives it a width and a height", table));
  }
  const bool has_fractions = source.from == From::scale ||
                             (is_constant && std::ranges::any_of(source.values, [](double one) {
                                return one != std::trunc(one);
                              }));
  if (input.quantization || (has_fractions && !name(input.dtype).starts_with('f'))) {
    refuse(fmt::format("which cannot hold what {} gives it", table));
  }
  return source;
}

/// Its first axis is the batch. A mask has the image's sides, and any other open axis the values.
Shape filled_shape(Shape shape, std::span<const Geometry> frames, std::int64_t values) {
  if (shape.size() > 1 && shape.front() < 0) {
    shape.front() = std::ssize(frames);
  }
  if (shape.size() > 2 && shape.back() < 0 && shape.end()[-2] < 0) {
    shape.back() = frames.front().tensor.width;
    shape.end()[-2] = frames.front().tensor.height;
  }
  if (!shape.empty() && shape.back() < 0) {
    shape.back() = values;
  }
  std::ranges::replace(shape, -1, 1);
  return shape;
}

std::array<double, 2> pair_from(From from, const Geometry& frame) {
  if (from == From::scale) {
    return {frame.scale_x, frame.scale_y};
  }
  const Size size = from == From::tensor_size ? frame.tensor : frame.picture;
  return {1.0 * size.width, 1.0 * size.height};
}

template <class Element>
void fill_with(const Tensor& tensor, std::span<const double> values) {
  auto* elements = static_cast<Element*>(tensor.view().data);
  for (std::size_t i = 0, count = tensor.view().element_count(); i < count; ++i) {
    elements[i] = static_cast<Element>(values[i % values.size()]);
  }
}

}  // namespace

const Table<InputSources>& input_source_table() {
  using T = Table<InputSources>;
  static const T table(
      {T::custom<&InputSources::by_name>(
           std::string(kInputTables), "a table for each input besides the image",
           R"(What it takes, as in model.inputs.size.from = "tensor-size".)", assign_source)
           .with(&KeyInfo::nesting, KeyInfo::Nesting::tables)});
  return table;
}

Tensor FurtherInput::values_for(std::span<const Geometry> frames) const {
  const From from = source.from.value_or(From::constant);
  std::vector values = from == From::constant ? source.values : std::vector<double>();
  for (const Geometry& frame : from == From::constant ? frames.first(0) : frames) {
    const auto [across, down] = pair_from(from, frame);
    values.insert(values.end(), {across, down});
    if (source.is_height_first == true) {
      std::swap(values.back(), values.end()[-2]);
    }
  }
  Tensor tensor(info.dtype,
                filled_shape(info.shape, frames, from == From::constant ? std::ssize(values) : 2));
  switch (info.dtype) {
    case DType::f32: fill_with<float>(tensor, values); break;
    case DType::f64: fill_with<double>(tensor, values); break;
    case DType::i32: fill_with<std::int32_t>(tensor, values); break;
    case DType::i64: fill_with<std::int64_t>(tensor, values); break;
    case DType::boolean: fill_with<bool>(tensor, values); break;
    case DType::f16:
      std::ranges::transform(values, values.begin(),
                             [](double one) { return float_to_half(static_cast<float>(one)); });
      fill_with<std::uint16_t>(tensor, values);
      break;
    default:
      fail(ErrorCode::bad_recipe, "Foveal cannot fill the model's input '{}', which is {}",
           info.name, name(info.dtype));
  }
  if (from == From::constant && tensor.view().element_count() % values.size() != 0) {
    fail(ErrorCode::bad_recipe, "the model's input '{}' is {}, and its constant has {} values",
         info.name, describe(info.shape), values.size());
  }
  return tensor;
}

std::vector<FurtherInput> resolve_further_inputs(const Entries& entries, const ModelInfo& model) {
  std::map stated = input_source_table().read(entries).by_name;
  std::vector<FurtherInput> further;
  for (std::size_t index = 0; index < model.inputs.size(); ++index) {
    if (const TensorInfo& input = model.inputs[index]; index != image_index(model)) {
      further.push_back({index, input, completed(input, stated[input.name])});
      stated.erase(input.name);
    }
  }
  if (!stated.empty()) {
    fail(ErrorCode::bad_recipe, "[{}.{}] is for no input that the model has besides its image",
         kInputTables, stated.begin()->first);
  }
  return further;
}

}  // namespace foveal
