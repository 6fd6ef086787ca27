#include "bringup/selftest/kernels.h"

#include <algorithm>

#include "bringup/selftest/kernel_cases.h"
#include "core/fail.h"
#include "core/formats.h"
#include "foveal/ops.h"
#include "foveal/simd.h"
#include "ops/device/queue.h"

namespace foveal::selftest {
namespace {

using In = const ImageView&;
using Out = const MutableImageView&;
using Operator = std::function<void(In, Out, ops::Work)>;

struct OperatorCase {
  std::string title;
  Operator apply;
  Image in;
  Image wanted;
};

void add_cases_on(const ImageSpec& from, const ops::Border& border,
                  const std::function<void(const char*, ImageSpec, ImageSpec, Operator)>& add) {
  const ImageSpec smaller{from.format, 53, 22};
  for (int mode = 0; mode < kResizeCount; ++mode) {
    add("resize", from, {from.format, 45, 50}, [=](In in, Out out, ops::Work work) {
      ops::resize(in, out, static_cast<Resize>(mode), work);
    });
  }
  for (const auto interpolation : {ops::Interpolation::nearest, ops::Interpolation::linear}) {
    const ops::Sampling sampling{interpolation, border};
    add("warp_affine", from, smaller, [=](In in, Out out, ops::Work work) {
      ops::warp_affine(in, out, {0.8, 0.3, -4.5, -0.2, 1.1, 3.25}, sampling, work);
    });
    add("warp_perspective", from, smaller, [=](In in, Out out, ops::Work work) {
      ops::warp_perspective(in, out, {0.8, 0.3, -4.5, -0.2, 1.1, 3.25, 0.002, -0.002, 1}, sampling,
                            work);
    });
  }
  add("gaussian_blur", from, from,
      [=](In in, Out out, ops::Work work) { ops::gaussian_blur(in, out, 7, 1.3, border, work); });
  add("box_blur", from, from,
      [=](In in, Out out, ops::Work work) { ops::box_blur(in, out, {5, 4}, border, work); });
  add("morph_gradient", from, from, [=](In in, Out out, ops::Work work) {
    ops::morph_gradient(in, out, {{7, 5}, ops::ElementShape::ellipse, border}, work);
  });
}

/// With what the target in use makes of them.
std::vector<OperatorCase> operator_cases() {
  std::vector<OperatorCase> cases;
  const auto add = [&](const char* title, ImageSpec from, ImageSpec to, Operator apply) {
    const OperatorCase& added =
        cases.emplace_back(fmt::format("{} from {} to {}", title, describe(from), describe(to)),
                           std::move(apply), noise(from), Image(to));
    added.apply(added.in, added.wanted, {});
  };
  for (const PixelFormat format : kCameraFormats) {
    add("cvt_color", {format, 74, 38}, {PixelFormat::bgr, 74, 38}, ops::cvt_color);
  }
  add_cases_on({PixelFormat::gray, 67, 41}, {ops::BorderMode::reflect101}, add);
  add_cases_on({PixelFormat::rgb, 67, 41}, {ops::BorderMode::constant, {9, 80, 200}}, add);
  add_cases_on({PixelFormat::rgba, 67, 41}, {ops::BorderMode::replicate}, add);
  return cases;
}

bool holds(const PreprocessCase& given, Device device) {
  PreprocessOptions options = given.options;
  options.device = device;
  Preprocessor preprocessor(options);
  return std::ranges::all_of(given.frames, [&](const Image& frame) {
    return equals_reference(given.options, frame, preprocessor.run(frame), 0);
  });
}

bool holds(const OperatorCase& given, Device device) {
  const Image got = noise(given.wanted);
  given.apply(given.in, got, {.device = device});
  return std::equal(got.row(0), got.row(0) + buffer_size(got), given.wanted.row(0));
}

template <class Case>
void check_all(const std::string& subject, const std::vector<Case>& cases, Device device,
               const Checklist& list) {
  list.passes(fmt::format("{}, {} cases", subject, cases.size()), [&] {
    std::vector<std::string> differing;
    for (const Case& each : cases) {
      if (!holds(each, device)) {
        differing.push_back(each.title);
      }
    }
    if (!differing.empty()) {
      fail(ErrorCode::runtime_failed, "{} differ, first {}", differing.size(), differing.front());
    }
  });
}

}  // namespace

void check_kernels(Device device, const Checklist& list) {
  const bool is_cpu = device.kind == Device::Kind::cpu;
  list.identify("kernels", is_cpu ? "cpu"
                                  : fmt::format("{} ({})", name(device),
                                                ops::device::open_queue(device)->description()));
  const std::vector targets = simd_targets();
  set_simd_target(targets.back());
  const std::vector frames = preprocess_cases();
  const std::vector operators = operator_cases();
  for (const std::string_view target : is_cpu ? targets : std::vector{targets.back()}) {
    set_simd_target(target);
    const std::string with = is_cpu ? fmt::format(" with {}", target) : "";
    check_all("the preprocessor" + with, frames, device, list);
    if (!is_cpu || target != targets.back()) {
      check_all("the operators" + with, operators, device, list);
    }
  }
}

}  // namespace foveal::selftest
