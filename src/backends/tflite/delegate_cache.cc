#include "backends/tflite/delegate_cache.h"

#include <fmt/ranges.h>

#include "graph/model_digest.h"

namespace foveal::tflite {

std::optional<ModelCache> move_delegate_cache(const KnownDelegate& known,
                                              const std::filesystem::path& library,
                                              const std::filesystem::path& model,
                                              std::map<std::string, std::string>& options) {
  constexpr const char* kPath = "cache_file_path";
  constexpr const char* kSwitch = "allowed_cache_mode";
  const auto stated = [&](const char* key) { return options.contains(key) ? options.at(key) : ""; };
  const std::string path = stated(kPath);
  const bool has_file =
      known.cache == DelegateCache::file && (stated(kSwitch) == "true" || stated(kSwitch) == "1");
  if (!has_file && (known.cache != DelegateCache::folder || path.empty())) {
    return std::nullopt;
  }
  options.erase(kPath);
  const ModelCache::Key key{model, known.name,
                            content_digest({&library, 1}, fmt::to_string(options))};
  std::optional cache = path.empty() ? ModelCache::by_default(key)
                                     : ModelCache::below(has_file ? path + ".d" : path, kPath, key);
  if (cache) {
    options[kPath] = has_file ? cache->folder() / "model.nb" : cache->folder();
  } else {
    options.erase(kSwitch);
  }
  return cache;
}

}  // namespace foveal::tflite
