#include "io/draw/system_fonts.h"

#include <fontconfig/fontconfig.h>
#include <freetype/freetype.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "core/fail.h"
#include "core/shared_library.h"

/// A function of a SharedLibrary, with the type that its header gives it.
#define FOVEAL_FUNCTION(library, name) (library).function<decltype(::name)>(#name)

namespace foveal {
namespace {

constexpr const char* kFontRemedy = "install Fontconfig and a font, such as fonts-dejavu-core";

Glyph copy_glyph(const FT_GlyphSlotRec& slot) {
  const FT_Bitmap& bitmap = slot.bitmap;
  Glyph glyph{{slot.bitmap_left, -slot.bitmap_top, static_cast<int>(bitmap.width),
               static_cast<int>(bitmap.rows)},
              static_cast<int>((slot.advance.x + 32) / 64)};
  for (std::ptrdiff_t y = 0; y < glyph.bounds.height; ++y) {
    const std::uint8_t* row = bitmap.buffer + y * bitmap.pitch;
    glyph.coverage.insert(glyph.coverage.end(), row, row + bitmap.width);
  }
  return glyph;
}

}  // namespace

class SystemFonts::Faces {
 public:
  Faces() {
    FT_Library library = nullptr;
    if (const FT_Error error = FOVEAL_FUNCTION(freetype_, FT_Init_FreeType)(&library); error != 0) {
      fail(ErrorCode::runtime_missing, "FreeType failed to start, with error {}", error);
    }
    library_.reset(library);
    if (std::ranges::none_of(files_, [&](FontFile& file) { return face_of(file) != nullptr; })) {
      fail(ErrorCode::runtime_missing, "Fontconfig knows no scalable font; {}", kFontRemedy);
    }
    for (FontFile& file : files_) {
      if (FT_Face face = face_with(file, 'H');
          face != nullptr && load_char_(face, 'H', FT_LOAD_NO_SCALE) == 0) {
        // A damaged font must not make glyphs of any size.
        cap_share_ = std::clamp(1.F * face->glyph->metrics.height / face->units_per_EM, 0.5F, 1.F);
        break;
      }
    }
  }

  std::optional<Glyph> glyph(char32_t character, float cap_height) {
    // In 64ths of a point, which at 72 dpi is a pixel.
    const FT_F26Dot6 em = std::lround(64 * cap_height / cap_share_);
    constexpr FT_Int32 kFlags = FT_LOAD_RENDER | FT_LOAD_NO_BITMAP | FT_LOAD_TARGET_LIGHT;
    for (FontFile& file : files_) {
      FT_Face face = face_with(file, character);
      if (face != nullptr && set_size_(face, 0, em, 72, 72) == 0 &&
          load_char_(face, character, kFlags) == 0 &&
          face->glyph->bitmap.pixel_mode == FT_PIXEL_MODE_GRAY) {
        return copy_glyph(*face->glyph);
      }
    }
    return std::nullopt;
  }

 private:
  struct FontFile {
    std::string path;
    int index = 0;
    /// Unset until it is needed, and null if FreeType cannot use the file.
    std::optional<FT_Face> face;
  };

  /// Best first, without those that add no character. It reads a configuration of its own, so that
  /// the program's use of Fontconfig is left alone.
  static std::vector<FontFile> sans_serif_files() {
    const SharedLibrary library({.title = "Fontconfig",
                                 .variable = "FOVEAL_FONTCONFIG_LIBRARY",
                                 .files = {"libfontconfig.so.1"},
                                 .remedy = kFontRemedy});
    const std::unique_ptr<FcConfig, decltype(&FcConfigDestroy)> config(
        FOVEAL_FUNCTION(library, FcInitLoadConfigAndFonts)(),
        FOVEAL_FUNCTION(library, FcConfigDestroy));
    const auto* name = reinterpret_cast<const FcChar8*>("sans-serif:outline=true:color=false");
    const std::unique_ptr<FcPattern, decltype(&FcPatternDestroy)> wanted(
        FOVEAL_FUNCTION(library, FcNameParse)(name), FOVEAL_FUNCTION(library, FcPatternDestroy));
    if (!config || !wanted) {
      return {};
    }
    FOVEAL_FUNCTION(library, FcConfigSubstitute)(config.get(), wanted.get(), FcMatchPattern);
    FOVEAL_FUNCTION(library, FcDefaultSubstitute)(wanted.get());
    FcResult result = FcResultMatch;
    const std::unique_ptr<FcFontSet, decltype(&FcFontSetDestroy)> sorted(
        FOVEAL_FUNCTION(library, FcFontSort)(config.get(), wanted.get(), FcTrue, nullptr, &result),
        FOVEAL_FUNCTION(library, FcFontSetDestroy));
    std::vector<FontFile> files;
    for (int i = 0; sorted && i < sorted->nfont; ++i) {
      FcChar8* path = nullptr;
      int index = 0;
      FOVEAL_FUNCTION(library, FcPatternGetString)(sorted->fonts[i], FC_FILE, 0, &path);
      FOVEAL_FUNCTION(library, FcPatternGetInteger)(sorted->fonts[i], FC_INDEX, 0, &index);
      if (path != nullptr) {
        files.push_back({reinterpret_cast<const char*>(path), index});
      }
    }
    return files;
  }

  FT_Face face_of(FontFile& file) {
    if (!file.face) {
      FT_Face face = nullptr;
      const bool is_open = new_face_(library_.get(), file.path.c_str(), file.index, &face) == 0;
      file.face = is_open && FT_IS_SCALABLE(face) && !FT_HAS_COLOR(face) ? face : nullptr;
    }
    return *file.face;
  }

  /// Null if the font lacks the character.
  FT_Face face_with(FontFile& file, char32_t character) {
    FT_Face face = face_of(file);
    return face != nullptr && char_index_(face, character) != 0 ? face : nullptr;
  }

  std::vector<FontFile> files_ = sans_serif_files();
  SharedLibrary freetype_{{.title = "FreeType",
                           .variable = "FOVEAL_FREETYPE_LIBRARY",
                           .files = {"libfreetype.so.6"},
                           .remedy = kFontRemedy}};
  decltype(&FT_New_Face) new_face_ = FOVEAL_FUNCTION(freetype_, FT_New_Face);
  decltype(&FT_Get_Char_Index) char_index_ = FOVEAL_FUNCTION(freetype_, FT_Get_Char_Index);
  decltype(&FT_Set_Char_Size) set_size_ = FOVEAL_FUNCTION(freetype_, FT_Set_Char_Size);
  decltype(&FT_Load_Char) load_char_ = FOVEAL_FUNCTION(freetype_, FT_Load_Char);
  /// Owns the faces.
  std::unique_ptr<FT_LibraryRec_, decltype(&FT_Done_FreeType)> library_{
      nullptr, FOVEAL_FUNCTION(freetype_, FT_Done_FreeType)};
  /// Of the em.
  float cap_share_ = 0.7F;
};

SystemFonts::SystemFonts() : faces_(std::make_unique<Faces>()) {}

SystemFonts::~SystemFonts() = default;

std::optional<Glyph> SystemFonts::glyph(char32_t character, float cap_height) {
  return faces_->glyph(character, cap_height);
}

}  // namespace foveal

#undef FOVEAL_FUNCTION
