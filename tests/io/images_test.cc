#include <algorithm>
#include <random>
#include <span>

#include "core/formats.h"
#include "foveal/io.h"
#include "io/bytes.h"
#include "io/codecs/codec.h"
#include "io/files.h"
#include "support/support.h"

namespace foveal {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using File = std::vector<std::uint8_t>;

File pixels_of(const Image& image) { return {image.row(0), image.row(image.height)}; }

Image noise(const ImageSpec& spec) {
  Image image(spec);
  std::generate_n(image.row(0), buffer_size(spec), std::minstd_rand(spec.width));
  return image;
}

File deep_png(std::vector<std::uint16_t> row) {
  const ImageSpec spec{PixelFormat::gray, static_cast<int>(row.size()), 1, DType::u16};
  return encode_png(
      ImageView::over(spec, reinterpret_cast<std::uint8_t*>(row.data()), 2 * row.size()));
}

std::string little(std::size_t value, int size) {
  std::string bytes;
  for (int i = 0; i < size; ++i) {
    bytes += static_cast<char>(value >> (8 * i));
  }
  return bytes;
}

/// A 4x2 file whose palette is black, grey 100 and white.
std::string rle8_bmp(const std::string& runs) {
  return "BM" + little(0, 8) + little(66, 4) + little(40, 4) + little(4, 4) + little(2, 4) +
         little(1, 2) + little(8, 2) + little(1, 4) + std::string(12, '\0') + little(3, 8) +
         "\0\0\0\0ddd\0\xff\xff\xff\0"s + runs;
}

/// A 4x2 grey file.
std::string small_tiff() {
  std::string file = "II*\0"s + little(16, 4) + "abcdefgh" + little(6, 2);
  for (const auto& [tag, value] :
       {std::pair{256, 4}, {257, 2}, {258, 8}, {262, 1}, {273, 8}, {279, 8}}) {
    file += little(tag, 2) + little(4, 2) + little(1, 4) + little(value, 4);
  }
  return file + little(0, 4);
}

/// Cut short, a file must give its own pixels or `bad_image`. Changed, it may give other pixels.
void expect_survives_damage(Bytes whole) {
  const test::Warnings quiet;
  const auto pixels = [](const File& file) {
    try {
      return pixels_of(decode_image(file, {.max_megapixels = 2}));
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::bad_image) << error.what();
      return File();
    }
  };
  const File expected = pixels({whole.begin(), whole.end()});
  ASSERT_FALSE(expected.empty());
  std::minstd_rand random(whole.size());
  testing::internal::CaptureStderr();
  for (int round = 0; round < 60; ++round) {
    const Bytes head = whole.first(random() % whole.size());
    const File cut = pixels({head.begin(), head.end()});
    EXPECT_TRUE(cut.empty() || cut == expected) << "cut to " << head.size() << " bytes";
    File changed(whole.begin(), whole.end());
    // Most of the structure is at one end or the other.
    const std::size_t offset = random() % std::min<std::size_t>(changed.size(), 200);
    changed[round % 3 == 0 ? changed.size() - 1 - offset : offset] = random();
    changed[random() % changed.size()] = random();
    pixels(changed);
  }
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(ReadImage, TurnsAPhonePhotoUpright) {
  const Image stored({PixelFormat::gray, 32, 16});
  for (int y = 0; y < 16; ++y) {
    std::fill_n(stored.row(y), 32, 0);
    std::fill_n(stored.row(y), y < 8 ? 8 : 0, 255);
  }
  File file = encode_jpeg(stored);
  const std::string exif = "\xff\xe1\0\x22"s + "Exif\0\0II*\0"s + little(8, 4) + little(1, 2) +
                           little(0x112, 2) + little(3, 2) + little(1, 4) + little(6, 8);
  file.insert(file.begin() + 2, exif.begin(), exif.end());

  const Image upright = decode_image(file);
  ASSERT_EQ(upright.size(), (Size{16, 32}));
  for (int y = 0; y < 32; ++y) {
    for (int x = 0; x < 16; ++x) {
      EXPECT_EQ(upright.row(y)[x] > 127, x >= 8 && y < 8) << x << ", " << y;
    }
  }
  EXPECT_EQ(decode_image(file, {.exif = false}).size(), (Size{32, 16}));
}

TEST(ReadImage, ScalesSixteenBits) {
  const test::Warnings warnings;
  const File file = deep_png({0, 256, 2048, 4095, 65535});
  EXPECT_THAT(pixels_of(decode_image(file)), ElementsAre(0, 1, 8, 15, 255));
  EXPECT_FAILS(decode_image(file, {.bits = 12}), bad_image, "above 4095");
  const File twelve = deep_png({0, 256, 2048, 4094, 4095});
  EXPECT_THAT(pixels_of(decode_image(twelve, {.bits = 12})), ElementsAre(0, 16, 128, 255, 255));
  const Image kept = decode_image(twelve, {.bits = 12, .keep_depth = true});
  EXPECT_EQ(kept.dtype, DType::u16);
  EXPECT_EQ(kept.bits, 12);
  EXPECT_THAT(std::span(reinterpret_cast<std::uint16_t*>(kept.row(0)), 5),
              ElementsAre(0, 256, 2048, 4094, 4095));
  EXPECT_THAT(warnings.messages, testing::IsEmpty());
  EXPECT_FAILS(decode_image(file, {.bits = 8}), bad_argument, "input.bits");
}

TEST(ReadImage, WarnsOnceAboutTwelveBitsInSixteen) {
  const test::Warnings warnings;
  const File file = deep_png({0, 256, 2048, 4095});
  decode_image(file, {.bits = 16});
  EXPECT_THAT(warnings.messages, testing::IsEmpty());
  decode_image(file);
  decode_image(file);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("input.bits")));
}

