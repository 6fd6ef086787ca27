#include "pipeline/cascade/crops.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "pipeline/executors/timings.h"
#include "results/fields/corners.h"

namespace foveal {
namespace {

using ops::Vertex;

/// A line that scores less may be upside down. The longest has to be surer, since it turns the
/// rest.
constexpr float kSureOfLine = 0.9F;
constexpr float kSureOfLongest = 0.97F;

TurnedBox turned_box(const ops::Polygon& corners) {
  const auto length = [](Vertex side) { return std::hypot(side.x, side.y); };
  Vertex along = corners[0] - corners[3];
  Vertex across = corners[0] - corners[1];
  if (length(along) < length(across)) {
    std::swap(along, across);
  }
  TurnedBox box{0.5 * (corners[0] + corners[2]), {1, 0}, length(along), length(across)};
  if (box.width > 0) {
    box.way = (along < Vertex{0, 0} ? -1 : 1) / box.width * along;
  }
  return box;
}

FramePart crop_of(const ImageView& frame, const TurnedBox& box, float margin) {
  FramePart crop(frame);
  crop.turned = box;
  crop.margin = margin;
  crop.turned->width *= 1 + 2 * margin;
  crop.turned->height *= 1 + 2 * margin;
  return crop;
}

FramePart crop_of(const ImageView& frame, const Detection& detection, float margin) {
  if (const ops::Polygon corners = corners_of(detection); !corners.empty()) {
    return crop_of(frame, turned_box(corners), margin);
  }
  const auto [x1, y1, x2, y2] = detection.box;
  const float x = margin * (x2 - x1);
  const float y = margin * (y2 - y1);
  FramePart crop(frame);
  crop.box = {x1 - x, y1 - y, x2 + x, y2 + y};
  crop.margin = margin;
  return crop;
}

/// A box that is nearly square, as around one character, has no long side to go by.
TurnedBox facing(TurnedBox box, Vertex way) {
  constexpr double kLeastElongated = 2;
  const Vertex across{-box.way.y, box.way.x};
  if (box.width < kLeastElongated * box.height &&
      std::abs(dot(across, way)) > std::abs(dot(box.way, way))) {
    box = {box.centre, across, box.height, box.width};
  }
  box.way = (dot(box.way, way) < 0 ? -1 : 1) * box.way;
  return box;
}

class LineReader {
 public:
  LineReader(LaterModel& model, const ImageView& frame, LaterModel::Caller& caller)
      : model_(model), frame_(frame), caller_(caller) {}

  /// Reads each line, and those below `sure` also upside down, in which case it may turn them.
  std::vector<Later> read(std::span<TurnedBox> lines, float sure) {
    std::vector<Later> read = read_as_they_are(lines);
    std::vector<TurnedBox> turned;
    const auto is_doubtful = [&](const Later& one) {
      return !one.error && one.result.text_score < sure;
    };
    for (std::size_t i = 0; i < lines.size(); ++i) {
      if (is_doubtful(read[i])) {
        turned.emplace_back(lines[i]).way = -1 * lines[i].way;
      }
    }
    std::vector<Later> again = read_as_they_are(turned);
    for (std::size_t i = 0, next = 0; i < lines.size(); ++i) {
      if (!is_doubtful(read[i])) {
        continue;
      }
      Later& other = again[next];
      if (other.error || other.result.text_score > read[i].result.text_score + kClearlyBetter) {
        std::swap(read[i], other);
        lines[i] = turned[next];
      }
      add_stages(other.result.ms, read[i].result.ms);
      ++next;
    }
    return read;
  }

 private:
  static constexpr float kClearlyBetter = 0.02F;

  std::vector<Later> read_as_they_are(std::span<const TurnedBox> lines) {
    std::vector<FramePart> crops;
    for (const TurnedBox& line : lines) {
      crops.push_back(crop_of(frame_, line, model_.options().margin));
    }
    return model_.run(crops, caller_);
  }

  LaterModel& model_;
  const ImageView& frame_;
  LaterModel::Caller& caller_;
};

/// Digits such as 6699 read well both ways up, so the longest line says which way the others go.
std::vector<Later> read_lines(LineReader reader, std::span<Detection* const> detections) {
  std::vector<TurnedBox> lines;
  for (const Detection* detection : detections) {
    lines.push_back(turned_box(corners_of(*detection)));
  }
  const auto elongation = [](const TurnedBox& box) {
    return box.width / std::max(box.height, 1.0);
  };
  const std::size_t longest = std::ranges::max_element(lines, {}, elongation) - lines.begin();
  std::swap(lines.front(), lines[longest]);
  lines.front() = facing(lines.front(), {1, 0});
  std::vector<Later> read = reader.read({lines.data(), 1}, kSureOfLongest);
  const std::span others = std::span(lines).subspan(1);
  for (TurnedBox& line : others) {
    line = facing(line, lines.front().way);
  }
  std::ranges::move(reader.read(others, kSureOfLine), std::back_inserter(read));
  std::swap(lines.front(), lines[longest]);
  std::swap(read.front(), read[longest]);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    set_corners(*detections[i], lines[i].corners());
  }
  return read;
}

}  // namespace

std::vector<Later> run_on_crops(LaterModel& model, const ImageView& frame,
                                std::span<Detection* const> detections,
                                LaterModel::Caller& caller) {
  if (!detections.empty() && model.reads_line() && !corners_of(*detections.front()).empty()) {
    return read_lines({model, frame, caller}, detections);
  }
  std::vector<FramePart> crops;
  crops.reserve(detections.size());
  for (const Detection* detection : detections) {
    crops.push_back(crop_of(frame, *detection, model.options().margin));
  }
  return model.run(crops, caller);
}

}  // namespace foveal
