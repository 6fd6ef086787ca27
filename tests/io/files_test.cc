#include "io/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "foveal/io.h"
#include "io/bytes.h"
#include "io/folders.h"
#include "io/raw.h"
#include "support/support.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::ElementsAre;

std::string contents(const fs::path& path) {
  return std::string(text_of(read_file(path, ErrorCode::bad_file)));
}

std::vector<std::string> names_in(const FolderListing& listing, const fs::path& folder) {
  std::vector<std::string> names = listing.files;
  for (std::string& name : names) {
    name.erase(0, folder.native().size() + 1);
  }
  return names;
}

TEST(WriteFile, MakesFoldersFollowsLinksAndLeavesNoDraft) {
  const test::TempFolder folder;
  const fs::path file = folder.path() / "a/b/file";
  write_file(file, bytes_of("the first"));
  fs::permissions(file, fs::perms::owner_all);
  fs::create_symlink("a/b/file", folder.path() / "link");
  write_file(folder.path() / "link", bytes_of("second"));
  EXPECT_EQ(contents(file), "second");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
  EXPECT_EQ(std::distance(fs::directory_iterator(file.parent_path()), {}), 1);
}

TEST(WriteFile, WritesThroughPipesAndOpenDescriptors) {
  test::TempFolder folder;
  const fs::path pipe = folder.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::string message(200'000, 'x');
  const std::jthread writer([&] { write_file(pipe, bytes_of(message)); });
  EXPECT_EQ(contents(pipe), message);

  const fs::path log = folder.write("log", "before, ");
  const int descriptor = open(log.c_str(), O_WRONLY | O_APPEND);
  write_file("/dev/fd/" + std::to_string(descriptor), bytes_of("after"));
  close(descriptor);
  EXPECT_EQ(contents(log), "before, after");
}

TEST(WriteFile, NamesThePathAndTheCause) {
  test::TempFolder folder;
  EXPECT_FAILS(write_file("/dev/full", bytes_of("x")), bad_file, "/dev/full", "No space");
  EXPECT_FAILS(write_file(folder.write("file", "") / "x", {}), bad_file, "file/x", "directory");
  fs::create_symlink("loop", folder.path() / "loop");
  EXPECT_FAILS(write_file(folder.path() / "loop", {}), bad_file, "loop", "symbolic links");
}

TEST(WriteNpy, PacksAStridedView) {
  const test::TempFolder folder;
  std::array<std::int16_t, 5> values{1, 2, 3, 4, 5};
  write_npy(folder.path() / "a.npy", {values.data(), DType::i16, {3}, {4}});
  const std::string file = contents(folder.path() / "a.npy");
  EXPECT_THAT(file, testing::StartsWith("\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': "
                                        "False, 'shape': (3,), }"s));
  EXPECT_EQ(file.substr(127), "\n\1\0\3\0\5\0"s);
}

TEST(ListFolder, IsRecursiveAndInNaturalOrder) {
  test::TempFolder folder;
  const std::vector<std::string> names{"2.png",      "10.png",     "99999999999999999999.png",
                                       "a01.JPG",    "a1.JPG",     "B.bmp",
                                       "day2/1.png", "day10/1.png"};
  for (const std::string& name : names) {
    folder.write(name, "");
  }
  EXPECT_EQ(names_in(list_folder(folder.path()), folder.path()), names);
}

TEST(ListFolder, PassesOverWhatIsNoImage) {
  test::TempFolder folder;
  for (const char* name : {"._a.png", ".cache/a.png", "out/a.png", "frame"}) {
    folder.write(name, "P5 1 1 255 x");
  }
  folder.write("notes.txt", "BMW parts, second shift");
  ASSERT_EQ(mkfifo((folder.path() / "pipe.png").c_str(), 0600), 0);
  fs::create_directory_symlink(".", folder.path() / "loop");
  fs::create_symlink("absent", folder.path() / "gone.png");

  FolderOptions options{.excluded = {folder.path() / "out/"}};
  const FolderListing listing = list_folder(folder.path(), options);
  EXPECT_THAT(names_in(listing, folder.path()), ElementsAre("frame", "gone.png"));
  EXPECT_EQ(listing.passed_over, 3);
  options.all_files = true;
  EXPECT_THAT(names_in(list_folder(folder.path(), options), folder.path()),
              ElementsAre("frame", "gone.png", "notes.txt"));
  EXPECT_FAILS(list_folder(folder.path() / "absent"), bad_image, "absent", "No such file");
}

TEST(ListFolder, ReportsAnUnreadableSubfolder) {
  if (geteuid() == 0) {
    GTEST_SKIP() << "root can read any folder";
  }
  test::TempFolder folder;
  const fs::path locked = folder.write("locked/a.png", "").parent_path();
  fs::permissions(locked, fs::perms::none);
  EXPECT_THAT(list_folder(folder.path()).files, ElementsAre(locked.native()));
  EXPECT_FAILS(read_image(locked), bad_image, "locked", "Permission denied");
  fs::permissions(locked, fs::perms::owner_all);
}

TEST(RawFormat, ReadsEveryField) {
  const RawFormat nv12 =
      RawFormat::parse("nv12:1920x1080:stride=1984:rows=1088:matrix=bt709:range=full");
  EXPECT_EQ(nv12.spec, (ImageSpec{PixelFormat::nv12, 1920, 1080, DType::u8, 16, YuvMatrix::bt709,
                                  YuvRange::full}));
  EXPECT_EQ(nv12.stride, 1984);
  EXPECT_EQ(nv12.rows, 1088);
  EXPECT_EQ(RawFormat::parse("gray12:3x2").spec,
            (ImageSpec{PixelFormat::gray, 3, 2, DType::u16, 12}));
  EXPECT_EQ(RawFormat::parse("bayer-gbrg8:4x4").spec, (ImageSpec{PixelFormat::bayer_gbrg, 4, 4}));
}

TEST(RawFormat, NamesWhatIsWrong) {
  EXPECT_FAILS(RawFormat::parse("bayer-rggb:4x4"), bad_argument, "'bayer-rggb' is no format");
  EXPECT_FAILS(RawFormat::parse("rgb"), bad_argument, "--raw rgb", "a size must follow");
  EXPECT_FAILS(RawFormat::parse("rgb:4x-1"), bad_argument, "height", "'-1'");
  EXPECT_FAILS(RawFormat::parse("nv12:3x2"), bad_argument, "even width");
  EXPECT_FAILS(RawFormat::parse("rgb:4x4:stride=11"), bad_argument, "11", "12");
  EXPECT_FAILS(RawFormat::parse("gray16:4x4:stride=9"), bad_argument, "even stride");
  EXPECT_FAILS(RawFormat::parse("rgb:4x4:pitch=12"), bad_argument, "'pitch'");
  EXPECT_FAILS(RawFormat::parse("rgb:4x4:range=full"), bad_argument, "YUV");
}

TEST(RawReader, ReadsFramesOfWhichTheLastLacksItsPadding) {
  test::TempFolder folder;
  const std::string frame =
      "YYYY....yyyy...................."
      "UVUV";
  RawReader reader(folder.write("a", frame + std::string(12, '.') + frame),
                   RawFormat::parse("nv12:4x2:stride=8:rows=4"), 1);
  for (int i = 0; i < 2; ++i) {
    const Image image = reader.next().value_or(Image());
    ASSERT_EQ(image.size(), (Size{4, 2}));
    EXPECT_EQ(text_of({image.row(1), 4}), "yyyy");
    EXPECT_EQ(text_of({image.row(0, 1), 4}), "UVUV");
  }
  EXPECT_FALSE(reader.next());
}

TEST(RawReader, RefusesEmptyCutOffAndHugeFrames) {
  test::TempFolder folder;
  const RawFormat format = RawFormat::parse("gray:2x2");
  EXPECT_FAILS(RawReader(folder.write("a", ""), format, 1).next(), bad_image, "a: ", "empty");
  RawReader reader(folder.write("b", "1234567"), format, 1);
  EXPECT_TRUE(reader.next());
  EXPECT_FAILS(reader.next(), bad_image, "frame 2", "3 bytes", "takes 4");
  EXPECT_FALSE(reader.next());
  for (const char* huge : {"gray:2000x2000", "gray:2x2:stride=2000:rows=2000"}) {
    EXPECT_FAILS(RawReader(folder.path() / "b", RawFormat::parse(huge), 1).next(), bad_image,
                 "input.max_megapixels");
  }
}

}  // namespace
}  // namespace foveal
