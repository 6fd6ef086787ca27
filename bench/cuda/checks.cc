// Every comparison is of bytes: there is no tolerance.

#include <algorithm>

#include "bench.h"
#include "core/fail.h"
#include "core/formats.h"
#include "ops/cuda/transfer.h"
#include "ops/device/operators.h"
#include "ops/device/preprocessor.h"

namespace foveal::bench {
namespace {

namespace device = ops::device;
using enum PixelFormat;

using selftest::kCameraFormats;
using selftest::kResizeCount;

class Tally {
 public:
  void add(bool passes, const std::string& title) {
    ++cases_;
    if (!passes) {
      ++failures_;
      fmt::print(stdout, "DIFFERS: {}\n", title);
    }
  }

  [[nodiscard]] bool report(std::string_view subject, std::string_view oracle) const {
    fmt::print(stdout, "{}: {} of {} cases equal {}\n", subject, cases_ - failures_, cases_,
               oracle);
    return failures_ == 0;
  }

 private:
  int cases_ = 0;
  int failures_ = 0;
};

bool batch_passes(ops::cuda::StreamQueue& queue, const selftest::PreprocessCase& given_case,
                  bool on_gpu) {
  const PreprocessOptions& options = given_case.options;
  const std::vector<Image>& frames = given_case.frames;
  std::vector<Image> given;
  std::vector<ops::Piece> pieces;
  for (const Image& frame : frames) {
    given.push_back(on_gpu ? upload(frame, queue) : frame);
    pieces.push_back({given.back()});
  }
  const std::array one = ops::shape_for(options, options.size);
  const Shape shape{std::ssize(frames), one[1], one[2], one[3]};
  const Tensor out = on_gpu ? ops::cuda::allocate_tensor(queue.gpu().index(), options.dtype, shape)
                            : Tensor(options.dtype, shape);
  std::vector<Geometry> geometries(frames.size());
  Stopwatch unused;
  device::Preprocessor(options, queue).run(pieces, out, geometries, unused);
  const Tensor got = ops::cuda::to_host(out);
  std::size_t index = 0;
  return std::ranges::all_of(
      frames, [&](const Image& frame) { return equals_reference(options, frame, got, index++); });
}

class OperatorCheck {
 public:
  explicit OperatorCheck(ops::cuda::StreamQueue& queue) : queue_(queue) {}

  void operator()(std::string_view title, const ImageSpec& from, const ImageSpec& to,
                  const std::function<void(const device::Call&)>& add) {
    const Image in = noise(from);
    const Image wanted(to);
    device::run({}, in, wanted, add);
    const Image out = upload(noise(to), queue_);
    device::run(queue_.device(), upload(in, queue_), out, add);
    const Image got = ops::cuda::to_host(out);
    tally.add(std::equal(got.row(0), got.row(0) + buffer_size(to), wanted.row(0)),
              fmt::format("{} from {} to {}", title, describe(from), describe(to)));
  }

  Tally tally;

 private:
  ops::cuda::StreamQueue& queue_;
};

void check_colours(OperatorCheck& check) {
  const auto convert = [&](PixelFormat from, PixelFormat to) {
    check("cvt_color", {from, 74, 38}, {to, 74, 38}, device::cvt_color);
  };
  for (const PixelFormat format : kCameraFormats) {
    convert(format, bgr);
    convert(format, gray);
  }
  for (const PixelFormat format : {rgba, hsv, nv12, nv21, i420}) {
    convert(rgb, format);
  }
  convert(hsv, bgr);
}

void check_on(OperatorCheck& check, const ImageSpec& in, const ops::Border& border) {
  using Call = const device::Call&;
  const ImageSpec smaller{in.format, 53, 22, in.dtype};
  for (const auto interpolation : {ops::Interpolation::nearest, ops::Interpolation::linear}) {
    for (const double tilt : {0.0, 0.002}) {
      const std::array matrix{0.8, 0.3, -4.5, -0.2, 1.1, 3.25, tilt, -tilt, 1.0};
      check("warp", in, smaller, [&](Call call) {
        device::warp(call, ops::invert("warp", matrix), {interpolation, border});
      });
    }
  }
  check("gaussian_blur", in, in, [&](Call call) {
    ops::Arena arena;
    device::convolve(call, {7, 7}, border, ops::gaussian_weights(arena, in.dtype, 7, 1.3));
  });
  check("box_blur", in, in, [&](Call call) { device::box_blur(call, {5, 4}, border); });
  for (const auto shape : {ops::ElementShape::rectangle, ops::ElementShape::ellipse}) {
    for (const auto kind : {device::Morph::open, device::Morph::gradient}) {
      check("morphology", in, in,
            [&](Call call) { device::morph(call, kind, {{7, 5}, shape, border}); });
    }
  }
}

}  // namespace

bool check_preprocessor(ops::cuda::StreamQueue& queue) {
  Tally tally;
  int number = 0;
  for (const selftest::PreprocessCase& each : selftest::preprocess_cases()) {
    tally.add(batch_passes(queue, each, number++ % 9 < 5), each.title);
  }
  return tally.report("preprocessor", "the reference kernel");
}

bool check_operators(ops::cuda::StreamQueue& queue) {
  OperatorCheck check(queue);
  check_colours(check);
  const Image map = noise({gray, 53, 22, DType::f32});
  const Image map_on_gpu = upload(map, queue);
  check("remap", {rgb, 267, 241}, {rgb, 53, 22}, [&](const device::Call& call) {
    const Image& both = call.submission.queue().device() == queue.device() ? map_on_gpu : map;
    device::remap(call, both, both, {});
  });
  int number = 0;
  for (const DType dtype : {DType::u8, DType::f32, DType::f16}) {
    for (const PixelFormat format : {gray, rgb, rgba}) {
      const ImageSpec in{format, 67, 41, dtype};
      check_on(check, in,
               {static_cast<ops::BorderMode>((number + number / 3) % 3), {9, 80, 200, 3}});
      ++number;
      for (int mode = 0; mode < kResizeCount; ++mode) {
        check("resize", in, {format, 45, 50, dtype},
              [&](const device::Call& call) { device::resize(call, static_cast<Resize>(mode)); });
      }
    }
  }
  return check.tally.report("operators", "the host's build of the kernels");
}

}  // namespace foveal::bench
