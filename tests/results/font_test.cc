#include "io/draw/font.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <set>

#include "support/support.h"

namespace foveal {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr Size kSheet{240, 60};
constexpr int kBaseline = 40;

/// One channel of white text on black.
std::string lettering(const Font& font, std::string_view text, Point origin = {4, kBaseline}) {
  const Image image({PixelFormat::rgb, kSheet.width, kSheet.height});
  std::fill(image.row(0), image.row(image.height), 0);
  font.draw(Canvas(image), text, origin, {255, 255, 255});
  std::string ink;
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      ink += static_cast<char>(image.row(y)[3 * x]);
    }
  }
  return ink;
}

void expect_legible_ascii(GlyphCache& glyphs) {
  std::set<std::string> pictures;
  for (char character = ' '; character <= '~'; ++character) {
    EXPECT_TRUE(pictures.insert(lettering(Font(12, glyphs), {&character, 1})).second) << character;
  }
  const Font font(21, glyphs);
  const std::string capital = lettering(font, "H");
  EXPECT_EQ(capital.find_first_not_of('\0') / kSheet.width, kBaseline - 21);
  EXPECT_EQ(capital.find_last_not_of('\0') / kSheet.width, kBaseline - 1);
  EXPECT_NEAR(lettering(font, "HHH").find_last_not_of('\0') % kSheet.width, 4 + font.width("HHH"),
              4);
}

/// Sets a variable while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::string& value) : name_(name) {
    if (const char* before = std::getenv(name)) {
      before_ = before;
    }
    setenv(name, value.c_str(), 1);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> before_;
};

class InstalledFonts : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("FOVEAL_REQUIRE_FONTS") == nullptr && !Font(12).drawable("猫")) {
      GTEST_SKIP() << "no font has Chinese; install fonts-wqy-microhei";
    }
  }
};

TEST_F(InstalledFonts, DrawAsciiAtTheHeightAsked) { expect_legible_ascii(GlyphCache::shared()); }

TEST_F(InstalledFonts, DrawEachScriptAsItself) {
  const test::Warnings warnings;
  const Font font(14);
  std::set<std::string> pictures{lettering(font, "")};
  for (const char* text : {"划痕", "凹陷", "キズ", "きず", "균열", "скол", "ρωγμή", "é", "e"}) {
    EXPECT_EQ(font.drawable(text), text);
    EXPECT_TRUE(pictures.insert(lettering(font, text)).second) << text;
  }
  EXPECT_THAT(warnings.messages, testing::IsEmpty());
}

TEST_F(InstalledFonts, DrawAlikeOnManyThreads) {
  const auto draw_sizes = [](GlyphCache& glyphs) {
    std::string all;
    for (int height = 9; height < 20; ++height) {
      all += lettering(Font(height, glyphs), "划痕 скол 0.93");
    }
    return all;
  };
  GlyphCache glyphs;
  std::vector<std::future<std::string>> drawn(4);
  for (auto& one : drawn) {
    one = std::async(std::launch::async, draw_sizes, std::ref(glyphs));
  }
  const std::string expected = draw_sizes(GlyphCache::shared());
  for (auto& one : drawn) {
    EXPECT_TRUE(one.get() == expected);
  }
}

TEST_F(InstalledFonts, MayAllBeHiddenByAConfiguration) {
  test::TempFolder folder;
  const std::string empty = fmt::format(
      "<fontconfig><dir>{0}</dir><cachedir>{0}</cachedir></fontconfig>", folder.path().string());
  const ScopedVariable variable("FONTCONFIG_FILE", folder.write("fonts.conf", empty));
  const test::Warnings warnings;
  GlyphCache glyphs;
  expect_legible_ascii(glyphs);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("Fontconfig knows no scalable font")));
}

TEST(Font, DrawsLatinTextWithoutItsLibraries) {
  for (const char* name : {"FOVEAL_FONTCONFIG_LIBRARY", "FOVEAL_FREETYPE_LIBRARY"}) {
    const ScopedVariable variable(name, "/absent/library.so");
    const test::Warnings warnings;
    GlyphCache glyphs;
    expect_legible_ascii(glyphs);
    const Font font(14, glyphs);
    EXPECT_TRUE(font.drawable("Größe Łódź e\u0301"));
    EXPECT_TRUE(lettering(font, "Größe Łódź e\u0301") == lettering(font, "Grosse Lodz e"));
    EXPECT_FALSE(font.drawable("猫"));
    EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("built-in font"), HasSubstr("U+732B")));
  }
}

TEST(Font, RefusesWhatItWouldDrawWrongly) {
  const Font font(12);
  EXPECT_TRUE(font.drawable("dent"));
  const test::Warnings warnings;
  for (const char* text : {"خدش", "שריטה", "खरोंच", "\xe7\x8c", "a\nb"}) {
    EXPECT_FALSE(font.drawable(text)) << text;
  }
  EXPECT_THAT(warnings.messages,
              ElementsAre(HasSubstr("does not shape"), HasSubstr("UTF-8"), HasSubstr("U+000A")));
}

TEST(Font, ClipsTextAtEachEdge) {
  const Font font(20);
  const std::string blank = lettering(font, "");
  for (const Point origin : {Point{-8, 10}, Point{kSheet.width - 8, kSheet.height + 10}}) {
    EXPECT_TRUE(lettering(font, "MM", origin) != blank);
  }
  EXPECT_TRUE(lettering(font, "MM", {-100, -100}) == blank);
}

TEST(GlyphCache, KeepsAGlyphUntilItIsFull) {
  GlyphCache glyphs;
  const std::shared_ptr<const Glyph> first = glyphs.find('M', 12);
  EXPECT_EQ(glyphs.find('M', 12), first);
  for (int height = 1000; height < 1020; ++height) {
    glyphs.find('M', height);
  }
  EXPECT_NE(glyphs.find('M', 12), first);
  EXPECT_EQ(glyphs.find('M', 12)->coverage, first->coverage);
}

}  // namespace
}  // namespace foveal
