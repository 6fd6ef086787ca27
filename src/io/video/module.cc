#include "io/video/module.h"

#include <dlfcn.h>
#include <algorithm>
#include <filesystem>
#include <string>

#include "core/fail.h"
#include "core/own_files.h"

namespace foveal::video {
namespace {

namespace fs = std::filesystem;

/// Major versions of libavformat. The first is that of FFmpeg 4.
constexpr int kOldest = 58;
constexpr int kBeyondAll = 80;

fs::path module_file(int major) {
  return own_folder() / fmt::format("libfoveal_video_{}.so", major);
}

bool has_module(int major) {
  std::error_code absent;
  return fs::exists(module_file(major), absent);
}

/// A wheel adds a hash to the name.
std::vector<std::string> names_of(std::string_view library, int major) {
  return {fmt::format("lib{}.so.{}", library, major),
          fmt::format("lib{}-*.so.{}*", library, major)};
}

LibrarySpec describe_ffmpeg() {
  LibrarySpec spec{.title = "FFmpeg",
                   .variable = "FOVEAL_FFMPEG",
                   .package = "av.libs",
                   .remedy = "install the system's FFmpeg, 4.4 or later, or `foveal[video]`"};
  for (int major = kBeyondAll; major-- > kOldest;) {
    if (has_module(major)) {
      std::ranges::move(names_of("avformat", major), std::back_inserter(spec.files));
    }
  }
  if (spec.files.empty()) {
    spec.files = {"libavformat.so"};
    spec.remedy = "build Foveal where pkg-config finds FFmpeg 4.4 or later, as `./dev build` does";
  }
  return spec;
}

/// A wheel's libraries have no path to one another, so each loads only after those that it needs.
void load_wheel_beside(const fs::path& avformat) {
  std::error_code absent;
  std::vector<fs::path> left(fs::directory_iterator(avformat.parent_path(), absent), {});
  const auto loads = [](const fs::path& file) {
    return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr;
  };
  while (std::erase_if(left, loads) > 0) {
  }
}

const SharedLibrary& avformat() {
  static const SharedLibrary library = [] {
    const std::vector candidates = library_candidates(ffmpeg_spec());
    if (!candidates.empty() && is_in_wheel(candidates.front())) {
      load_wheel_beside(candidates.front());
    }
    return SharedLibrary(ffmpeg_spec());
  }();
  return library;
}

void* find_function(const char* library, int major, const char* name) {
  // It brings libavcodec and libavutil.
  if (avformat().has(name)) {
    return avformat().function<void>(name);
  }
  LibrarySpec beside{.title = fmt::format("FFmpeg's lib{}", library), .remedy = "install it"};
  for (const std::string& file : names_of(library, major)) {
    beside.files.push_back(fs::absolute(avformat().path()).replace_filename(file));
  }
  return SharedLibrary(beside).function<void>(name);
}

const Module& load_module() {
  const unsigned version = avformat().function<unsigned()>("avformat_version")();
  const int major = static_cast<int>(version >> 16);
  const auto refuse = [&](std::string_view why) {
    fail(ErrorCode::runtime_missing, "{} is of FFmpeg {}, {}; {}", avformat().path(),
         avformat().function<const char*()>("av_version_info")(), why, ffmpeg_spec().remedy);
  };
  if (!has_module(major)) {
    refuse("for which this Foveal has no module");
  }
  const SharedLibrary library({.title = "Foveal's video module",
                               .files = {module_file(major)},
                               .remedy = "install Foveal anew"});
  const Module* loaded = library.function<const Module*()>("foveal_video_module")();
  if (version < loaded->oldest_avformat) {
    refuse("which is too old");
  }
  loaded->bind(find_function);
  return *loaded;
}

}  // namespace

bool is_in_wheel(const fs::path& library) {
  return library.parent_path().extension() == ".libs" &&
         library.filename().native().starts_with("libavformat-");
}

const LibrarySpec& ffmpeg_spec() {
  static const LibrarySpec spec = describe_ffmpeg();
  return spec;
}

const Module& video_module() {
  static const Module& instance = load_module();
  return instance;
}

}  // namespace foveal::video