TEST(ReadImage, TakesTheDepthThatAPgmDeclares) {
  EXPECT_THAT(pixels_of(decode_image(bytes_of("P2 3 1 4095 0 2048 4095"))),
              ElementsAre(0, 128, 255));
  // As text, a sample may take fewer bytes than in binary.
  EXPECT_THAT(pixels_of(decode_image(bytes_of("P2 2 1 511 2 8"))), ElementsAre(1, 4));
}

TEST(ReadImage, ReadsPlainBitmapsAndSkippingRuns) {
  EXPECT_THAT(pixels_of(decode_image(bytes_of("P1 2 2 01 1\n0"))), ElementsAre(255, 0, 0, 255));
  EXPECT_THAT(pixels_of(decode_image(bytes_of(rle8_bmp("\1\2\0\2\1\1\2\1\0\1"s)))),
              ElementsAre(0, 0, 100, 100, 255, 0, 0, 0));
}

TEST(ReadImage, RefusesABmpThatItWouldMakeUp) {
  std::string huge = rle8_bmp("\0\1"s);
  huge.replace(18, 8, little(20'000, 4) + little(20'000, 4));
  EXPECT_FAILS(decode_image(bytes_of(huge)), bad_image, "2 bytes of runs", "20000x20000");
  std::string short_header = rle8_bmp("\0\1"s);
  short_header.replace(14, 4, little(16, 4));
  EXPECT_FAILS(decode_image(bytes_of(short_header)), bad_image, "a header of 16 bytes");
}

TEST(ReadImage, NamesTheFileAndTheCause) {
  test::TempFolder folder;
  const File jpeg = encode_jpeg(noise({PixelFormat::rgb, 64, 64}));
  EXPECT_FAILS(read_image(folder.write("cut.jpg", text_of(jpeg).substr(0, jpeg.size() / 2))),
               bad_image, "cut.jpg: ", "cut off");
  EXPECT_FAILS(read_image(folder.write("empty.png", "")), bad_image, "empty.png: ", "is empty");
  EXPECT_FAILS(read_image(folder.write("a.jpg", "\0\0\0\x18"s + "ftypheic")), bad_image, "HEIC");
  EXPECT_FAILS(read_image(folder.path() / "absent.png"), bad_image, "absent.png", "No such file");
  EXPECT_FAILS(read_image(folder.path()), bad_image, "Is a directory");
  EXPECT_FAILS(read_image("/dev/zero"), bad_image, "not a JPEG");
}

