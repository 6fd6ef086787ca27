// A finished list in several outputs, as RT-DETR, torchvision, MMDeploy and PaddleDetection give
// it.

#include "tasks/task.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/formats.h"
#include "core/tensors.h"
#include "tasks/activation.h"
#include "tasks/detection/box_decoder.h"
#include "tasks/detection/mask_planes.h"
#include "tasks/list/form.h"
#include "tasks/outputs.h"

namespace foveal::tasks::list {
namespace {

/// What MMDetection, PaddleDetection and most of torchvision cut their lists to.
constexpr std::int64_t kUsualLength = 100;

struct ListOptions {
  std::optional<int> list_size;
};

const Table<ListOptions>& own_table() {
  static const Table<ListOptions> table({Table<ListOptions>::key<&ListOptions::list_size>(
      "decode.list_size", values::whole(1, kMaxSide),
      "List: the most boxes that the model gives, where its output's shape does not say.")});
  return table;
}

/// One of each box's values.
class ListColumn {
 public:
  ListColumn(const DecodeContext& context, const Place& place)
      : output(context, place.output), place_(place) {}

  [[nodiscard]] std::int64_t rows() const { return std::ssize(output.values()) / place_.columns; }
  [[nodiscard]] float at(std::int64_t row, int further = 0) const {
    return output.values()[row * place_.columns + place_.column + further];
  }

  FloatOutput output;

 private:
  Place place_;
};

class ListDecoder final : public BoxDecoder {
 public:
  ListDecoder(const DecodeContext& context, const ListForm& form, const ExtrasPlan& masks)
      : BoxDecoder(context, masks),
        boxes_(context, form.boxes),
        scores_(context, form.scores),
        classes_(context, form.classes) {}

 private:
  void collect(std::span<const TensorView> outputs, Size /*input*/) override {
    for (ListColumn* column : {&boxes_, &scores_, &classes_}) {
      column->output.load(outputs);
      if (column->rows() != boxes_.rows()) {
        column->output.refuse(fmt::format("there are {} boxes", boxes_.rows()));
      }
    }
    for (std::int64_t row = 0; row < boxes_.rows(); ++row) {
      // Exporters fill the rows that are not in use with this class.
      if (classes_.at(row) == -1) {
        continue;
      }
      const std::optional class_id = as_class_number(classes_.at(row), classes_.output.tensor());
      if (!class_id) {
        classes_.output.refuse(
            fmt::format("{:.4g} is no class number: check decode.outputs", classes_.at(row)));
      }
      const float score = activated(options().activation, scores_.at(row));
      scores_.output.require_scores({&score, 1});
      if (score > threshold()) {
        add({boxes_.at(row), boxes_.at(row, 1), boxes_.at(row, 2), boxes_.at(row, 3)}, score,
            *class_id, row);
      }
    }
  }

  ListColumn boxes_;
  ListColumn scores_;
  ListColumn classes_;
};

/// Planes of the input's size are pasted already. Small ones are those of Mask R-CNN's head.
ExtrasPlan settle_masks(Settler& settler, std::size_t index) {
  constexpr std::int64_t kLargestHead = 56;
  const Shape shape = settler.probe().outputs[index].shape();
  const auto [width, height] = settler.probe().input;
  const std::int64_t rows = shape.rbegin()[1];
  const bool may_be_head = rows == shape.back() && rows > 1 && rows <= kLargestHead;
  // With no box, pasted planes may have any size.
  const bool is_pasted =
      (shape.back() == width && rows == height) ||
      (!may_be_head && element_count(shape) == 0 && settler.output(index).shape.back() < 0);
  if (!is_pasted && !may_be_head) {
    settler.fail_ambiguous(index,
                           fmt::format("its masks cover neither the {}x{} input nor each its box; "
                                       "choose the other outputs with decode.outputs",
                                       width, height));
  }
  return settle_mask_planes(
      settler, {index, is_pasted ? MaskPlanes::Kind::pasted : MaskPlanes::Kind::over_box, 0.5F});
}

/// A graph that suppresses its boxes does not show where it then cuts their list.
void settle_open_length(Settler& settler, std::size_t boxes) {
  ModelFacts& facts = settler.options.facts;
  const Shape& declared = settler.output(boxes).shape;
  if (declared.size() >= 2 && declared.end()[-2] > 0 && !facts.suppression_limits_list) {
    return;
  }
  settler.accept_keys({"list_size"});
  const std::optional stated = settler.read(own_table()).list_size;
  if (stated || facts.suppression_limits_list || !facts.list_size) {
    const std::int64_t length = stated.value_or(kUsualLength);
    facts.list_size =
        facts.suppression_limits_list ? std::min(facts.list_size.value_or(length), length) : length;
    facts.assumes_list_size = !stated;
  }
}

MakeDecoder settle(Settler& settler) {
  ModelFacts& facts = settler.options.facts;
  settle_detector(settler);
  settler.accept_keys({"boxes"});
  const ListForm form = find_form(settler);
  const Place boxes = form.boxes;
  facts.outputs = {boxes.output, form.scores.output};
  facts.joins_boxes_and_scores = boxes.output == form.scores.output;
  settler.decide(Activation::none, kByConvention);
  settle_listed_rows(settler, boxes.output, /*is_padded=*/false);
  settle_open_length(settler, boxes.output);
  settle_unit(settler, boxes.output, Coordinates::pixels,
              [&](const Shape& /*shape*/, std::span<const float> values) {
                std::vector<std::array<float, 4>> all(values.size() / boxes.columns);
                for (std::size_t row = 0; row < all.size(); ++row) {
                  std::ranges::copy(values.subspan(row * boxes.columns + boxes.column, 4),
                                    all[row].begin());
                }
                return all;
              });
  return decoder_of<ListDecoder>(form,
                                 form.masks ? settle_masks(settler, *form.masks) : ExtrasPlan());
}

}  // namespace

Task task() {
  return {
      .name = "list",
      .settle = settle,
      .usual_score = 0.5F,
      .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
      .finds_only_boxes = true,
      .presets = {{"rt-detr", "RT-DETR, D-FINE and DEIM, as their own repositories export them", R"(
[preprocess]
size = [640, 640]
fit = "stretch"
resize = "pillow-bilinear"
channels = "rgb"
divisor = 255
[decode]
type = "list"
)",
                   Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::list
