#include <thread>

#include "io/files.h"
#include "io/folders.h"
#include "sinks/reject_saver.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(RejectSaver, TwoThatShareAFolderSaveCopiesOfWhatManyThreadsReject) {
  constexpr int kThreads = 4;
  constexpr int kFrames = 25;
  const ScratchFolder scratch;
  const RejectOptions options{.folder = scratch.path(), .when_slow = WhenSlow::wait};
  {
    std::array both{RejectSaver(options), RejectSaver(options)};
    std::vector<std::jthread> cameras(kThreads);
    for (int camera = 0; camera < kThreads; ++camera) {
      cameras[camera] = std::jthread([&both, camera] {
        const Image buffer({PixelFormat::gray, 1, 1});
        for (int i = 0; i < kFrames; ++i) {
          *buffer.row(0) = camera * kFrames + i;
          both[i % 2].save(
              buffer, {.outcome = Result{.verdict = Verdict()}}, {}, /*is_borrowed=*/true,
              [](const Reject& reject) { EXPECT_TRUE(reject.saved) << reject.reason; });
        }
      });
    }
  }
  std::vector<int> saved(kThreads * kFrames);
  for (const std::string& file : list_folder(scratch.path()).files) {
    ++saved.at(*read_image(file).row(0));
  }
  EXPECT_THAT(saved, testing::Each(1));
}

/// A listing sweeps drafts away, so one that stays shows that there was none.
TEST(RejectFolder, WritersThatTakeTurnsListItOnlyToFreeAHundredth) {
  constexpr int kHeld = 1000;
  constexpr std::size_t kPairBytes = 100;
  test::TempFolder scratch;
  const std::vector<std::uint8_t> image(kPairBytes - 2);
  std::array both{RejectFolder(scratch.path(), kHeld * kPairBytes),
                  RejectFolder(scratch.path(), kHeld * kPairBytes)};
  const auto listings_for = [&](int rejects) {
    int listings = 0;
    for (int i = 0; i < rejects; ++i) {
      const std::filesystem::path draft = scratch.write(".foveal-0123456789abcdef", "");
      both[i % 2].add("part", {}, ".png", image, [](const std::string&) { return "{}"; });
      listings += std::filesystem::remove(draft) ? 0 : 1;
    }
    return listings;
  };
  EXPECT_EQ(listings_for(kHeld), 0);
  EXPECT_THAT(listings_for(100), testing::AllOf(testing::Ge(9), testing::Le(11)));
  EXPECT_THAT(list_folder(scratch.path()).files.size(),
              testing::AllOf(testing::Ge(kHeld * 0.99 - 1), testing::Le(kHeld)));
}

}  // namespace
}  // namespace foveal
