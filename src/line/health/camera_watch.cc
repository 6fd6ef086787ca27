#include "line/health/camera_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace foveal::health {
namespace {

/// Shares of the baseline's.
constexpr double kDarkBelow = 0.75;
constexpr double kBlurredBelow = 0.75;
/// A stream repeats a still scene exactly from one key frame to the next.
constexpr int kMostRepeats = 64;

/// Drift is judged on the latest so many results, once there are half as many.
constexpr std::size_t kWindow = 200;
/// In standard errors. It is high, since the test is made again for each part.
constexpr double kSignificant = 5;
/// A smaller change of the mean score or of the NG rate is no alarm, however sure it is.
constexpr double kLeastDrift = 0.05;
/// An alarm falls only below this share of its limit.
constexpr double kHysteresis = 0.7;

template <class T>
double mean_after_adding(std::deque<T>& window, T value) {
  window.push_back(value);
  if (window.size() > kWindow) {
    window.pop_front();
  }
  return std::accumulate(window.begin(), window.end(), 0.0) / static_cast<double>(window.size());
}

/// Sets `alarm` to `value` while `drift` is too large for the spread of single values.
void weigh(double value, double drift, double deviation, double count, double baseline_count,
           std::optional<double>& alarm) {
  const double limit =
      std::max(kLeastDrift, kSignificant * deviation * std::sqrt(1 / count + 1 / baseline_count));
  const bool is_raised = 2 * count >= kWindow && drift > limit * (alarm ? kHysteresis : 1);
  alarm = is_raised ? std::optional(value) : std::nullopt;
}

}  // namespace

void CameraWatch::Vote::add(bool fails) {
  (latest <<= 1)[0] = fails;
  is_raised = 4 * latest.count() >= (is_raised ? 1 : 3) * latest.size();
}

void CameraWatch::add_frame(const Look& look) {
  repeats_ = look.fingerprint == look_.fingerprint ? std::min(repeats_ + 1, kMostRepeats) : 0;
  look_ = look;
  dark_.add(baseline_ && look.brightness < kDarkBelow * baseline_->brightness);
  blurred_.add(baseline_ && look.sharpness < kBlurredBelow * baseline_->sharpness);
}

void CameraWatch::add_result(bool is_ng, double score) {
  if (!baseline_) {
    high_rate_ = drifted_score_ = std::nullopt;
    return;
  }
  // A frozen picture is one part, however often it comes.
  if (repeats_ > 0) {
    return;
  }
  const Baseline& usual = *baseline_;
  const auto images = static_cast<double>(usual.images);
  const double rate = mean_after_adding(verdicts_, is_ng);
  const auto count = static_cast<double>(verdicts_.size());
  const double pooled = (rate * count + static_cast<double>(usual.ng)) / (count + images);
  weigh(rate, rate - static_cast<double>(usual.ng) / images, std::sqrt(pooled * (1 - pooled)),
        count, images, high_rate_);
  if (!is_ng && usual.ng < usual.images && std::isfinite(score)) {
    const double mean = mean_after_adding(scores_, score);
    const double squares =
        std::inner_product(scores_.begin(), scores_.end(), scores_.begin(), 0.0) /
        static_cast<double>(scores_.size());
    // A few images may happen to spread little.
    const double deviation =
        std::max(usual.score_deviation, std::sqrt(std::max(squares - mean * mean, 0.0)));
    weigh(mean, std::abs(mean - usual.score_mean), deviation, static_cast<double>(scores_.size()),
          static_cast<double>(usual.images - usual.ng), drifted_score_);
  }
}

std::vector<Alarm> CameraWatch::alarms() const {
  using Kind = Alarm::Kind;
  const Baseline usual = baseline_.value_or(Baseline{.images = 1});
  std::vector<Alarm> raised;
  if (dark_.is_raised) {
    raised.push_back(
        {Kind::dark,
         fmt::format("the picture is dark: its brightness is {:.0f}, and was at least {:.0f}",
                     look_.brightness, usual.brightness)});
  }
  if (blurred_.is_raised) {
    raised.push_back(
        {Kind::blurred,
         fmt::format("the picture is blurred: its sharpness is {:.2f}, and was at least {:.2f}",
                     look_.sharpness, usual.sharpness)});
  }
  if (repeats_ == kMostRepeats) {
    raised.push_back(
        {Kind::frozen,
         fmt::format("the picture is frozen: {} frames in a row were the same", kMostRepeats)});
  }
  if (drifted_score_) {
    raised.push_back(
        {Kind::score_drift, fmt::format("good parts score {:.2f} on average, and scored {:.2f}",
                                        *drifted_score_, usual.score_mean)});
  }
  if (high_rate_) {
    raised.push_back(
        {Kind::ng_rate,
         fmt::format("{:.0f} % of the latest parts are NG, and {:.0f} % were", 100 * *high_rate_,
                     100.0 * static_cast<double>(usual.ng) / static_cast<double>(usual.images))});
  }
  return raised;
}

}  // namespace foveal::health
