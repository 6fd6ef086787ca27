#include "engine/rejects.h"

#include <thread>

#include "io/files.h"
#include "io/folders.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(Rejects, TwoThatShareAFolderSaveCopiesOfWhatManyThreadsReject) {
  constexpr int kThreads = 4;
  constexpr int kFrames = 25;
  const ScratchFolder scratch;
  const Settings settings{.verdict = {.enabled = true},
                          .rejects = {.folder = scratch.path(), .when_slow = WhenSlow::wait}};
  {
    std::array both{Rejects(settings), Rejects(settings)};
    std::vector<std::jthread> cameras(kThreads);
    for (int camera = 0; camera < kThreads; ++camera) {
      cameras[camera] = std::jthread([&both, camera] {
        const Image buffer({PixelFormat::gray, 1, 1});
        for (int i = 0; i < kFrames; ++i) {
          *buffer.row(0) = camera * kFrames + i;
          both[i % 2].consider({}, buffer, Result{.verdict = Verdict{.ok = false}});
          both[i % 2].consider({}, buffer, Result{.verdict = Verdict{.ok = true}});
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

}  // namespace
}  // namespace foveal
