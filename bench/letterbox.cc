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
  explicit TunedChain(Rect placed) : placed_(placed) {}

  void run(const cv::Mat& bgr) {
    cv::resize(bgr, resized_, {placed_.width, placed_.height}, 0, 0, cv::INTER_LINEAR);
    cv::copyMakeBorder(resized_, padded_, placed_.y, kSide - placed_.height - placed_.y, placed_.x,
                       kSide - placed_.width - placed_.x, cv::BORDER_CONSTANT,
                       cv::Scalar::all(114));
    cv::split(padded_, planes_.data());
    for (int i = 0; i < 3; ++i) {
      planes_[2 - i].convertTo(tensor.rowRange(i * kSide, (i + 1) * kSide), CV_32F, 1 / 255.0);
    }
  }

  cv::Mat tensor = cv::Mat(3 * kSide, kSide, CV_32F);

 private:
  Rect placed_;
  cv::Mat resized_;
  cv::Mat padded_;
  std::array<cv::Mat, 3> planes_;
};

}  // namespace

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
    TunedChain chain(preprocessor.geometry(size).placed);
    cv::Mat blob;
    contest(job, {{"Foveal", [&] { preprocessor.run(frame, tensor); }},
                  {"OpenCV, tuned", [&] { chain.run(bgr); }},
                  {"blobFromImageWithParams",
                   [&] { cv::dnn::blobFromImageWithParams(bgr, blob, params); }}});
    // OpenCV multiplies by 1/255 where PyTorch and Foveal divide, which moves the last bit.
    require_equal(job, cv::Mat(3 * kSide, kSide, CV_32F, tensor.view().data), chain.tensor, 1e-7);
  }
}

}  // namespace foveal::bench
