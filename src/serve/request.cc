#include "serve/request.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/fail.h"
#include "core/half.h"
#include "core/tensors.h"
#include "io/base64.h"
#include "serve/datatypes.h"
#include "serve/document.h"

namespace foveal::serve {
namespace {

using Kind = Json::value_t;

/// An object's member, which must be of this kind. One that is missing or null gives null.
const Json* member(const Json* object, const char* key, Kind kind) {
  if (object == nullptr) {
    return nullptr;
  }
  require(object->is_object(), "'{}' belongs in an object, not in a JSON {}", key,
          object->type_name());
  const auto found = object->find(key);
  if (found == object->end() || found->is_null()) {
    return nullptr;
  }
  require(found->type() == kind, "'{}' must be a JSON {}", key,
          kind == Kind::number_integer ? "integer" : Json(kind).type_name());
  return &*found;
}

const Json& needed_member(const Json& object, const char* key, Kind kind) {
  const Json* value = member(&object, key, kind);
  if (value == nullptr) {
    fail(ErrorCode::bad_argument, "'{}' is missing", key);
  }
  return *value;
}

std::optional<std::size_t> count_member(const Json* object, const char* key) {
  const Json* value = member(object, key, Kind::number_integer);
  if (value == nullptr) {
    return std::nullopt;
  }
  require(value->get<std::int64_t>() >= 0, "'{}' must be 0 or more", key);
  return value->get<std::int64_t>();
}

bool flag_member(const Json* object, const char* key, bool otherwise) {
  const Json* value = member(object, key, Kind::boolean);
  return value != nullptr ? value->get<bool>() : otherwise;
}

/// Those of an input or an output. To ignore these two would change what the reply means.
const Json* tensor_parameters(const Json& tensor) {
  const Json* parameters = member(&tensor, "parameters", Kind::object);
  for (const char* key : {"shared_memory_region", "classification"}) {
    require(parameters == nullptr || !parameters->contains(key),
            "the parameter '{}' is not supported", key);
  }
  return parameters;
}

std::string_view take_front(std::string_view& bytes, std::size_t size, std::string_view what) {
  require(size <= bytes.size(), "{} is {} bytes, but only {} are left", what, size, bytes.size());
  const std::string_view front = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return front;
}

/// One input, with its elements in one of the two forms.
struct Input {
  std::string datatype;
  Shape shape;
  std::string_view binary;
  Elements* json = nullptr;
};

Input read_input(const Json& entry, Elements* json, std::string_view& binary) {
  Input input{needed_member(entry, "datatype", Kind::string).get<std::string>(), {}, {}, json};
  for (const Json& axis : needed_member(entry, "shape", Kind::array)) {
    require(axis.is_number_integer() && axis.get<std::int64_t>() >= 0,
            "'shape' must hold integers of 0 or more");
    input.shape.push_back(axis.get<std::int64_t>());
  }
  // Without its empty axes, which would hide that the strides of the others overflow.
  double extent = 1;
  for (const std::int64_t axis : input.shape) {
    extent *= std::max<double>(axis, 1);
  }
  require(extent <= 1e15, "no tensor can have the shape {:.100}", describe(input.shape));
  const std::optional size = count_member(tensor_parameters(entry), "binary_data_size");
  require(size.has_value() != (json != nullptr),
          "it needs either an array 'data' or the parameter 'binary_data_size'");
  if (size) {
    input.binary = take_front(binary, *size, "its binary data");
  } else if (json != nullptr) {
    const std::size_t count = json->numbers.size() + json->strings.size();
    require(count == element_count(input.shape), "the shape {} has {} elements, but 'data' has {}",
            describe(input.shape), element_count(input.shape), count);
    require(json->nesting.size() == 1 || json->nesting == input.shape,
            "the shape is {}, but 'data' is nested as {}", describe(input.shape),
            describe(json->nesting));
    require(input.datatype == kBytes ? json->numbers.empty() : json->strings.empty(),
            "BYTES data must be strings, and all other data numbers");
  }
  return input;
}

std::vector<std::string> images_of(Input input) {
  const std::size_t count = element_count(input.shape);
  require(count >= 1 && count <= kMostItems, "it must have from 1 to {} images", kMostItems);
  std::vector<std::string> images;
  for (std::size_t i = 0; i < count; ++i) {
    if (input.json == nullptr) {
      const Bytes length = bytes_of(take_front(input.binary, 4, "an element's length"));
      images.emplace_back(take_front(input.binary, little_endian(length), "an element"));
      continue;
    }
    const std::string_view text = input.json->strings[i];
    std::optional file =
        from_base64(text.substr(text.starts_with("data:") ? text.find(',') + 1 : 0));
    if (!file) {
      fail(ErrorCode::bad_argument, "element {} is not base64, which an image in JSON must be", i);
    }
    images.push_back(std::move(*file));
  }
  require(input.binary.empty(), "it has more data than the shape {} takes", describe(input.shape));
  return images;
}

template <class T>
T element_from(double value, DType dtype) {
  using Limits = std::numeric_limits<T>;
  const auto require_fit = [&](bool fits) {
    require(fits, "{} is no {} value", value, datatype_of(dtype));
  };
  if (dtype == DType::f16) {
    require_fit(std::abs(value) < 65520);
    return static_cast<T>(float_to_half(static_cast<float>(value)));
  }
  if constexpr (Limits::is_integer) {
    const double end = dtype == DType::boolean ? 2 : std::ldexp(1.0, Limits::digits);
    require_fit(value == std::trunc(value) && value >= Limits::min() && value < end);
    return static_cast<T>(value);
  } else {
    // The shortest text of the largest float stands for a slightly larger double.
    require_fit(std::abs(value) / (1 + 0x1p-25) <= Limits::max());
    return static_cast<T>(std::clamp<double>(value, Limits::lowest(), Limits::max()));
  }
}

Tensor tensor_of(const Input& input) {
  const auto* type = std::ranges::find(kDatatypes, input.datatype, &Datatype::name);
  require(type != kDatatypes.end(), "the datatype '{:.100}' is not supported", input.datatype);
  if (input.json == nullptr) {
    const std::size_t size = element_count(input.shape) * size_of(type->dtype);
    require(size == input.binary.size(), "{} {} takes {} bytes, but its data has {}", type->name,
            describe(input.shape), size, input.binary.size());
    Tensor tensor(type->dtype, input.shape);
    std::memcpy(tensor.view().data, input.binary.data(), size);
    return tensor;
  }
  Tensor tensor(type->dtype, input.shape);
  const std::span large =
      std::span(input.json->large).first(type->dtype == DType::i64 ? input.json->large.size() : 0);
  for (const auto& [index, value] : large) {
    input.json->numbers[index] = 0;
  }
  with_element_type(type->dtype, [&]<class T>(T) {
    std::ranges::transform(input.json->numbers, static_cast<T*>(tensor.view().data),
                           [&](double value) { return element_from<T>(value, type->dtype); });
  });
  for (const auto& [index, value] : large) {
    static_cast<std::int64_t*>(tensor.view().data)[index] = value;
  }
  return tensor;
}

void read_inputs(Document& document, std::string_view binary, InferRequest& request) {
  const Json& inputs = needed_member(document.envelope, "inputs", Kind::array);
  require(!inputs.empty(), "'inputs' is empty");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto name = needed_member(inputs[i], "name", Kind::string).get<std::string>();
    try {
      const auto data = document.data.find(i);
      Input input =
          read_input(inputs[i], data != document.data.end() ? &data->second : nullptr, binary);
      if (input.datatype == kBytes) {
        require(name == kImageInput && inputs.size() == 1,
                "a BYTES input must be the only one, and be named '{}'", kImageInput);
        request.images = images_of(std::move(input));
      } else {
        require(std::ranges::count(request.tensors, name, &NamedTensor::name) == 0,
                "it is given twice");
        request.tensors.push_back({name, tensor_of(input)});
      }
    } catch (const Error& error) {
      fail(error.code(), "input '{:.100}': {}", name, error.what());
    }
  }
  require(binary.empty(), "the body has {} bytes that belong to no input", binary.size());
}

void read_outputs(const Json& outputs, InferRequest& request) {
  for (const Json& output : outputs) {
    auto name = needed_member(output, "name", Kind::string).get<std::string>();
    require(std::ranges::count(request.outputs, name, &WantedOutput::name) == 0,
            "the output '{:.100}' is asked for twice", name);
    const bool binary =
        flag_member(tensor_parameters(output), "binary_data", request.binary_outputs);
    request.outputs.push_back({std::move(name), binary});
  }
}

}  // namespace

