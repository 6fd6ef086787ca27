#include "io/draw/glyph_cache.h"

#include "core/fail.h"
#include "io/draw/bitmap_font.h"

namespace foveal {

GlyphCache& GlyphCache::shared() {
  // Never destroyed, since another thread may still draw at exit.
  static auto* const cache = new GlyphCache();
  return *cache;
}

std::shared_ptr<const Glyph> GlyphCache::find(char32_t character, float cap_height) {
  std::unique_lock lock(mutex_);
  if (!std::exchange(has_looked_for_fonts_, true)) {
    try {
      fonts_.emplace();
    } catch (const Error& error) {
      // The user's warning handler may draw.
      lock.unlock();
      warn(fmt::format("drawing with a plain built-in font that has only Latin letters: {}",
                       error.what()));
      lock.lock();
    }
  }
  const std::pair key(character, cap_height);
  if (const auto found = glyphs_.find(key); found != glyphs_.end()) {
    return found->second;
  }
  // Each size of frame has its own size of text, and a server's clients choose those.
  constexpr std::size_t kMostBytes = std::size_t{8} << 20;
  constexpr std::size_t kBytesOfEntry = 160;
  if (bytes_ > kMostBytes) {
    glyphs_.clear();
    bytes_ = 0;
  }
  const std::shared_ptr<const Glyph> glyph = rasterize(character, cap_height);
  bytes_ += kBytesOfEntry + (glyph ? glyph->coverage.capacity() : 0);
  return glyphs_[key] = glyph;
}

std::shared_ptr<const Glyph> GlyphCache::rasterize(char32_t character, float cap_height) {
  std::optional<Glyph> glyph = fonts_ ? fonts_->glyph(character, cap_height) : std::nullopt;
  if (!glyph) {
    glyph = bitmap_glyph(character, cap_height);
  }
  return glyph ? std::make_shared<const Glyph>(std::move(*glyph)) : nullptr;
}

}  // namespace foveal
