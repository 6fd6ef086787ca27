// What to try, from where the time went.

#include <algorithm>

#include "bringup/profile/profile.h"
#include "core/cpus.h"
#include "core/fail.h"
#include "core/threads.h"

namespace foveal::profile {
namespace {

using Advice = std::vector<std::string>;

/// A stage below this share is not worth a word, unless it is the largest.
constexpr double kNotableShare = 0.25;

void on_read(const Report& report, const Resolved& resolved, Advice& advice) {
  if (report.has_video) {
    advice.emplace_back(
        "A video decodes on one thread. Ask for a smaller stream, in 8-bit 4:2:0 and upright.");
    return;
  }
  if (resolved.reduce == 1 && !resolved.tile.enabled && !resolved.baked.frame) {
    advice.emplace_back(
        "Decode large JPEGs smaller with input.reduce = 8; `foveal tune` checks that the answers "
        "hold.");
  }
  advice.emplace_back("A camera's frames need no decoding. Time those with --raw.");
}

void on_preprocess(const Report& report, const Resolved& resolved, Advice& advice) {
  if (resolved.baked.frame) {
    advice.push_back(fmt::format("Frames of {} are only copied; any others are converted.",
                                 raw_text(*resolved.baked.frame)));
    return;
  }
  advice.emplace_back(
      resolved.preprocess.steps.empty()
          ? "Give smaller frames, or only the part that matters with preprocess.region."
          : "preprocess.steps run at the frame's size; narrow it with preprocess.region.");
  if (report.device != "cpu" && resolved.preprocess.device == Device()) {
    advice.emplace_back(
        "`foveal tune` tells whether it is faster on a GPU, and `foveal bake` moves it into an "
        "ONNX model.");
  }
}

void on_infer(const Report& report, const Resolved& resolved, Advice& advice) {
  if (report.device != "cpu") {
    advice.emplace_back(
        "`foveal inspect` shows which operators fall back to the CPU, and where to split them "
        "off.");
  } else {
    advice.emplace_back(
        "`foveal tune` times other runtimes, precisions and int8, and keeps only what is faster. "
        "Beyond that, it takes a smaller input or an accelerator.");
  }
  const Pinning pinning(resolved.pinned_cpus);
  if (report.device == "cpu" && report.threads < thread_budget()) {
    advice.push_back(
        fmt::format("run.threads is {}, and this box allows {}.", report.threads, thread_budget()));
  }
  if (resolved.run.optimization < Optimization::extended) {
    advice.emplace_back("Set run.optimization = \"all\".");
  }
}

void on_stage(std::string_view stage, const Report& report, const Resolved& resolved,
              Advice& advice) {
  if (stage == "read") {
    on_read(report, resolved, advice);
  } else if (stage == "upload") {
    advice.emplace_back(
        "Send fewer bytes: NV12 has half those of BGR, and only preprocess.region is sent.");
  } else if (stage == "download") {
    advice.emplace_back(
        "The tensor comes back for a model elsewhere. `foveal tune` tries the other placements.");
  } else if (stage == "preprocess" || stage == "kernel") {
    on_preprocess(report, resolved, advice);
  } else if (stage == "copy") {
    advice.emplace_back(
        "Compile the model with 8-bit inputs and outputs, so that fewer bytes move; `foveal "
        "convert` and `foveal bake` give it an 8-bit input.");
  } else if (stage == "infer") {
    on_infer(report, resolved, advice);
  } else if (has_field(resolved.decoding.fields, "mask")) {
    advice.emplace_back("The mask has the frame's size, so smaller frames decode faster.");
  } else {
    advice.emplace_back("Raise decode.score, or leave outputs out with decode.outputs.");
  }
}

}  // namespace

void advise(Report& report, const Resolved& resolved) {
  std::vector<Stage> stages = report.stages;
  std::ranges::sort(stages, std::greater(), &Stage::share);
  report.bottleneck = stages.front().name;
  Advice& advice = report.advice;
  if (!report.keeps_up()) {
    report.bottleneck = "wait";
    advice.push_back(fmt::format(
        "Frames queue up: they come at {} a second, and it can do {:.1f}. `foveal tune --for "
        "throughput` looks for more.",
        report.options.rate, report.capacity()));
  }
  const double paced_ms = std::ranges::find(stages, "infer", &Stage::name)->ms.p50;
  if (report.options.rate > 0 && paced_ms > 1.5 * report.tight_infer_ms + 1) {
    advice.push_back(fmt::format(
        "The model takes {:.1f} ms after a pause, and {:.1f} ms in a tight loop, so the {} idles "
        "down between frames. Set its governor to performance{}.",
        paced_ms, report.tight_infer_ms, report.device,
        report.backend == "onnxruntime" ? ", or run.spinning = \"always\"" : ""));
  }
  for (const Stage& stage : stages) {
    if (stage.share >= kNotableShare || &stage == &stages.front()) {
      on_stage(stage.name, report, resolved, advice);
    }
  }
  if (report.options.rate == 0 && !report.is_live && report.streams == 1 && report.threads > 1 &&
      report.model_idle >= kNotableShare) {
    advice.push_back(
        fmt::format("The model sits idle {:.0f} % of the time. For throughput, run.streams = 2 "
                    "overlaps frames.",
                    100 * report.model_idle));
  }
}

}  // namespace foveal::profile
