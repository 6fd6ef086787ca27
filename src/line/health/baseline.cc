#include "line/health/baseline.h"

#include <algorithm>
#include <numeric>

#include "core/fail.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/json.h"

namespace foveal::health {
namespace {

constexpr int kBaselineVersion = 1;

double low_end_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 100];
}

}  // namespace

Baseline Baseline::read(const std::filesystem::path& path) {
  const Json json =
      Json::parse(read_text(path, ErrorCode::bad_file), nullptr, /*allow_exceptions=*/false);
  const auto number = [&](const char* key, double most) {
    const auto found = json.find(key);
    if (found == json.end() || !found->is_number() || found->get<double>() < -most ||
        found->get<double>() > most) {
      fail(ErrorCode::bad_file, "{} has no sound '{}'; `foveal check --baseline` writes a baseline",
           path.string(), key);
    }
    return found->get<double>();
  };
  const auto count = [&](const char* key) {
    return static_cast<std::size_t>(std::abs(number(key, 1e15)));
  };
  if (const std::size_t version = count("baseline_version"); version != kBaselineVersion) {
    fail(ErrorCode::bad_file, "{} is a baseline of version {}, and this release reads version {}",
         path.string(), version, kBaselineVersion);
  }
  const Baseline baseline{
      count("images"), number("brightness", 255),  number("sharpness", 1e3),
      count("ng"),     number("score_mean", 1e30), number("score_deviation", 1e30)};
  if (baseline.images == 0 || baseline.ng > baseline.images) {
    fail(ErrorCode::bad_file, "{} is damaged: it has {} NG of {} images", path.string(),
         baseline.ng, baseline.images);
  }
  return baseline;
}

void Baseline::write(const std::filesystem::path& path) const {
  const Json json{{"baseline_version", kBaselineVersion},
                  {"images", images},
                  {"brightness", rounded(brightness, 2)},
                  {"sharpness", rounded(sharpness, 4)},
                  {"ng", ng},
                  {"score_mean", rounded(score_mean, 4)},
                  {"score_deviation", rounded(score_deviation, 4)}};
  write_file(path, bytes_of(json.dump(2) + '\n'));
}

void BaselineTally::add(const Look& look, const Result& result) {
  brightness_.push_back(look.brightness);
  sharpness_.push_back(look.sharpness);
  if (!result.verdict || result.verdict->ok) {
    scores_.push_back(score_of(result));
  }
}

Baseline BaselineTally::baseline() const {
  const double count = std::max<double>(scores_.size(), 1);
  const double mean = std::reduce(scores_.begin(), scores_.end()) / count;
  const double squares =
      std::inner_product(scores_.begin(), scores_.end(), scores_.begin(), 0.0) / count;
  return {brightness_.size(),
          low_end_of(brightness_),
          low_end_of(sharpness_),
          brightness_.size() - scores_.size(),
          mean,
          std::sqrt(std::max(squares - mean * mean, 0.0))};
}

}  // namespace foveal::health
