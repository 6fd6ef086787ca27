#include "bringup/selftest/selftest.h"

#include <gtest/gtest.h>

namespace foveal::selftest {
namespace {

using State = doctor::Accelerator::State;

TEST(Selftest, AnAcceleratorThatNoModelReachedLeavesItIncomplete) {
  const doctor::Report box{
      .accelerators =
          {{.name = "rknpu", .title = "Rockchip", .state = State::ready, .libraries = {"rknn"}},
           {.name = "hailo", .title = "Hailo", .state = State::no_access, .libraries = {"hailo"}},
           {.name = "nvidia", .title = "GPU", .state = State::ready},
           {.name = "ascend"}},
      .libraries = {{.name = "rknn", .is_backend = true}, {.name = "hailo", .is_backend = true}}};
  Report report;
  const auto untested_after = [&](const char* runner, const char* device) {
    report.trials.push_back({runner, device, "", {{"it loads"}}});
    report.untested = list_untested(box, report.trials);
    return report.untested.size();
  };
  EXPECT_EQ(untested_after("onnxruntime", "cpu"), 3);
  EXPECT_EQ(untested_after("onnxruntime", "emulated-npu"), 3);
  EXPECT_EQ(untested_after("kernels", "cuda"), 3);
  EXPECT_EQ(untested_after("onnxruntime", "cuda"), 2);
  EXPECT_EQ(untested_after("rknn", "npu"), 1);
  EXPECT_EQ(report.untested.front(), "Hailo: it is not ready; `foveal doctor` says why");
  EXPECT_EQ(report.verdict(), "incomplete");
  EXPECT_EQ(untested_after("hailo", "npu"), 0);
  EXPECT_EQ(report.verdict(), "pass");
  report.trials.emplace_back();
  EXPECT_EQ(report.verdict(), "fail");
}

}  // namespace
}  // namespace foveal::selftest
