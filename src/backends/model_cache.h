#pragma once

// Runtimes name what they have compiled by a model's file or its tensors, or not at all, and trust
// whatever they find. A retrained model would so run with its old weights.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace foveal {

/// The same for all files that are absent.
std::filesystem::file_time_type written_at(const std::filesystem::path& file);

/// A folder for what one compiler makes of one model's content, with one set of options.
class ModelCache {
 public:
  struct Key {
    std::filesystem::path model;
    std::string_view compiler;
    /// All else that the result depends on.
    std::string variant;
  };

  /// Below the folder that this key of run.options names. Throws `bad_recipe` if it cannot be
  /// written.
  static ModelCache below(const std::filesystem::path& root, std::string_view option,
                          const Key& key);
  /// Below `cache_folder()`. If that cannot be written, there is a warning and no cache.
  static std::optional<ModelCache> by_default(const Key& key);

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Calls `work`, in which the runtime reads or fills the folder. No other thread or process is in
  /// there meanwhile, and it holds only files that an earlier call has seen finished. If `work`
  /// fails on those with an Error that has the words `unreadable`, it is called again with none.
  void use(const std::function<void()>& work, std::string_view unreadable) const;

 private:
  ModelCache(const std::filesystem::path& root, const Key& key);

  /// Makes the folder. Returns why it cannot be written, or nothing.
  [[nodiscard]] std::string prepare() const;
  /// Calls `work`, and notes the files that it leaves as finished.
  void fill(const std::function<void()>& work) const;

  std::filesystem::path model_;
  std::filesystem::file_time_type written_;
  std::filesystem::path folder_;
};

}  // namespace foveal
