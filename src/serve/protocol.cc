#include "serve/protocol.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/fail.h"
#include "core/half.h"
#include "core/text.h"
#include "foveal/version.h"
#include "io/json.h"
#include "serve/datatypes.h"
#include "serve/outputs.h"

namespace foveal::serve {
namespace {

Json tensor_json(std::string_view name, std::string_view datatype, const Shape& shape) {
  return {{"name", name}, {"datatype", datatype}, {"shape", shape}};
}

void add_quantization(const std::optional<Quantization>& quantization, Json& tensor) {
  if (quantization) {
    tensor["parameters"]["scale"] = quantization->scale;
    tensor["parameters"]["zero_point"] = quantization->zero_point;
  }
}

Json tensor_metadata(const TensorInfo& info) {
  Json tensor = tensor_json(info.name, datatype_of(info.dtype), info.shape);
  add_quantization(info.quantization, tensor);
  return tensor;
}

template <class T>
void append_element(T value, DType dtype, std::string& text) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(value)) {
      text += "null";
      return;
    }
  } else if (dtype == DType::f16) {
    return append_element(half_to_float(value), DType::f32, text);
  } else if (dtype == DType::boolean) {
    text += value != 0 ? "true" : "false";
    return;
  }
  fmt::format_to(std::back_inserter(text), "{}", value);
}

/// A flat JSON array. It is written directly, since it may have millions of numbers.
void append_json_data(const Output& output, std::string& text) {
  if (const auto* strings = std::get_if<Strings>(&output.value)) {
    text += json_text(strings->items);
    return;
  }
  const TensorView& view = std::get<Tensor>(output.value).view();
  text += '[';
  with_element_type(view.dtype, [&]<class T>(T) {
    const char* separator = "";
    for (const T value : std::span(static_cast<const T*>(view.data), view.element_count())) {
      text += std::exchange(separator, ",");
      append_element(value, view.dtype, text);
    }
  });
  text += ']';
}

void append_binary_data(const Output& output, std::string& bytes) {
  if (const auto* tensor = std::get_if<Tensor>(&output.value)) {
    bytes.append(static_cast<const char*>(tensor->view().data), tensor->bytes().size());
    return;
  }
  for (const std::string& item : std::get<Strings>(output.value).items) {
    const auto length = static_cast<std::uint32_t>(item.size());
    bytes.append(reinterpret_cast<const char*>(&length), sizeof length) += item;
  }
}

/// An object's text, left open for one more member with this key.
std::string opened(const Json& object, std::string_view key) {
  std::string text = json_text(object);
  text.pop_back();
  return fmt::format("{},\"{}\":", text, key);
}

/// Adds its entry to `text`, and its elements there or to `binary`.
void append_output(const Output& output, const WantedOutput& wanted, std::string& text,
                   std::string& binary) {
  const auto* tensor = std::get_if<Tensor>(&output.value);
  Json entry = tensor != nullptr
                   ? tensor_json(wanted.name, datatype_of(tensor->dtype()), tensor->shape())
                   : tensor_json(wanted.name, kBytes, std::get<Strings>(output.value).shape);
  add_quantization(output.quantization, entry);
  if (wanted.binary) {
    const std::size_t before = binary.size();
    append_binary_data(output, binary);
    entry["parameters"]["binary_data_size"] = binary.size() - before;
    text += json_text(entry);
  } else {
    text += opened(entry, "data");
    append_json_data(output, text);
    text += '}';
  }
}

/// A reply is copied as it grows, and again as it is sent.
constexpr std::size_t kReplyCopies = 2;

/// The most that a tensor's elements take in a reply. Strings are few and short.
std::size_t most_bytes(const Output& output, const WantedOutput& wanted) {
  const auto* tensor = std::get_if<Tensor>(&output.value);
  const std::size_t bytes = tensor != nullptr ? tensor->bytes().size() : 0;
  // As in "255," or "-1.1754944e-38,".
  constexpr std::size_t kTextForEachByte = 4;
  return wanted.binary ? bytes : kTextForEachByte * bytes;
}

std::vector<OutputKind> model_outputs(const Result& result) {
  std::vector<OutputKind> kinds;
  kinds.reserve(result.outputs.size());
  for (const NamedTensor& output : result.outputs) {
    kinds.push_back({.name = output.name, .make = [&output](std::span<const Answer>) {
                       return Output{output.tensor, output.tensor.view().quantization};
                     }});
  }
  return kinds;
}

}  // namespace

Reply server_metadata() {
  const Json body{{"name", "foveal"},
                  {"version", version()},
                  {"extensions", Json::array({"binary_tensor_data", "schedule_policy"})}};
  return {.body = json_text(body) + '\n'};
}

Reply model_metadata(const std::string& name, const Description& description) {
  const auto kind_metadata = [](const OutputKind& kind) {
    return tensor_json(kind.name, kind.datatype, kind.shape);
  };
  const Json body{{"name", name},
                  {"versions", Json::array({kModelVersion})},
                  {"platform", description.backend},
                  {"inputs", as_array(description.inputs, tensor_metadata)},
                  {"outputs", as_array(description.outputs, tensor_metadata)},
                  {"pipeline",
                   {{"inputs", Json::array({tensor_json(kImageInput, kBytes, {-1})})},
                    {"outputs", as_array(pipeline_outputs(description), kind_metadata)}}}};
  return {.body = json_text(body) + '\n'};
}

Reply infer_reply(const std::string& name, const Description& description,
                  const InferRequest& request, std::span<const Answer> answers) {
  const auto good = std::ranges::find_if(
      answers, [](const Answer& answer) { return std::holds_alternative<Result>(answer.outcome); });
  if (good == answers.end()) {
    return error_reply(answers.front());
  }
  const auto& result = std::get<Result>(good->outcome);
  const std::vector kinds =
      request.tensors.empty() ? pipeline_outputs(description) : model_outputs(result);
  std::vector<WantedOutput> wanted = request.outputs;
  std::vector<std::string_view> names;
  for (const OutputKind& kind : kinds) {
    names.push_back(kind.name);
    if (request.outputs.empty()) {
      wanted.push_back({kind.name, request.binary_outputs});
    }
  }

  Json head{{"model_name", name}, {"model_version", kModelVersion}};
  if (request.id) {
    head["id"] = *request.id;
  }
  if (answers.size() == 1) {
    head["parameters"] = {
        {"backend", result.backend}, {"device", result.device}, {"fallback", result.fallback}};
  }
  Reply reply{.body = opened(head, "outputs") + '[', .lease = std::make_shared<MemoryLease>(0)};
  std::string binary;
  for (const WantedOutput& output : wanted) {
    const auto kind = std::ranges::find(kinds, output.name, &OutputKind::name);
    require(kind != kinds.end(), "there is no output '{:.100}'; choose from {}", output.name,
            alternatives(names));
    reply.body += &output == wanted.data() ? "" : ",";
    const Output made = kind->make(answers);
    reply.lease->resize(kReplyCopies *
                        (reply.body.size() + binary.size() + most_bytes(made, output)));
    append_output(made, output, reply.body, binary);
  }
  reply.lease->resize(kReplyCopies * (reply.body.size() + binary.size()));
  reply.body += "]}";
  if (std::ranges::any_of(wanted, &WantedOutput::binary)) {
    reply.type = "application/octet-stream";
    reply.headers.emplace_back(kJsonSizeHeader, std::to_string(reply.body.size()));
    reply.body += binary;
  }
  return reply;
}

}  // namespace foveal::serve
