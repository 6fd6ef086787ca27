// The index is a stored format: add fields as needed, and raise kVersion only if an older release
// would misread a file.

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <utility>

#include "bringup/dump/dump.h"
#include "bringup/dump/runtime_files.h"
#include "core/errors.h"
#include "core/fail.h"
#include "foveal/columns.h"
#include "io/files.h"
#include "io/npy.h"
#include "results/field.h"
#include "results/json.h"

namespace foveal::dump {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFormat = "foveal-dump";
constexpr int kVersion = 1;

Json describe_tensor(const TensorFile& tensor) {
  Json json{{"kind", name(tensor.kind)}, {"name", tensor.name}, {"type", tensor.type},
            {"node", tensor.node},       {"file", tensor.file}, {"dtype", name(tensor.dtype)},
            {"shape", tensor.shape},     {"min", tensor.min},   {"max", tensor.max},
            {"mean", tensor.mean},       {"nan", tensor.nan},   {"inf", tensor.inf}};
  if (tensor.quantization) {
    json["scale"] = tensor.quantization->scale;
    json["zero_point"] = tensor.quantization->zero_point;
  }
  return json;
}

Json describe_image(const ImageFiles& image) {
  Json json{{"source", image.source}, {"tensors", as_array(image.tensors, describe_tensor)}};
  if (!image.runtime_files.empty()) {
    json["runtime_files"] = image.runtime_files;
  }
  if (image.error) {
    json["error"] = json_of(*image.error);
  } else if (image.result) {
    json["result"] = exact_json_of(*image.result);
    json["result"]["mask"] = or_null(image.mask_file);
  } else {
    json["failure"] = image.failure;
  }
  return json;
}

template <class Enum>
Enum named(const Json& text, Enum last) {
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (text == name(static_cast<Enum>(i))) {
      return static_cast<Enum>(i);
    }
  }
  fail(ErrorCode::bad_file, "it has the unknown word {}", json_text(text));
}

/// Replacing a dump removes its files, so they must be what a dump has: FOLDER/NAME.npy.
std::string own_file(const Json& text) {
  const fs::path file = text.get<std::string>();
  if (file.is_absolute() || std::distance(file.begin(), file.end()) != 2 ||
      file.begin()->native().starts_with('.') || file.extension() != ".npy") {
    fail(ErrorCode::bad_file, "it lists {}, which is no file of a dump", json_text(text));
  }
  return file;
}

/// The same for FOLDER/ascend/NAME.
std::string own_runtime_file(const Json& text) {
  const fs::path file = text.get<std::string>();
  if (file.is_absolute() || std::distance(file.begin(), file.end()) != 3 ||
      file.native().starts_with('.') || file.parent_path().filename() != kRuntimeFolder ||
      !file.has_filename() || file.filename().native().starts_with('.')) {
    fail(ErrorCode::bad_file, "it lists {}, which is no file of a dump", json_text(text));
  }
  return file;
}

TensorFile parse_tensor(const Json& json) {
  const auto figure = [&](const char* key) {
    return json.at(key).is_null() ? NAN : json.at(key).get<double>();
  };
  TensorFile tensor{.kind = named(json.at("kind"), Kind::output),
                    .name = json.at("name"),
                    .type = json.at("type"),
                    .node = json.at("node"),
                    .file = own_file(json.at("file")),
                    .dtype = named(json.at("dtype"), DType::boolean),
                    .shape = json.at("shape").get<Shape>(),
                    .min = figure("min"),
                    .max = figure("max"),
                    .mean = figure("mean"),
                    .nan = json.at("nan"),
                    .inf = json.at("inf")};
  if (json.contains("scale")) {
    tensor.quantization = Quantization{json.at("scale"), json.at("zero_point")};
  }
  return tensor;
}

ImageFiles parse_image(const Json& json) {
  ImageFiles image{.source = json.at("source"), .failure = json.value("failure", "")};
  for (const Json& tensor : json.at("tensors")) {
    image.tensors.push_back(parse_tensor(tensor));
  }
  for (const Json& file : json.value("runtime_files", Json::array())) {
    image.runtime_files.push_back(own_runtime_file(file));
  }
  if (json.contains("error")) {
    image.error = Error(ErrorCode::bad_image, json.at("error").at("message").get<std::string>());
  }
  if (json.contains("result")) {
    const Json& mask = json.at("result").at("mask");
    image.result = result_from(json.at("result"));
    image.mask_file = mask.is_null() ? "" : own_file(mask);
  }
  return image;
}

Report parse_index(const Json& json) {
  if (!json.is_object() || json.value("format", "") != kFormat) {
    fail(ErrorCode::bad_file, "it is not the index of a dump");
  }
  if (const int version = json.at("version"); version > kVersion) {
    fail(ErrorCode::bad_file, "it has version {}, and this release reads up to {}; update Foveal",
         version, kVersion);
  }
  Report report{
      .about = {json.at("model"), json.at("backend"), json.at("device"), json.at("precision"),
                json.at("reduce"), json.at("threshold"), json.at("ranks_outputs"),
                json.value("baked", false), json.value("labels", std::vector<std::string>())},
      .estimated_bytes = json.at("estimated_bytes"),
      .bytes = json.at("bytes")};
  for (const Json& image : json.at("images")) {
    report.images.push_back(parse_image(image));
  }
  return report;
}

