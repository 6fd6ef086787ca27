#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::sensors {

using Strings = std::vector<std::string>;

/// The files and variables of this box, or of a tree that stands for another. Paths go in and come
/// out as that box sees them. What is absent or cannot be read is empty.
class Sysroot {
 public:
  /// An empty `folder` is this box.
  explicit Sysroot(const std::filesystem::path& folder);

  [[nodiscard]] bool is_live() const { return folder_.empty(); }

  /// Follows links, which never lead out of the tree.
  [[nodiscard]] std::string resolve(const std::string& path) const;
  /// Where this process can open it.
  [[nodiscard]] std::filesystem::path locate(const std::string& path) const;
  [[nodiscard]] bool exists(const std::string& path) const { return !resolve(path).empty(); }
  /// The last part of a link's target, which need not exist.
  [[nodiscard]] std::string link_name(const std::string& path) const;
  /// The paths that exist, in natural order. A part is a pattern if it holds `*`, and the first
  /// may be a `$VARIABLE`.
  [[nodiscard]] Strings glob(const std::string& pattern) const;

  /// A regular file's bytes.
  [[nodiscard]] std::string read(const std::string& path) const;
  /// A file that holds one value, without the spaces or the NUL around it.
  [[nodiscard]] std::string value(const std::string& path) const;

  /// A tree's variables are those of its proc/self/environ.
  [[nodiscard]] std::string variable(const std::string& name) const;

 private:
  std::filesystem::path folder_;
};

/// The parts between any of the separators, without the empty ones.
Strings split(std::string_view text, std::string_view separators);

/// What follows `key` on the first line of the form "key: value" or "key=value", without quotes.
std::string field(std::string_view text, std::string_view key);

/// As the shell matches, whatever the case.
bool matches(const std::string& pattern, const std::string& text);

bool contains(const Strings& list, std::string_view item);
/// Appends `item` unless it is empty or there already.
void add_once(Strings& list, const std::string& item);
std::string join(const Strings& list, std::string_view separator = ", ");

std::string file_name(const std::string& path);
std::string folder_of(const std::string& path);

}  // namespace foveal::sensors
