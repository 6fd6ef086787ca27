#pragma once

#include <functional>
#include <opencv2/core.hpp>
#include <string>
#include <vector>

#include "foveal/foveal.h"

namespace foveal::bench {

inline constexpr Size kFrame{1920, 1080};

struct Contender {
  std::string name;
  std::function<void()> run;
};

/// Lets the contenders take turns for about `seconds`, so that all meet the same noise, and prints
/// a line of JSON with the milliseconds of every run.
void contest(const std::string& job, const std::vector<Contender>& contenders,
             double seconds = 1.5);

/// Throws unless the two differ nowhere by more than `tolerance`.
void require_equal(const std::string& job, const cv::Mat& ours, const cv::Mat& theirs,
                   double tolerance = 0);

/// Seeded noise. The kernels have no branches on pixel values, so a photograph takes as long.
cv::Mat noise(Size size, int type);

MutableImageView view_of(const cv::Mat& image, PixelFormat format);

void letterbox_suite();
void nv12_letterbox_suite();
void nv12_crop_suite();
void jpeg_suite(const std::string& image);
void colors_suite();
void geometry_suite();
void warps_suite();
void filters_suite();
void copy_suite();
void c_api_suite(const std::string& recipe, const std::string& image);
void peak_suite();
void executorch_suite(const std::string& model);
void threads_suite();
void backend_suite(const std::string& backend, const std::string& name, const std::string& path);
void pipeline_suite(const std::string& model, const std::string& image);
void chain_suite(const std::string& detector, const std::string& classifier,
                 const std::string& image);
void cascade_suite(const std::string& detector, const std::string& classifier,
                   const std::string& image);
void tracking_suite(const std::string& recipe);
/// Prints each frame's milliseconds from when it was due to its result.
void camera_suite(const std::string& model, const std::string& image, double seconds);

}  // namespace foveal::bench
