#include "io/video/module.h"

#include <filesystem>
#include <string>

#include "core/fail.h"
#include "core/own_files.h"

namespace foveal::video {
namespace {

constexpr const char* kModuleFile = "libfoveal_video.so";

std::string how_to_build() {
  const std::filesystem::path source = own_folder() / "video";
  if (std::error_code absent; !std::filesystem::exists(source, absent)) {
    return "build Foveal where pkg-config finds FFmpeg 5.1 or later, as `./dev build` does";
  }
  return fmt::format(
      "install FFmpeg's development files and run `c++ -std=c++20 -O2 -shared -fPIC '{}'/*.cc -o "
      "'{}' $(pkg-config --cflags --libs libavformat libavcodec libavutil libswscale)`",
      source.string(), (own_folder() / kModuleFile).string());
}

const Module& load_module() {
  const SharedLibrary library(module_spec());
  const Module* loaded = library.function<const Module*()>("foveal_video_module")();
  if (loaded->interface != kInterface) {
    fail(ErrorCode::runtime_missing, "{} was built for another version of Foveal; {}",
         library.path(), module_spec().remedy);
  }
  return *loaded;
}

}  // namespace

const LibrarySpec& module_spec() {
  static const LibrarySpec spec{.title = "Foveal's video module",
                                .variable = "FOVEAL_VIDEO_MODULE",
                                .files = {kModuleFile},
                                .remedy = how_to_build()};
  return spec;
}

const Module& video_module() {
  static const Module& instance = load_module();
  return instance;
}

}  // namespace foveal::video
