#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numbers>
#include <opencv2/imgproc.hpp>

#include "contest.h"
#include "core/fail.h"
#include "foveal/ops.h"

namespace foveal::bench {
namespace {

constexpr double kSeconds = 0.6;

/// Straightens a part that lies 15 degrees askew about the centre.
std::array<double, 6> rotation(Size size) {
  const double cos = std::cos(std::numbers::pi / 12);
  const double sin = std::sin(std::numbers::pi / 12);
  const double x = size.width / 2.0;
  const double y = size.height / 2.0;
  return {cos, sin, x - cos * x - sin * y, -sin, cos, y + sin * x - cos * y};
}

/// The maps that undo a lens's barrel distortion.
std::array<cv::Mat, 2> lens_maps(Size size) {
  std::array maps{cv::Mat(size.height, size.width, CV_32F),
                  cv::Mat(size.height, size.width, CV_32F)};
  const cv::Point2d centre(size.width / 2.0, size.height / 2.0);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const cv::Point2d ray = cv::Point2d(x, y) - centre;
      const cv::Point2d seen = centre + ray * (1 - 0.1 * ray.dot(ray) / centre.dot(centre));
      maps[0].at<float>(y, x) = static_cast<float>(seen.x);
      maps[1].at<float>(y, x) = static_cast<float>(seen.y);
    }
  }
  return maps;
}

/// A point within rounding error of the middle of two pixels may take either.
void require_equal_but_for_ties(const std::string& job, const cv::Mat& ours,
                                const cv::Mat& theirs) {
  const cv::Mat differs = ours != theirs;
  const int count = cv::countNonZero(differs.reshape(1));
  require(count < ours.total() * ours.channels() / 1e3, "{}: {} samples differ", job, count);
}

}  // namespace

void warps_suite() {
  constexpr Size kSize{1920, 1080};
  const cv::Mat image = noise(kSize, CV_8UC3);
  const cv::Mat ours = image.clone();
  cv::Mat theirs = image.clone();
  const ImageView in = view_of(image, PixelFormat::bgr);
  const MutableImageView out = view_of(ours, PixelFormat::bgr);
  const std::array affine = rotation(kSize);
  const std::array keystone{1.05, 0.12, -60.0, 0.02, 1.15, -40.0, 2e-5, 1.1e-4, 1.0};
  const std::array maps = lens_maps(kSize);
  const ImageView map_x = view_of(maps[0], PixelFormat::gray);
  const ImageView map_y = view_of(maps[1], PixelFormat::gray);

  for (const bool linear : {true, false}) {
    const ops::Sampling sampling{linear ? ops::Interpolation::linear : ops::Interpolation::nearest};
    const int flag = linear ? cv::INTER_LINEAR : cv::INTER_NEAREST;
    const auto race = [&](std::string_view op, const auto& foveal, const auto& opencv) {
      const std::string job = fmt::format("{}, {}", op, linear ? "linear" : "nearest");
      contest(job, {{"Foveal", foveal}, {"OpenCV", opencv}}, kSeconds);
      if (linear || op == "remap") {
        require_equal(job, ours, theirs, linear ? 1 : 0);
      } else {
        require_equal_but_for_ties(job, ours, theirs);
      }
    };
    race(
        "warp_affine", [&] { ops::warp_affine(in, out, affine, sampling); },
        [&] { cv::warpAffine(image, theirs, cv::Matx23d(affine.data()), image.size(), flag); });
    race(
        "warp_perspective", [&] { ops::warp_perspective(in, out, keystone, sampling); },
        [&] {
          cv::warpPerspective(image, theirs, cv::Matx33d(keystone.data()), image.size(), flag);
        });
    race(
        "remap", [&] { ops::remap(in, out, map_x, map_y, sampling); },
        [&] { cv::remap(image, theirs, maps[0], maps[1], flag); });
  }
}

void threads_suite() {
  constexpr Size kSize{3840, 2160};
  const std::string job = "warp_affine, 4K";
  const cv::Mat image = noise(kSize, CV_8UC3);
  const cv::Mat by_two = image.clone();
  const cv::Mat by_one = image.clone();
  const auto warp = [&](const cv::Mat& out, int threads) {
    ops::warp_affine(view_of(image, PixelFormat::bgr), view_of(out, PixelFormat::bgr),
                     rotation(kSize), {}, {threads});
  };
  contest(job,
          {{"Two threads", [&] { warp(by_two, 2); }}, {"One thread", [&] { warp(by_one, 1); }}});
  require_equal(job, by_two, by_one);
}

}  // namespace foveal::bench
