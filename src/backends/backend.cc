#include "backends/backend.h"

#include <algorithm>
#include <array>
#include <iterator>

#include "core/fail.h"
#include "core/text.h"
#include "graph/tflite.h"
#include "io/files.h"
#include "io/memory_file.h"

namespace foveal {

// The build defines FOVEAL_BACKENDS as BACKEND(folder) for each backend that it has.
#define BACKEND(folder)     \
  namespace folder {        \
  const Backend& backend(); \
  }
FOVEAL_BACKENDS
#undef BACKEND

std::vector<const Backend*> all_backends() {
#define BACKEND(folder) &folder::backend(),
  return {FOVEAL_BACKENDS};
#undef BACKEND
}

namespace {

const Backend& named_backend(const std::string& wanted) {
  std::vector<std::string_view> names;
  for (const Backend* backend : all_backends()) {
    if (backend->name == lowercase(wanted)) {
      return *backend;
    }
    names.push_back(backend->name);
  }
  fail(ErrorCode::runtime_missing, "this build has no backend '{}'; use {}", wanted,
       alternatives(names));
}

const Backend& choose_backend(const std::filesystem::path& path, ModelFormat format,
                              const RunOptions& options) {
  if (!options.backend.empty()) {
    const Backend& backend = named_backend(options.backend);
    if (!backend.reads(format)) {
      std::vector<std::string_view> formats;
      std::ranges::transform(backend.formats, std::back_inserter(formats),
                             [](ModelFormat each) { return name(each); });
      fail(ErrorCode::bad_recipe, "the backend {} runs {} models, but the format of {} is {}",
           backend.name, alternatives(formats), path.string(), name(format));
    }
    return backend;
  }
  for (const Backend* backend : all_backends()) {
    if (backend->reads(format) && (backend->suits == nullptr || backend->suits(path, options))) {
      return *backend;
    }
  }
  fail(ErrorCode::runtime_missing, "{}: this build has no backend for {} models", path.string(),
       name(format));
}

std::unique_ptr<Model> load_instrumented_tflite(const Backend& backend,
                                                const std::filesystem::path& path,
                                                const RunOptions& options) {
  const MemoryFile copy;
  write_file(copy.path(), instrument_tflite(path, options.extra_outputs));
  try {
    return backend.load(copy.path(), options);
  } catch (const Error& error) {
    std::string message = error.what();
    if (message.starts_with(copy.path())) {
      message.replace(0, copy.path().size(), path.string());
    }
    throw Error(error.code(), message);
  }
}

}  // namespace

std::string_view name(Precision precision) {
  return std::to_array({"f32", "bf16", "f16"})[static_cast<std::size_t>(precision)];
}

std::unique_ptr<Model> load_model(const std::filesystem::path& path, const RunOptions& options) {
  const ModelFormat format = detect_model_format(path);
  const Backend& backend = choose_backend(path, format, options);
  if (options.precision != Precision::f32 && !backend.narrows) {
    fail(ErrorCode::bad_recipe,
         "the backend {} cannot take run.precision = \"{}\"; the backend openvino can, and a "
         "provider or a delegate may have an option for it",
         backend.name, name(options.precision));
  }
  if (options.extra_outputs.empty() || format == ModelFormat::onnx) {
    return backend.load(path, options);
  }
  require(format == ModelFormat::tflite, "the backend {} cannot expose a model's layers",
          backend.name);
  return load_instrumented_tflite(backend, path, options);
}

}  // namespace foveal
