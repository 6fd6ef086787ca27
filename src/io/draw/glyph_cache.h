#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "io/draw/glyph.h"
#include "io/draw/system_fonts.h"

namespace foveal {

/// Glyphs from the system's fonts, or else from the bitmap font. Thread-safe.
class GlyphCache {
 public:
  /// The process's own.
  static GlyphCache& shared();

  /// Null if no font has the character. The first call looks for the system's fonts, and warns if
  /// there are none.
  std::shared_ptr<const Glyph> find(char32_t character, float cap_height);

 private:
  std::shared_ptr<const Glyph> rasterize(char32_t character, float cap_height);

  std::mutex mutex_;
  bool has_looked_for_fonts_ = false;
  std::optional<SystemFonts> fonts_;
  std::map<std::pair<char32_t, float>, std::shared_ptr<const Glyph>> glyphs_;
  std::size_t bytes_ = 0;
};

}  // namespace foveal
