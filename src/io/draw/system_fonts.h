#pragma once

#include <memory>
#include <optional>

#include "io/draw/glyph.h"

namespace foveal {

/// The box's scalable fonts, in Fontconfig's order for sans-serif, rasterised by FreeType. Both
/// libraries are loaded on demand. Not thread-safe.
class SystemFonts {
 public:
  /// Throws `runtime_missing` if the box lacks either library or has no such font.
  SystemFonts();
  SystemFonts(const SystemFonts&) = delete;
  SystemFonts& operator=(const SystemFonts&) = delete;
  ~SystemFonts();

  /// From the first font that has the character, or nothing. `cap_height` is the first font's, and
  /// the others have the same em.
  std::optional<Glyph> glyph(char32_t character, float cap_height);

 private:
  class Faces;
  std::unique_ptr<Faces> faces_;
};

}  // namespace foveal
