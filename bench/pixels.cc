#include <fmt/format.h>

#include <cstring>
#include <opencv2/imgproc.hpp>

#include "contest.h"
#include "core/formats.h"

namespace foveal::bench {
namespace {

/// `theirs` runs first, and so says what the output looks like.
void compare(const std::string& job, PixelFormat format,
             const std::function<void(const MutableImageView&)>& ours,
             const std::function<void(cv::Mat&)>& theirs, double tolerance = 0) {
  cv::Mat expected;
  theirs(expected);
  const cv::Mat out(expected.size(), expected.type());
  const MutableImageView view = view_of(out, format);
  contest(job, {{"Foveal", [&] { ours(view); }}, {"OpenCV", [&] { theirs(expected); }}}, 0.6);
  require_equal(job, out, expected, tolerance);
}

void convert(PixelFormat from, PixelFormat to, int code, double tolerance = 0) {
  const int rows = plane_count(from) > 1 ? kFrame.height * 3 / 2 : kFrame.height;
  const cv::Mat in = noise({kFrame.width, rows}, CV_8UC(channel_count(from)));
  const ImageView view = view_of(in, from);
  compare(
      fmt::format("cvt_color, {} to {}", name(from), name(to)), to,
      [&](const auto& out) { ops::cvt_color(view, out); },
      [&](cv::Mat& out) { cv::cvtColor(in, out, code); }, tolerance);
}

}  // namespace

void colors_suite() {
  using enum PixelFormat;
  convert(bgr, rgb, cv::COLOR_BGR2RGB);
  convert(bgra, bgr, cv::COLOR_BGRA2BGR);
  convert(bgr, gray, cv::COLOR_BGR2GRAY);
  convert(nv12, bgr, cv::COLOR_YUV2BGR_NV12);
  convert(yuyv, bgr, cv::COLOR_YUV2BGR_YUYV);
  convert(bayer_rggb, bgr, cv::COLOR_BayerRGGB2BGR);
  convert(bgr, hsv, cv::COLOR_BGR2HSV);
  convert(hsv, bgr, cv::COLOR_HSV2BGR, 1);
  convert(bgr, i420, cv::COLOR_BGR2YUV_I420);

  const cv::Mat in = noise(kFrame, CV_8UC3);
  const ImageView view = view_of(in, bgr);
  compare(
      "convert_type, u8 to f32", bgr,
      [&](const auto& out) { ops::convert_type(view, out, 1 / 255.F); },
      [&](cv::Mat& out) { in.convertTo(out, CV_32F, 1 / 255.F); });
  compare(
      "to_planar", gray,
      [&, planes = TensorView::dense(nullptr, DType::u8, {3, kFrame.height, kFrame.width})](
          const auto& out) mutable {
        planes.data = out.row(0);
        ops::to_planar(view, planes);
      },
      [&](cv::Mat& out) {
        out.create(3 * in.rows, in.cols, CV_8U);
        const auto plane = [&](int i) { return out.rowRange(i * in.rows, (i + 1) * in.rows); };
        std::array planes{plane(0), plane(1), plane(2)};
        cv::split(in, planes.data());
      });
}

void geometry_suite() {
  constexpr PixelFormat kBgr = PixelFormat::bgr;
  const cv::Mat in = noise(kFrame, CV_8UC3);
  const ImageView view = view_of(in, kBgr);
  const auto resize = [&](const char* how, Resize mode, int code, cv::Size size) {
    compare(
        fmt::format("resize, {} to {}x{}", how, size.width, size.height), kBgr,
        [&](const auto& out) { ops::resize(view, out, mode); },
        [&](cv::Mat& out) { cv::resize(in, out, size, 0, 0, code); });
  };
  resize("nearest", Resize::opencv_nearest, cv::INTER_NEAREST, {1280, 720});
  resize("linear", Resize::opencv_linear, cv::INTER_LINEAR, {1280, 720});
  resize("linear", Resize::opencv_linear, cv::INTER_LINEAR, {2560, 1440});
  resize("area", Resize::opencv_area, cv::INTER_AREA, {224, 224});
  compare(
      "pad", kBgr, [&](const auto& out) { ops::pad(view, out, 16, 16); },
      [&](cv::Mat& out) { cv::copyMakeBorder(in, out, 16, 16, 16, 16, cv::BORDER_CONSTANT); });
  compare(
      "flip, horizontal", kBgr, [&](const auto& out) { ops::flip(view, out, Flip::horizontal); },
      [&](cv::Mat& out) { cv::flip(in, out, 1); });
  compare(
      "rotate, 90", kBgr, [&](const auto& out) { ops::rotate(view, out, 90); },
      [&](cv::Mat& out) { cv::rotate(in, out, cv::ROTATE_90_CLOCKWISE); });
}

void copy_suite() {
  const cv::Mat in = noise(kFrame, CV_8UC3);
  const cv::Mat out(in.size(), in.type());
  const ImageView from = view_of(in, PixelFormat::bgr);
  const MutableImageView to = view_of(out, PixelFormat::rgb);
  contest("1920x1080", {{"Foveal", [&] { ops::cvt_color(from, to); }},
                        {"memcpy", [&] { std::memcpy(out.data, in.data, in.total() * 3); }}});
}

}  // namespace foveal::bench
