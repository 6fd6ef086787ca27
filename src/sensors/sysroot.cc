#include "sensors/sysroot.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/fail.h"
#include "core/text.h"

namespace foveal::sensors {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

Sysroot::Sysroot(const fs::path& folder) {
  if (folder.empty()) {
    return;
  }
  std::error_code cause;
  folder_ = fs::canonical(folder, cause);
  if (!cause) {
    const fs::directory_iterator listing(folder_, cause);
  }
  if (cause) {
    throw Error(ErrorCode::bad_file,
                fmt::format("{}: cannot read the sysroot: {}", folder.string(), cause.message()),
                cause.value());
  }
}

std::string Sysroot::resolve(const std::string& path) const {
  std::error_code absent;
  if (is_live() || path.empty()) {
    return fs::canonical(path, absent);
  }
  constexpr int kMostLinks = 40;
  int links = 0;
  fs::path reached;
  for (Strings ahead = split(path, "/"); !ahead.empty();) {
    const std::string part = ahead.front();
    ahead.erase(ahead.begin());
    if (part == "." || part == "..") {
      reached = part == "." ? reached : reached.parent_path();
      continue;
    }
    const fs::file_status status = fs::symlink_status(folder_ / reached / part, absent);
    if (!fs::exists(status) || (fs::is_symlink(status) && ++links > kMostLinks)) {
      return {};
    }
    if (!fs::is_symlink(status)) {
      reached /= part;
      continue;
    }
    const fs::path target = fs::read_symlink(folder_ / reached / part, absent);
    const Strings parts = split(target.native(), "/");
    ahead.insert(ahead.begin(), parts.begin(), parts.end());
    if (target.is_absolute()) {
      reached.clear();
    }
  }
  return "/" + reached.native();
}

fs::path Sysroot::locate(const std::string& path) const {
  const fs::path real = resolve(path);
  return real.empty() || is_live() ? real : folder_ / real.relative_path();
}

std::string Sysroot::link_name(const std::string& path) const {
  const fs::path folder = locate(folder_of(path));
  std::error_code absent;
  return folder.empty() ? "" : fs::read_symlink(folder / file_name(path), absent).filename();
}

Strings Sysroot::glob(const std::string& pattern) const {
  Strings parts = split(pattern, "/");
  Strings found{pattern.starts_with('/') ? "" : "."};
  if (pattern.starts_with('$')) {
    found = split(variable(parts.front().substr(1)), ":");
    parts.erase(parts.begin());
  }
  for (const std::string& part : parts) {
    Strings deeper;
    for (const std::string& folder : found) {
      if (part.find('*') == std::string::npos) {
        deeper.push_back(fmt::format("{}/{}", folder, part));
        continue;
      }
      std::error_code unreadable;
      for (fs::directory_iterator entry(locate(folder + "/"), unreadable), end; entry != end;
           entry.increment(unreadable)) {
        if (fnmatch(part.c_str(), entry->path().filename().c_str(), 0) == 0) {
          deeper.push_back(fmt::format("{}/{}", folder, entry->path().filename().native()));
        }
      }
    }
    found = std::move(deeper);
  }
  std::erase_if(found, [&](const std::string& path) { return !exists(path); });
  std::ranges::sort(found, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return found;
}

std::string Sysroot::read(const std::string& path) const {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  const fs::path real = locate(path);
  // Opening a pipe or a device could block.
  if (std::error_code absent; !fs::is_regular_file(real, absent)) {
    return {};
  }
  std::string bytes;
  std::array<char, 4096> block{};
  for (std::ifstream file(real, std::ios::binary); file && bytes.size() < kMostBytes;) {
    bytes.append(block.data(), file.read(block.data(), block.size()).gcount());
  }
  return bytes;
}

std::string Sysroot::value(const std::string& path) const {
  const std::string text = read(path);
  return std::string(trim(std::string_view(text).substr(0, text.find('\0'))));
}

std::string Sysroot::variable(const std::string& name) const {
  if (is_live()) {
    const char* text = std::getenv(name.c_str());
    return text != nullptr ? text : "";
  }
  for (const std::string& entry : split(read("/proc/self/environ"), "\0"sv)) {
    if (entry.starts_with(name + "=")) {
      return entry.substr(name.size() + 1);
    }
  }
  return {};
}

Strings split(std::string_view text, std::string_view separators) {
  Strings parts;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of(separators), text.size());
    if (length > 0) {
      parts.emplace_back(text.substr(0, length));
    }
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return parts;
}

std::string field(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, "\n")) {
    const std::size_t mark = line.find_first_of(":=");
    if (mark != std::string_view::npos && trim(line.substr(0, mark)) == key) {
      return join(split(trim(line.substr(mark + 1)), "\""), "");
    }
  }
  return {};
}

bool matches(const std::string& pattern, const std::string& text) {
  return fnmatch(pattern.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
}

bool contains(const Strings& list, std::string_view item) {
  return std::ranges::find(list, item) != list.end();
}

void add_once(Strings& list, const std::string& item) {
  if (!item.empty() && !contains(list, item)) {
    list.push_back(item);
  }
}

std::string join(const Strings& list, std::string_view separator) {
  std::string text;
  for (const std::string& item : list) {
    text.append(text.empty() || item.empty() ? "" : separator).append(item);
  }
  return text;
}

std::string file_name(const std::string& path) { return fs::path(path).filename(); }

std::string folder_of(const std::string& path) { return fs::path(path).parent_path(); }

}  // namespace foveal::sensors
