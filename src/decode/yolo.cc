#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "decode/activation.h"
#include "decode/box_decoder.h"
#include "decode/kinds.h"
#include "decode/split_layout.h"
#include "decode/yolo_layout.h"

namespace foveal {
namespace {

class YoloDecoder final : public BoxDecoder {
 public:
  explicit YoloDecoder(const DecodeContext& context)
      : BoxDecoder(context),
        output_(context, context.options.facts.outputs[0]),
        least_(before_activation(context.options.activation, threshold())) {}

 private:
  void collect(std::span<const TensorView> outputs, Size /*input*/) override {
    output_.load(outputs);
    const std::optional table = YoloTable::over(output_.tensor().shape, options().layout);
    if (!table) {
      output_.refuse(kYoloOutputs);
    }
    table_ = *table;
    if (table_.is_list()) {
      return collect_list();
    }
    context().require_classes(table_.classes());
    table_.layout == OutputLayout::v8 ? collect_planes() : collect_rows();
  }

  [[nodiscard]] float at(std::int64_t row, std::int64_t column) const {
    return table_.at(output_.values(), row, column);
  }

  void check(std::span<const float> scores) const {
    if (options().activation == Activation::none) {
      output_.require_scores(scores);
    }
  }

  /// Every row in use is checked, so that another layout shows on the first frame.
  void collect_list() {
    const bool is_v7 = table_.layout == OutputLayout::v7;
    for (std::int64_t row = 0; row < table_.rows; ++row) {
      const float stored = at(row, is_v7 ? 6 : 4);
      // Exporters fill the rows that are not in use with 0 or with -1.
      const auto is_filler = [](float value) { return value == 0 || value == -1; };
      if (options().activation == Activation::none && is_filler(stored) && is_filler(at(row, 5))) {
        continue;
      }
      check({&stored, 1});
      const std::optional class_id = as_class_number(at(row, 5), output_.tensor());
      if (!class_id) {
        output_.refuse(fmt::format(
            "its sixth column holds {:.4g}, which is no class number: check decode.layout",
            at(row, 5)));
      }
      if (is_v7 && at(row, 0) != 0) {
        output_.refuse("its first column is not the number of the one image: check decode.layout");
      }
      if (stored > least_) {
        add(table_.box(output_.values(), row), activated(options().activation, stored), *class_id);
      }
    }
  }

  /// Finds each box's highest score in the order of memory.
  void collect_planes() {
    highest_.assign(table_.rows, -INFINITY);
    for (std::int64_t column = table_.first_class(); column < table_.columns; ++column) {
      const std::span scores = output_.values().subspan(column * table_.rows, table_.rows);
      check(scores);
      std::ranges::transform(highest_, scores, highest_.begin(),
                             [](float a, float b) { return std::max(a, b); });
    }
    for (std::int64_t row = 0; row < table_.rows; ++row) {
      if (highest_[row] > least_) {
        collect_best_class(row, 1);
      }
    }
  }

  void collect_rows() {
    const bool has_objectness = table_.layout == OutputLayout::v5;
    for (std::int64_t row = 0; row < table_.rows; ++row) {
      const std::span scores =
          output_.values().subspan(row * table_.columns + 4, table_.columns - 4);
      const bool may_pass = !has_objectness || scores[0] > least_;
      if (may_pass || !is_score(scores[0])) {
        check(scores);
      }
      if (may_pass) {
        collect_best_class(row, has_objectness ? activated(options().activation, scores[0]) : 1);
      }
    }
  }

  void collect_best_class(std::int64_t row, float objectness) {
    std::int64_t best = table_.first_class();
    for (std::int64_t column = best + 1; column < table_.columns; ++column) {
      best = at(row, column) > at(row, best) ? column : best;
    }
    const float score = objectness * activated(options().activation, at(row, best));
    if (score > threshold()) {
      add(table_.box(output_.values(), row), score, best - table_.first_class());
    }
  }

  FloatOutput output_;
  /// The threshold before the activation.
  float least_;
  YoloTable table_{};
  std::vector<float> highest_;
};

void settle_yolo_list(Settler& settler, std::size_t index) {
  const OutputOrigin origin = settler.evidence.origin(index);
  const bool has_one_length =
      settler.evidence.pads_list || (origin.is_ranked && !origin.suppression);
  const Shape shape = has_one_length ? settler.shape_of(index) : settler.output(index).shape;
  ModelFacts& facts = settler.options.facts;
  if (shape.size() >= 2 && shape[shape.size() - 2] > 0) {
    facts.list_size = shape[shape.size() - 2];
  }
  facts.class_list_size = settler.evidence.model.boxes_per_class;
  settler.decide(BoxOrder::xyxy, kByConvention);
  settle_list(settler, index);
}

}  // namespace

void settle_yolo(Settler& settler) {
  DecodeOptions& options = settler.options;
  settle_detector(settler);
  settler.take({"layout"});
  settler.refuse_if(options.layout >= OutputLayout::nchw, "layout",
                    "must be v5, v7, v8, v8-transposed, end-to-end or split for a YOLO");
  if (is_split_head(settler.context())) {
    settler.decide(OutputLayout::split, kByShape);
    options.facts.outputs = choose_outputs(settler.context(), 0);
    return find_grid_maps(settler) ? settle_grid_maps(settler) : settle_split_yolo(settler);
  }
  settler.take({"boxes"});
  options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = options.facts.outputs[0];
  settle_yolo_layout(settler, index);
  settler.decide(Activation::none, kByConvention);
  if (options.has_ranked_rows()) {
    settle_yolo_list(settler, index);
  }
  settler.decide(BoxOrder::cxcywh, kByConvention);
  settle_unit(settler, index, Coordinates::pixels,
              [&](const Shape& shape, std::span<const float> values) {
                const std::optional table = YoloTable::over(shape, options.layout);
                std::vector<std::array<float, 4>> boxes;
                for (std::int64_t row = 0; table && row < table->rows; ++row) {
                  boxes.push_back(table->box(values, row));
                }
                const auto has_negative = [](const auto& box) { return std::ranges::min(box) < 0; };
                if (options.layout == OutputLayout::v5 &&
                    4 * std::ranges::count_if(boxes, has_negative) > std::ssize(boxes) &&
                    options.boxes == BoxOrder::cxcywh) {
                  settler.ask(index,
                              "many of its centres and sizes are negative, as before YOLOX's box "
                              "decoding: set decode.type to yolox");
                }
                return boxes;
              });
}

std::unique_ptr<Decoder> make_yolo_decoder(const DecodeContext& context) {
  if (context.options.layout == OutputLayout::split) {
    return context.options.facts.maps.empty() ? make_split_yolo_decoder(context)
                                              : make_grid_maps_decoder(context);
  }
  return std::make_unique<YoloDecoder>(context);
}

}  // namespace foveal
