#include <opencv2/imgproc.hpp>

#include "contest.h"
#include "foveal/ops.h"

namespace foveal::bench {
namespace {

/// A frame, and an output for each side that is reused from run to run.
class Match {
 public:
  explicit Match(int channels, int out_depth = CV_8U)
      : frame(noise(kFrame, CV_8UC(channels))),
        theirs(frame.size(), CV_MAKETYPE(out_depth, channels)),
        ours(theirs.clone()),
        in(view_of(frame, channels == 1 ? PixelFormat::gray : PixelFormat::bgr)),
        out(view_of(ours, in.format)) {}

  void play(const std::string& job, const std::function<void()>& foveal,
            const std::function<void()>& opencv, double tolerance = 0) const {
    contest(job, {{"Foveal", foveal}, {"OpenCV", opencv}}, 0.6);
    require_equal(job, ours, theirs, tolerance);
  }

  cv::Mat frame;
  cv::Mat theirs;
  cv::Mat ours;
  ImageView in;
  MutableImageView out;
};

void linear_filters() {
  Match m(3);
  for (const int side : {5, 31}) {
    m.play(
        cv::format("box_blur %dx%d", side, side), [&] { ops::box_blur(m.in, m.out, {side, side}); },
        [&] { cv::blur(m.frame, m.theirs, {side, side}); });
  }
  m.play(
      "gaussian_blur 5x5", [&] { ops::gaussian_blur(m.in, m.out, 5); },
      [&] { cv::GaussianBlur(m.frame, m.theirs, {5, 5}, 0); });
  m.play(
      "gaussian_blur 7x7, sigma 1.5", [&] { ops::gaussian_blur(m.in, m.out, 7, 1.5); },
      [&] { cv::GaussianBlur(m.frame, m.theirs, {7, 7}, 1.5); });

  // OpenCV's float sums depend on the processor, so a result near a half may round either way.
  const std::vector<float> taps{-0.07F, 0.29F, 0.53F, 0.31F, -0.06F};
  m.play(
      "separable_filter 5x5", [&] { ops::separable_filter(m.in, m.out, taps, taps); },
      [&] { cv::sepFilter2D(m.frame, m.theirs, -1, taps, taps); }, 1);
  const cv::Matx33f kernel(-0.1F, -0.2F, -0.1F, -0.2F, 2.2F, -0.2F, -0.1F, -0.2F, -0.1F);
  m.play(
      "filter_2d 3x3", [&] { ops::filter_2d(m.in, m.out, kernel.val, {3, 3}); },
      [&] { cv::filter2D(m.frame, m.theirs, -1, kernel); }, 1);

  Match edges(1, CV_16S);
  edges.play(
      "sobel 3x3, gray to i16", [&] { ops::sobel(edges.in, edges.out, 1, 0); },
      [&] { cv::Sobel(edges.frame, edges.theirs, CV_16S, 1, 0); });
}

void medians() {
  Match m(3);
  for (const int side : {3, 5}) {
    m.play(
        cv::format("median_blur %dx%d", side, side), [&] { ops::median_blur(m.in, m.out, side); },
        [&] { cv::medianBlur(m.frame, m.theirs, side); });
  }
}

void thresholds() {
  Match m(1);
  m.play(
      "threshold, gray", [&] { ops::threshold(m.in, m.out, 127); },
      [&] { cv::threshold(m.frame, m.theirs, 127, 255, cv::THRESH_BINARY); });
  m.play(
      "threshold at otsu_level, gray",
      [&] { ops::threshold(m.in, m.out, static_cast<float>(ops::otsu_level(m.in))); },
      [&] { cv::threshold(m.frame, m.theirs, 0, 255, cv::THRESH_BINARY | cv::THRESH_OTSU); });
}

void morphology() {
  struct Job {
    const char* name;
    decltype(&ops::erode) ours;
    cv::MorphTypes theirs;
    int side;
    bool ellipse = false;
  };
  Match m(1);
  for (const Job& job :
       {Job{"erode", ops::erode, cv::MORPH_ERODE, 3}, Job{"erode", ops::erode, cv::MORPH_ERODE, 15},
        Job{"erode", ops::erode, cv::MORPH_ERODE, 101},
        Job{"dilate", ops::dilate, cv::MORPH_DILATE, 7, true},
        Job{"morph_open", ops::morph_open, cv::MORPH_OPEN, 5},
        Job{"morph_close", ops::morph_close, cv::MORPH_CLOSE, 5},
        Job{"morph_gradient", ops::morph_gradient, cv::MORPH_GRADIENT, 3}}) {
    const ops::Element element{
        {job.side, job.side},
        job.ellipse ? ops::ElementShape::ellipse : ops::ElementShape::rectangle};
    const cv::Mat mask = cv::getStructuringElement(job.ellipse ? cv::MORPH_ELLIPSE : cv::MORPH_RECT,
                                                   {job.side, job.side});
    m.play(
        cv::format("%s %dx%d%s, gray", job.name, job.side, job.side, job.ellipse ? " ellipse" : ""),
        [&] { job.ours(m.in, m.out, element, {}); },
        [&] { cv::morphologyEx(m.frame, m.theirs, job.theirs, mask); });
  }
}

}  // namespace

void filters_suite() {
  linear_filters();
  medians();
  thresholds();
  morphology();
}

}  // namespace foveal::bench
