#include <fmt/format.h>

#include <array>
#include <opencv2/dnn.hpp>
#include <opencv2/imgproc.hpp>

#include "contest.h"

namespace foveal::bench {
namespace {

constexpr int kSide = 640;

/// What a careful user of OpenCV writes: every buffer is reused, and the planes are converted
/// straight into the tensor.
class TunedChain {
 public:
  explicit TunedChain(const Geometry& geometry)
      : tensor(3 * geometry.tensor.height, geometry.tensor.width, CV_32F),
        placed_(geometry.placed) {}

  void run(const cv::Mat& bgr) {
    const int side = tensor.cols;
    cv::resize(bgr, resized_, {placed_.width, placed_.height}, 0, 0, cv::INTER_LINEAR);
    if (placed_.x < 0) {
      cv::split(resized_(cv::Rect(-placed_.x, -placed_.y, side, side)), planes_.data());
    } else {
      cv::copyMakeBorder(resized_, padded_, placed_.y, side - placed_.height - placed_.y, placed_.x,
                         side - placed_.width - placed_.x, cv::BORDER_CONSTANT,
                         cv::Scalar::all(114));
      cv::split(padded_, planes_.data());
    }
    for (int i = 0; i < 3; ++i) {
      planes_[2 - i].convertTo(tensor.rowRange(i * side, (i + 1) * side), CV_32F, 1 / 255.0);
    }
  }

  /// OpenCV multiplies by 1/255 where PyTorch and Foveal divide, which moves the last bit.
  void require_same(const std::string& job, const Tensor& ours) const {
    require_equal(job, cv::Mat(tensor.size(), CV_32F, ours.view().data), tensor, 1e-7);
  }

  cv::Mat tensor;

 private:
  Rect placed_;
  cv::Mat resized_;
  cv::Mat padded_;
  std::array<cv::Mat, 3> planes_;
};

void from_nv12(const PreprocessOptions& options, Size size) {
  const std::string job = fmt::format("{}x{}", size.width, size.height);
  const cv::Mat nv12 = noise({size.width, size.height * 3 / 2}, CV_8U);
  const ImageView frame = view_of(nv12, PixelFormat::nv12);
  Preprocessor preprocessor(options);
  const Tensor tensor(DType::f32, preprocessor.shape(size));
  TunedChain chain(preprocessor.geometry(size));
  cv::Mat bgr;
  contest(job, {{"Foveal", [&] { preprocessor.run(frame, tensor); }},
                {"OpenCV, tuned", [&] {
                   cv::cvtColor(nv12, bgr, cv::COLOR_YUV2BGR_NV12);
                   chain.run(bgr);
                 }}});
  chain.require_same(job, tensor);
}

}  // namespace

void nv12_letterbox_suite() {
  for (const Size size : {Size{1280, 720}, Size{1600, 1200}, Size{1920, 1080}}) {
    from_nv12(Recipe().set("preset", "ultralytics").preprocess_options(), size);
  }
}

void nv12_crop_suite() {
  from_nv12({.size = {224, 224}, .fit = Fit::crop, .short_side = 256, .divisor = 255},
            {1920, 1080});
}

void letterbox_suite() {
  Preprocessor preprocessor(Recipe().set("preset", "ultralytics").preprocess_options());
  const cv::dnn::Image2BlobParams params(cv::Scalar::all(1 / 255.0), {kSide, kSide}, {}, true,
                                         CV_32F, cv::DNN_LAYOUT_NCHW, cv::dnn::DNN_PMODE_LETTERBOX,
                                         cv::Scalar::all(114));
  for (const Size size : {Size{1280, 720}, Size{1600, 1200}, Size{1920, 1080}, Size{2448, 2048}}) {
    const std::string job = fmt::format("{}x{}", size.width, size.height);
    const cv::Mat bgr = noise(size, CV_8UC3);
    const ImageView frame = view_of(bgr, PixelFormat::bgr);
    const Tensor tensor(DType::f32, preprocessor.shape(size));
    TunedChain chain(preprocessor.geometry(size));
    cv::Mat blob;
    contest(job, {{"Foveal", [&] { preprocessor.run(frame, tensor); }},
                  {"OpenCV, tuned", [&] { chain.run(bgr); }},
                  {"blobFromImageWithParams",
                   [&] { cv::dnn::blobFromImageWithParams(bgr, blob, params); }}});
    chain.require_same(job, tensor);
  }
}

}  // namespace foveal::bench