std::size_t memory_to_parse(std::string_view body, std::optional<std::size_t> json_size) {
  // The parser keeps two copies of a token, and a list of doubles; all grow by doubling.
  const std::string_view text = body.substr(0, json_size.value_or(body.size()));
  return body.size() + 3 * text.size() + 2 * sizeof(double) * std::ranges::count(text, ',');
}

InferRequest parse_request(std::string_view body, std::optional<std::size_t> json_size,
                           int most_depth) {
  if (json_size == 0U) {
    return {.images = {std::string(body)}, .binary_outputs = true};
  }
  const std::string_view text = take_front(body, json_size.value_or(body.size()),
                                           "by Inference-Header-Content-Length, the JSON");
  Document document = read_document(text, most_depth);
  InferRequest request;
  read_inputs(document, body, request);

  const Json* envelope = &document.envelope;
  if (const Json* id = member(envelope, "id", Kind::string)) {
    request.id = id->get<std::string>();
  }
  const Json* parameters = member(envelope, "parameters", Kind::object);
  request.binary_outputs = flag_member(parameters, "binary_data_output", false);
  // For both, Triton takes 0 as the model's default. Its highest priority is 1.
  request.options.urgent = count_member(parameters, "priority") == 1U;
  if (const std::size_t timeout = count_member(parameters, "timeout").value_or(0); timeout > 0) {
    request.options.deadline = std::chrono::duration<double, std::micro>(timeout);
  }
  if (const Json* outputs = member(envelope, "outputs", Kind::array)) {
    read_outputs(*outputs, request);
  }
  return request;
}

}  // namespace foveal::serve
