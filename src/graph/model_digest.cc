#include "graph/model_digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <vector>

#include "core/fail.h"
#include "graph/model_format.h"
#include "graph/onnx_document.h"
#include "graph/openvino_ir.h"
#include "io/files.h"

namespace foveal {

std::string model_digest(const std::filesystem::path& model) {
  switch (detect_model_format(model)) {
    case ModelFormat::onnx: return content_digest(onnx_files(model));
    case ModelFormat::openvino: return content_digest(ir_files(model));
    default: return content_digest({&model, 1});
  }
}

std::string content_digest(std::span<const std::filesystem::path> files, std::string_view text) {
  XXH3_state_t state;
  XXH3_128bits_reset(&state);
  std::vector<std::uint8_t> piece(std::size_t{1} << 18);
  for (const std::filesystem::path& path : files) {
    InputFile file(path, ErrorCode::bad_model);
    while (const std::size_t size = file.read(piece)) {
      XXH3_128bits_update(&state, piece.data(), size);
    }
  }
  XXH3_128bits_update(&state, text.data(), text.size());
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace foveal
