#pragma once

#include <cstddef>
#include <filesystem>
#include <string_view>

#include "io/bytes.h"
#include "io/codecs/contents.h"

namespace foveal {

/// A format of image files.
struct FileType {
  std::string_view name;
  /// Null for a format that is known only so that it can be refused by name.
  Decoded (*decode)(Bytes file, double max_megapixels) = nullptr;
  Contents (*measure)(Lookahead& input) = nullptr;
  /// In place of `decode`, for a file with several images.
  NextImage (*open)(Bytes file, double max_megapixels) = nullptr;
};

/// How many of a file's first bytes `identify` looks at.
inline constexpr std::size_t kSignatureSize = 32;

/// The format of a file that starts with `head`, or null if it is no image.
const FileType* identify(Bytes head);

/// Whether the extension is that of a format which `identify` knows.
bool has_image_extension(const std::filesystem::path& path);

}  // namespace foveal
