#include "contest.h"

#include <fmt/ranges.h>

#include <cstdio>
#include <ctime>
#include <map>
#include <thread>

#include "core/fail.h"
#include "core/stopwatch.h"

namespace foveal::bench {
namespace {

/// ONNX Runtime's threads spin on after a run, and would take a core from the next contender.
void wait_until_idle() {
  for (std::clock_t before = 0; std::clock() - before > CLOCKS_PER_SEC / 2000;) {
    before = std::clock();
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace

void contest(const std::string& job, const std::vector<Contender>& contenders, double seconds) {
  constexpr int kLeastTurns = 9;
  constexpr double kTurnMs = 5;
  std::vector<std::vector<double>> times(contenders.size());
  double total_ms = 0;
  for (int turn = 0; turn < kLeastTurns || total_ms < seconds * 1e3; ++turn) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      wait_until_idle();
      // A turn's first run is not counted: it brings the contender's buffers back into the cache.
      contenders[i].run();
      Stopwatch stopwatch;
      for (const double end = total_ms + kTurnMs; total_ms < end;) {
        contenders[i].run();
        total_ms += times[i].emplace_back(stopwatch.lap());
      }
    }
  }
  std::vector<std::string> members;
  members.reserve(contenders.size());
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    members.push_back(
        fmt::format(R"("{}":[{:.5f}])", contenders[i].name, fmt::join(times[i], ",")));
  }
  fmt::print(R"({{"job":"{}","ms":{{{}}}}})"
             "\n",
             job, fmt::join(members, ","));
  std::fflush(stdout);
}

void require_equal(const std::string& job, const cv::Mat& ours, const cv::Mat& theirs,
                   double tolerance) {
  const double difference = cv::norm(ours, theirs, cv::NORM_INF);
  require(difference <= tolerance, "{}: the outputs differ by {}", job, difference);
}

cv::Mat noise(Size size, int type) {
  cv::Mat image(size.height, size.width, type);
  cv::RNG(1).fill(image, cv::RNG::UNIFORM, 0, 256);
  return image;
}

MutableImageView view_of(const cv::Mat& image, PixelFormat format) {
  const bool has_chroma_rows = format >= PixelFormat::nv12 && format <= PixelFormat::i420;
  const std::map<int, DType> types{{CV_8U, DType::u8},
                                   {CV_16U, DType::u16},
                                   {CV_16S, DType::i16},
                                   {CV_16F, DType::f16},
                                   {CV_32F, DType::f32}};
  const ImageSpec spec{format, image.cols, has_chroma_rows ? image.rows * 2 / 3 : image.rows,
                       types.at(image.depth())};
  return MutableImageView::over(spec, image.data, image.step * image.rows, image.step);
}

}  // namespace foveal::bench
