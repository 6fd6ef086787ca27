// The fuzzer is built without the image kernels. Only a JPEG's excerpt needs them, and no target
// asks for one.

#include <cstdlib>
#include "ops/cpu/jpeg_colors.h"
#include "ops/excerpt.h"

namespace foveal::ops {

Excerpt excerpt_for(const PreprocessOptions& /*options*/, Size /*picture*/) { std::abort(); }

std::unique_ptr<JpegColors> make_jpeg_colors(JpegPlanes& /*planes*/,
                                             std::span<const int> /*columns*/) {
  std::abort();
}

}  // namespace foveal::ops
