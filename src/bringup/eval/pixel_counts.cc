#include "bringup/eval/pixel_counts.h"

#include <algorithm>
#include <limits>
#include <vector>

namespace foveal::eval {
namespace {

constexpr int kUnclassed = -1;
constexpr int kUnjudged = -2;

template <class Sample>
void count_row(std::span<const int> truth, const Sample* found, std::map<int, Counts>& counts) {
  const auto class_at = [&](std::size_t x) {
    return found[x] == std::numeric_limits<Sample>::max() ? kUnclassed : int{found[x]};
  };
  for (std::size_t begin = 0, end = 0; begin < truth.size(); begin = end) {
    const int wanted = truth[begin];
    const int given = class_at(begin);
    while (end < truth.size() && truth[end] == wanted && class_at(end) == given) {
      ++end;
    }
    if (wanted != kUnjudged) {
      counts[wanted].labelled += end - begin;
      counts[given].predicted += end - begin;
      counts[given].correct += wanted == given ? end - begin : 0;
    }
  }
}

}  // namespace

std::map<int, Counts> count_pixels(std::span<const Object> objects, Size image, const Image& mask,
                                   std::optional<int> background) {
  const std::size_t width = image.width;
  std::vector<int> truth(width * image.height, background.value_or(kUnclassed));
  for (const Object& object : objects) {
    for (const auto& [y, begin, end] : object.pixels.value_or(ops::Region())) {
      std::fill_n(&truth[y * width + begin], end - begin,
                  object.is_crowd ? kUnjudged : object.class_id);
    }
  }
  std::map<int, Counts> counts;
  for (int y = 0; y < image.height; ++y) {
    const std::span row = std::span(truth).subspan(y * width, width);
    if (mask.dtype == DType::u16) {
      count_row(row, reinterpret_cast<const std::uint16_t*>(mask.row(y)), counts);
    } else {
      count_row(row, mask.row(y), counts);
    }
  }
  counts.erase(kUnclassed);
  return counts;
}

}  // namespace foveal::eval
