// Lines of text from a map of probabilities, as in DBNet and PP-OCR's detector.

#include "tasks/task.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

#include "ops/homography.h"
#include "ops/regions/scan.h"
#include "results/detections.h"
#include "results/fields/corners.h"
#include "tasks/outputs.h"
#include "tasks/text_lines/line.h"

namespace foveal::tasks::text_lines {
namespace {

using ops::Vertex;

constexpr std::string_view kMapOutput = "decode.type text-lines needs one map, such as [1,1,H,W]";

struct LineOptions {
  float pixel_score = 0.3F;
  float unclip = 1.6F;
};

const Table<LineOptions>& own_table() {
  using T = Table<LineOptions>;
  static const T table({
      T::key<&LineOptions::pixel_score>("decode.pixel_score", values::kFraction,
                                        "Text-lines: a pixel is text above this."),
      T::key<&LineOptions::unclip>("decode.unclip", values::Number{0, 10},
                                   "Text-lines: grow each box by this x its area / its perimeter."),
  });
  return table;
}

class LineDecoder final : public Decoder {
 public:
  LineDecoder(const DecodeContext& context, LineOptions own)
      : context_(context), own_(own), map_(context, context.options.facts.outputs[0]) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    map_.load(outputs);
    const std::span axes = map_.axes(2, kMapOutput);
    map_.require_scores(map_.values());
    size_ = {static_cast<int>(axes[1]), static_cast<int>(axes[0])};
    ops::Region text;
    for (int y = 0; y < size_.height; ++y) {
      ops::add_runs_above(row(y), row(y), 0, own_.pixel_score, {y, 0, size_.width}, text);
    }
    std::vector<Line> found;
    for (const ops::Region& region : ops::components_of(text)) {
      if (const Line line = line_of(region);
          line.score() > context_.options.threshold() && !line.is_thin()) {
        found.push_back(line);
      }
    }
    std::ranges::stable_sort(found, std::greater(), &Line::score);
    const int most = context_.options.max_detections;
    if (std::ssize(found) < most) {
      join_words(found, own_.unclip);
      std::ranges::stable_sort(found, std::greater(), &Line::score);
    }
    for (auto line = found.begin(); line != found.end() && std::ssize(result.detections) < most;
         ++line) {
      add_line(*line, geometry, result.detections);
    }
    result.full_list = full_at(result.detections, most);
  }

 private:
  [[nodiscard]] const float* row(int y) const {
    return map_.values().data() + std::ptrdiff_t{y} * size_.width;
  }

  [[nodiscard]] Line line_of(const ops::Region& region) const {
    double sum = 0;
    ops::Polygon outline;
    for (const auto& [y, begin, end] : region) {
      sum += std::reduce(row(y) + begin, row(y) + end);
      for (const double x : {begin, end}) {
        outline.insert(outline.end(), {{x, y + 0.0}, {x, y + 1.0}});
      }
    }
    return {outline, sum, static_cast<double>(ops::pixels_in(region))};
  }

  void add_line(const Line& line, const Geometry& geometry, std::vector<Detection>& lines) const {
    const Homography to_frame = ops::adjugate(ops::frame_to_tensor(geometry));
    ops::Polygon corners = line.corners(line.growth(own_.unclip));
    for (Vertex& corner : corners) {
      const auto [x, y] = ops::project(to_frame, corner.x * geometry.tensor.width / size_.width,
                                       corner.y * geometry.tensor.height / size_.height);
      corner = {x, y};
    }
    const Box box = clipped(box_around(corners), geometry.region);
    if (box.x1 < box.x2 && box.y1 < box.y2) {
      set_corners(lines.emplace_back(Detection{0, context_.label(0), line.score(), box}), corners);
    }
  }

  DecodeContext context_;
  LineOptions own_;
  FloatOutput map_;
  Size size_;
};

MakeDecoder settle(Settler& settler) {
  settler.accept_keys({"score", "max_detections", "pixel_score", "unclip"});
  settler.options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = settler.options.facts.outputs[0];
  if (const Shape shape = settler.shape_of(index); shape.size() < 3 || !last_axes(shape, 2)) {
    refuse_shape(settler.output(index).name, shape, kMapOutput);
  }
  if (settler.labels.empty()) {
    settler.labels = {"text"};
  }
  settler.context().require_classes(1);
  settler.declare_field("boxes");
  settler.declare_field("corners");
  return decoder_of<LineDecoder>(settler.read(own_table()));
}

}  // namespace

Task task() {
  return {.name = "text-lines",
          .settle = settle,
          .usual_score = 0.5F,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .presets = {{"ppocr-det", "PP-OCR's detector of text lines", R"(
[preprocess]
size = [960, 960]
fit = "letterbox"
upscale = false
stride = 32
anchor = "top-left"
pad = 128
resize = "opencv-linear"
channels = "bgr"
divisor = 255
mean = [0.485, 0.456, 0.406]
std = [0.229, 0.224, 0.225]
[decode]
type = "text-lines"
)",
                       Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::text_lines
