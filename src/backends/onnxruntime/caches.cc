#include "backends/onnxruntime/caches.h"

#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/text.h"

namespace foveal::onnxruntime {
namespace {

namespace fs = std::filesystem;

/// Those of OpenVINO, MIGraphX and TensorRT for RTX, which have a cache only where one is stated.
constexpr std::array kCacheFolderOptions{"cache_dir", "migraphx_model_cache_dir",
                                         "nv_runtime_cache_path"};

/// CANN's provider saves what it compiles in the working folder, under a hash of the model's path,
/// and always prefers such a file to the model. No option names another folder.
void keep_cann_from_caching(ProviderOptions& options) {
  constexpr std::string_view kDanger = "which a retrained model would get in place of its weights";
  const std::string saves = lowercase(options.emplace("dump_om_model", "0").first->second);
  if (saves != "0" && saves != "false") {
    fail(ErrorCode::bad_recipe,
         "run.options.dump_om_model would save a file {}; to compile once, use `foveal convert`",
         kDanger);
  }
  std::error_code unreadable;
  for (const fs::path& file : fs::directory_iterator(".", unreadable)) {
    if (file.extension() == ".om" && file.stem().native().starts_with("CANNExecutionProvider_")) {
      fail(ErrorCode::bad_recipe,
           "the provider cann has left {} in the working folder, {}; delete it",
           file.filename().string(), kDanger);
    }
  }
}

}  // namespace

void ProviderCaches::apply(std::string_view word, ProviderOptions& options) {
  if (word == "tensorrt") {
    if (!tensorrt) {
      tensorrt.emplace(key("tensorrt"), run_, options);
    }
    options = tensorrt->options();
  } else if (word == "qnn") {
    qnn = QnnContext::of(key("qnn"), run_, options);
  } else if (word == "cann") {
    keep_cann_from_caching(options);
  } else if (word == "openvino" && options.contains("load_config")) {
    move_openvino_cache(options.at("load_config"));
  }
  for (const char* option : kCacheFolderOptions) {
    if (const auto root = options.find(option); root != options.end() && !root->second.empty()) {
      root->second = folder_below(root->second, option, word);
    }
  }
}

/// The tools load a model with other names and outputs than its file has.
ModelCache::Key ProviderCaches::key(std::string_view compiler) const {
  return {model_, compiler,
          fmt::format("{} {} {} {} {}", runtime().version, static_cast<int>(run_.optimization),
                      run_.record_placement, run_.extra_outputs, run_.options)};
}

std::string ProviderCaches::folder_below(const std::string& root, std::string_view option,
                                         std::string_view word) const {
  return ModelCache::below(root, option, key(word)).folder();
}

void ProviderCaches::move_openvino_cache(std::string& load_config) const {
  auto devices = nlohmann::json::parse(load_config, nullptr, /*allow_exceptions=*/false);
  // The provider reports any other.
  if (!devices.is_object()) {
    return;
  }
  for (nlohmann::json& device : devices) {
    const auto stated = device.find("CACHE_DIR");
    const std::string root = stated != device.end() && stated->is_string() ? *stated : "";
    if (!root.empty()) {
      *stated = folder_below(root, "load_config", "openvino");
      load_config = devices.dump();
    }
  }
}

}  // namespace foveal::onnxruntime