TEST(ReadImage, RefusesTooManyPixelsFromTheHeader) {
  test::TempFolder folder;
  const auto huge = folder.write("huge.pgm", "P5 100000 100000 255\n");
  std::filesystem::resize_file(huge, 10'000'000'021);
  EXPECT_FAILS(read_image(huge), bad_image, "100000x100000", "input.max_megapixels");
  const Image image = noise({PixelFormat::gray, 4, 2});
  for (const std::string& file :
       {std::string(text_of(encode_png(image))), std::string(text_of(encode_jpeg(image))),
        rle8_bmp(""), small_tiff()}) {
    EXPECT_FAILS(decode_image(bytes_of(file), {.max_megapixels = 7e-6}), bad_image, "4x2",
                 "input.max_megapixels");
  }
}

TEST(ReadImage, SurvivesDamageToGeneratedFiles) {
  const Image image = noise({PixelFormat::rgb, 19, 17});
  expect_survives_damage(encode_jpeg(image));
  expect_survives_damage(encode_png(image));
  for (const std::string& file :
       {rle8_bmp("\4\2\0\0\0\3\1\2\1\0\1\1\0\1"s), small_tiff(), "P1 2 2 0 1 1 0"s, "P4 9 2 abcd"s,
        "P2 2 1 9 1 2"s, "P6 2 1 200 abcdef"s, "P5 2 1 65535 abcd"s}) {
    expect_survives_damage(bytes_of(file));
  }
}

TEST(ReadImage, SurvivesDamageToRealFiles) {
  const std::filesystem::path formats = test::data_folder() / "formats";
  if (!exists(formats)) {
    GTEST_SKIP() << "no test data in " << formats;
  }
  for (const char* name :
       {"jpeg/testorig.jpg", "jpeg/testimgari.jpg", "jpeg/pil_sample_cmyk.jpg",
        "pngsuite/basi3p02.png", "pngsuite/basn6a16.png", "pngsuite/exif2c08.png",
        "tiff/hopper_lzw.tif", "tiff/hopper_jpg.tif", "tiff/hopper_g4.tif",
        "tiff/hopper_bigtiff.tif", "tiff/16bit.MM.deflate.tif", "bmp/bmpsuite-good/pal4rle.bmp",
        "bmp/bmpsuite-good/pal8os2.bmp", "bmp/bmpsuite-good/rgb16-565.bmp",
        "bmp/bmpsuite-good/pal1.bmp", "webp/lossy_alpha.webp", "webp/2-color.webp"}) {
    SCOPED_TRACE(name);
    expect_survives_damage(read_file(formats / name, ErrorCode::bad_file));
  }
}

TEST(WriteImage, WritesStridedBgr) {
  const test::TempFolder folder;
  const File bgr{10, 20, 200, 0, 10, 20, 200};
  const auto view = ImageView::over({PixelFormat::bgr, 1, 2}, bgr.data(), bgr.size(), 4);
  write_image(folder.path() / "a.png", view);
  EXPECT_THAT(pixels_of(read_image(folder.path() / "a.png")),
              ElementsAre(200, 20, 10, 200, 20, 10));
  write_image(folder.path() / "a.JPG", view);
  EXPECT_NEAR(read_image(folder.path() / "a.JPG").row(1)[0], 200, 2);
}

TEST(WriteImage, RefusesWhatTheFormatCannotHold) {
  const test::TempFolder folder;
  const Image deep = noise({PixelFormat::gray, 2, 2, DType::u16});
  EXPECT_FAILS(write_image(folder.path() / "a.gif", deep), bad_argument, "a.gif", ".png");
  EXPECT_FAILS(write_image(folder.path() / "a.jpg", deep), bad_argument, "gray u16");
  EXPECT_FAILS(write_image(folder.path() / "a.jpg", noise({PixelFormat::gray, 70000, 1})), bad_file,
               "65500");
  EXPECT_TRUE(is_empty(folder.path()));
}

}  // namespace
}  // namespace foveal