class StoredDump final : public Source {
 public:
  explicit StoredDump(Report index) : index_(std::move(index)) {
    about = index_.about;
    std::set<std::string_view> known;
    for (const ImageFiles& image : index_.images) {
      images.push_back(image.source);
      for (const TensorFile& tensor : image.tensors) {
        if (tensor.kind != Kind::input && known.insert(tensor.name).second) {
          layers.push_back({.name = tensor.name,
                            .type = tensor.type,
                            .node = tensor.node,
                            .is_output = tensor.kind == Kind::output});
        }
      }
    }
  }

  Capture capture(std::size_t image) override {
    const ImageFiles& files = index_.images[image];
    if (files.error) {
      throw Error(*files.error);
    }
    Capture capture{.result = files.result, .failure = files.failure};
    for (const TensorFile& tensor : files.tensors) {
      if (tensor.kind == Kind::input) {
        capture.input = NamedTensor{tensor.name, read(tensor)};
      } else if (tensor.kind == Kind::output) {
        capture.outputs.push_back({tensor.name, read(tensor)});
      }
    }
    if (capture.input.tensor.bytes().empty()) {
      fail(ErrorCode::bad_file, "{} lacks the input of {}", index_.folder.string(), files.source);
    }
    if (capture.result) {
      complete(*capture.result, files, capture.outputs);
    }
    return capture;
  }

  /// They take no memory until they are read.
  void measure(std::span<Layer> /*chosen*/, const Tensor& /*input*/) override {}
  void expose(std::span<const Layer> group) override { group_ = group; }

  LayerReader read_layers(std::size_t image, const Tensor& /*input*/) override {
    return {[this, &files = index_.images[image]](std::size_t index) {
      const std::string& layer = group_[index].name;
      const auto found = std::ranges::find(files.tensors, layer, &TensorFile::name);
      if (found == files.tensors.end()) {
        fail(ErrorCode::bad_file, "{} lacks '{}' of {}", index_.folder.string(), layer,
             files.source);
      }
      return read(*found);
    }};
  }

 private:
  [[nodiscard]] Tensor read(const TensorFile& entry) const {
    Tensor stored = read_npy(index_.folder / entry.file);
    if (!entry.quantization || stored.dtype() != entry.dtype) {
      return stored;
    }
    TensorView quantized = stored;
    quantized.quantization = entry.quantization;
    return Tensor::copy_of(quantized);
  }

  void complete(Result& result, const ImageFiles& files,
                std::span<const NamedTensor> outputs) const {
    result.backend = about.backend;
    result.device = about.device;
    const std::vector<NamedTensor> decoded = std::exchange(result.outputs, {});
    for (const NamedTensor& output : outputs) {
      if (std::ranges::count(decoded, output.name, &NamedTensor::name) > 0) {
        result.outputs.push_back(output);
      }
    }
    if (files.mask_file.empty()) {
      return;
    }
    const fs::path path = index_.folder / files.mask_file;
    const Column mask{.kind = Column::Kind::image, .name = "mask", .numbers = read_npy(path)};
    if (const std::optional error = error_of([&] { field_named("mask").restore(mask, result); })) {
      fail(ErrorCode::bad_file, "{}: {}", path.string(), error->what());
    }
  }

  Report index_;
  std::span<const Layer> group_;
};

}  // namespace

std::string_view name(Kind kind) {
  return std::to_array({"input", "layer", "output"})[static_cast<int>(kind)];
}

std::string to_json(const Report& report) {
  const About& about = report.about;
  return json_text({{"format", kFormat},
                    {"version", kVersion},
                    {"model", about.model},
                    {"backend", about.backend},
                    {"device", about.device},
                    {"precision", about.precision},
                    {"reduce", about.reduce},
                    {"threshold", about.threshold},
                    {"ranks_outputs", about.ranks_outputs},
                    {"baked", about.is_baked},
                    {"labels", about.labels},
                    {"estimated_bytes", std::llround(report.estimated_bytes)},
                    {"bytes", std::llround(report.bytes)},
                    {"images", as_array(report.images, describe_image)}});
}

std::string to_json(std::span<const Layer> layers) {
  const auto entry = [](const Layer& layer) {
    return Json{{"name", layer.name}, {"type", layer.type}, {"node", layer.node}};
  };
  return json_text({{"layers", as_array(layers, entry)}});
}

Report read_index(const fs::path& path) {
  const fs::path file = fs::is_directory(path) ? path / kIndexName : path;
  const std::string text = read_text(file, ErrorCode::bad_file);
  try {
    Report report = parse_index(Json::parse(text));
    report.folder = file.parent_path();
    return report;
  } catch (const Json::exception& error) {
    fail(ErrorCode::bad_file, "{}: it is damaged, or is not the index of a dump: {}", file.string(),
         error.what());
  } catch (const Error& error) {
    fail(ErrorCode::bad_file, "{}: {}", file.string(), error.what());
  }
}

std::unique_ptr<Source> open_dump(const fs::path& path) {
  return std::make_unique<StoredDump>(read_index(path));
}

}  // namespace foveal::dump
