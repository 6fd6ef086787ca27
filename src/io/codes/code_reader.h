#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/shared_library.h"
#include "foveal/result.h"

namespace foveal {

const LibrarySpec& zxing_spec();

/// Finds and reads barcodes, with zxing-cpp. Any thread may call it.
class CodeReader {
 public:
  /// Takes names of kCodeFormats; with none, those that have a checksum. Without the library it
  /// throws `runtime_missing`.
  explicit CodeReader(std::span<const std::string> formats);

  /// In a grey u8 image.
  [[nodiscard]] std::vector<Code> read(const ImageView& gray) const;

 private:
  std::shared_ptr<void> options_;
};

}  // namespace foveal
