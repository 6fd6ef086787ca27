#include "tasks/detection/box_decoder.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <tuple>

#include "core/fail.h"
#include "results/detections.h"

namespace foveal {
namespace {

/// A box in fractions may overhang its image, but a detector's are not all within two pixels.
constexpr float kLargestFraction = 2;

Box to_corners(const std::array<float, 4>& values, BoxOrder order) {
  const auto [a, b, c, d] = values;
  switch (order) {
    case BoxOrder::yxyx: return {b, a, d, c};
    case BoxOrder::cxcywh: return {a - c / 2, b - d / 2, a + c / 2, b + d / 2};
    default: return {a, b, c, d};
  }
}

/// The input's pixels in one unit of the model's boxes.
std::array<float, 2> unit_of(const DecodeOptions& options, const Geometry& geometry) {
  const auto [width, height] = geometry.tensor;
  const auto pair = [](double x, double y) {
    return std::array{static_cast<float>(x), static_cast<float>(y)};
  };
  if (options.coordinates != Coordinates::frame) {
    return options.coordinates == Coordinates::fractions ? pair(width, height) : pair(1, 1);
  }
  return options.facts.divides_by_scale
             ? pair(geometry.scale_x, geometry.scale_y)
             : pair(1.0 * width / geometry.picture.width, 1.0 * height / geometry.picture.height);
}

void settle_frame_unit(Settler& settler) {
  const auto [size, scale] = settler.evidence.told;
  if (size || scale) {
    settler.decide(Coordinates::frame, "[model.inputs]");
  }
  settler.refuse_if(settler.options.coordinates == Coordinates::frame && size == scale,
                    "coordinates",
                    "can be frame only if [model.inputs] gives either frame-size or scale");
  settler.options.facts.divides_by_scale = scale;
}

}  // namespace

Box BoxDecoder::in_pixels(const std::array<float, 4>& values) const {
  const Box box = to_corners(values, options().boxes);
  return {box.x1 * unit_[0], box.y1 * unit_[1], box.x2 * unit_[0], box.y2 * unit_[1]};
}

void BoxDecoder::check_box(const Box& box, const std::array<float, 4>& values) const {
  const auto refuse = [&](std::string_view fault, std::string_view advice) {
    fail(ErrorCode::bad_recipe, "the model gave the box ({:.4g}, {:.4g}, {:.4g}, {:.4g}), {}; {}",
         values[0], values[1], values[2], values[3], fault, advice);
  };
  const auto width = static_cast<float>(input_.width);
  const auto height = static_cast<float>(input_.height);
  const bool in_fractions = options().coordinates == Coordinates::fractions;
  // A head that regresses each side by itself may cross two of them by a little.
  constexpr float kMostCrossing = 0.02F;
  if (box.x1 - box.x2 > kMostCrossing * width || box.y1 - box.y2 > kMostCrossing * height) {
    refuse("which is inside out", "check decode.boxes and decode.layout");
  }
  if (std::abs((box.x1 + box.x2) / width - 1) > 3 || std::abs((box.y1 + box.y2) / height - 1) > 3) {
    refuse(
        fmt::format("which lies far outside its {}x{} input", input_.width, input_.height),
        in_fractions ? "set decode.coordinates to pixels" : "check decode.type and decode.layout");
  }
  const bool is_under_a_pixel = std::min(box.x2 - box.x1, box.y2 - box.y1) < 1;
  if (!in_fractions && std::max(box.x2, box.y2) <= kLargestFraction &&
      (is_under_a_pixel || options().facts.assumes_unit)) {
    refuse("which is too small to be in pixels", "set decode.coordinates to fractions");
  }
}

void BoxDecoder::add(const std::array<float, 4>& values, float score, int class_id,
                     std::int64_t row) {
  const Box box = in_pixels(values);
  if (!std::isfinite(box.x2 - box.x1 + (box.y2 - box.y1) + score)) {
    fail(ErrorCode::runtime_failed,
         "the model gave an infinite box or score; check the normalisation and decode.type");
  }
  context_.require_label(class_id);
  // Evaluation goes down to scores whose boxes no training has shaped.
  constexpr float kLeastTrusted = 0.05F;
  if (score >= kLeastTrusted) {
    check_box(box, values);
  }
  boxes_.push_back(box);
  scores_.push_back(score);
  classes_.push_back(class_id);
  rows_.push_back(row);
}

void BoxDecoder::note_full_list(float lowest_score, std::int64_t size) {
  full_list_ = fuller(full_list_, FullList{lowest_score, fmt::format("the model's own {}", size)});
}

/// A list with a box under the threshold has lost none above it.
void BoxDecoder::find_full_lists() {
  const ModelFacts& facts = options().facts;
  if (facts.list_size && !scores_.empty() && std::ssize(scores_) >= *facts.list_size) {
    note_full_list(std::ranges::min(scores_), *facts.list_size);
  }
  if (!facts.class_list_size || std::ssize(scores_) < *facts.class_list_size) {
    return;
  }
  std::map<int, std::vector<float>> by_class;
  for (std::size_t i = 0; i < scores_.size(); ++i) {
    by_class[classes_[i]].push_back(scores_[i]);
  }
  for (const auto& [class_id, scores] : by_class) {
    if (std::ssize(scores) >= *facts.class_list_size) {
      note_full_list(std::ranges::min(scores), *facts.class_list_size);
    }
  }
}

void BoxDecoder::drop_unreported() {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < boxes_.size(); ++i) {
    if (options().reports(classes_[i])) {
      std::tie(boxes_[kept], scores_[kept], classes_[kept], rows_[kept]) =
          std::tuple(boxes_[i], scores_[i], classes_[i], rows_[i]);
      ++kept;
    }
  }
  boxes_.resize(kept);
  scores_.resize(kept);
  classes_.resize(kept);
  rows_.resize(kept);
}

std::span<const Box> BoxDecoder::boxes_to_suppress() {
  if (options().facts.class_spacing == 0 || options().agnostic) {
    return boxes_;
  }
  spaced_boxes_.clear();
  for (std::size_t i = 0; i < boxes_.size(); ++i) {
    const auto [x1, y1, x2, y2] = boxes_[i];
    const float shift = static_cast<float>(classes_[i]) * options().facts.class_spacing;
    spaced_boxes_.push_back({x1 + shift, y1 + shift, x2 + shift, y2 + shift});
  }
  return spaced_boxes_;
}

void BoxDecoder::decode(std::span<const TensorView> outputs, const Geometry& geometry,
                        Result& result) {
  input_ = geometry.tensor;
  unit_ = unit_of(options(), geometry);
  boxes_.clear();
  scores_.clear();
  classes_.clear();
  rows_.clear();
  full_list_.reset();
  collect(outputs, input_);
  find_full_lists();
  drop_unreported();
  extras_->load(outputs);

  const Candidates all{boxes_to_suppress(), scores_,
                       options().agnostic ? std::span<const int>() : classes_,
                       [this](int i) { return extra_values(rows_[i]); }};
  // No overlap is above 1.
  const float iou = options().facts.suppresses ? options().iou : 1;
  const int most = options().max_detections;
  for (const int i : extras_->suppress(all, iou, most)) {
    Detection& kept = result.detections.emplace_back(Detection{
        classes_[i], context_.label(classes_[i]), scores_[i], place_in_frame(boxes_[i], geometry)});
    extras_->describe({boxes_[i], rows_[i], extra_values(rows_[i]), unit_, geometry}, kept);
  }
  result.full_list = fuller(full_at(result.detections, most), full_list_);
}

void settle_detector(Settler& settler, bool may_softmax) {
  settler.declare_field("boxes");
  settler.accept_keys({"score", "activation", "iou", "agnostic", "max_detections", "coordinates"});
  settler.accept_keys({"classes"});
  settle_frame_unit(settler);
  settler.refuse_if(!may_softmax && settler.options.activation == Activation::softmax, "activation",
                    "must be sigmoid or none, since this model scores each class by itself");
}

void settle_list(Settler& settler, std::size_t output) {
  DecodeOptions& options = settler.options;
  options.facts.has_ranked_rows = true;
  options.facts.suppresses = settler.is_stated("iou") || options.agnostic;
  const std::optional own = settler.evidence.origin(output).suppression;
  if (!own) {
    return;
  }
  settler.refuse_if(settler.is_stated("iou") && own->iou && options.iou > *own->iou + 1e-6F, "iou",
                    fmt::format("cannot be above {}, at which the graph has suppressed boxes; "
                                "export it with a higher one",
                                own->iou.value_or(0)));
  if (own->score > 0) {
    options.facts.score_floor = own->score;
  }
  // Exporters write the largest integer for no limit. Most run all classes as one, so it limits
  // them together.
  if (const float most = own->most.value_or(0);
      most > 0 && most <= options.facts.list_size.value_or(1'000'000)) {
    options.facts.list_size = static_cast<std::int64_t>(most);
    options.facts.suppression_limits_list = true;
  }
}

void settle_listed_rows(Settler& settler, std::size_t index, bool is_padded) {
  const OutputOrigin origin = settler.evidence.origin(index);
  const bool has_one_length = is_padded || (origin.is_ranked && !origin.suppression);
  const Shape shape = has_one_length ? settler.shape_of(index) : settler.output(index).shape;
  ModelFacts& facts = settler.options.facts;
  if (shape.size() >= 2 && shape[shape.size() - 2] > 0) {
    facts.list_size = shape[shape.size() - 2];
  }
  facts.class_list_size = settler.evidence.model.boxes_per_class;
  settler.decide(BoxOrder::xyxy, kByConvention);
  settle_list(settler, index);

  // A list with no axis for the batch mixes the boxes of its images.
  const Shape& input = settler.input().shape;
  facts.mixes_batch = settler.output(index).shape.size() == 2;
  if (facts.mixes_batch && input.size() == 4 && input[0] > 1) {
    fail(ErrorCode::bad_recipe,
         "the model gives one list of boxes for a batch of {}; export it with a batch of 1",
         input[0]);
  }
}

void settle_grid_boxes(Settler& settler, BoxOrder order) {
  const Coordinates unit = settler.options.coordinates;
  settler.refuse_if(
      unit == Coordinates::fractions ||
          (unit == Coordinates::frame && settler.is_stated("coordinates")),
      "coordinates",
      "cannot be fractions or frame, since this model's boxes count its grids' cells");
  settler.options.coordinates = Coordinates::pixels;
  settler.options.boxes = order;
}

void settle_unit(Settler& settler, std::size_t output, Coordinates usual,
                 const BoxReader& read_boxes) {
  if (settler.options.coordinates != Coordinates::automatic) {
    return;
  }
  settler.probe_values(output, [&](const Shape& shape, std::span<const float> values) {
    std::vector<float> reaches;
    for (const std::array<float, 4>& box : read_boxes(shape, values)) {
      if (const float reach = std::ranges::max(box); reach > 0) {
        reaches.push_back(reach);
      }
    }
    if (reaches.empty()) {
      return false;
    }
    // The median, since a few boxes of no object may be of any size.
    const auto middle = reaches.begin() + std::ssize(reaches) / 2;
    std::ranges::nth_element(reaches, middle);
    settler.decide(*middle > kLargestFraction ? Coordinates::pixels : Coordinates::fractions,
                   kByProbe);
    return true;
  });
  settler.options.facts.assumes_unit = settler.options.coordinates == Coordinates::automatic;
  settler.decide(usual, kByConvention);
}

void settle_unit(Settler& settler, std::size_t output, Coordinates usual) {
  if (settler.options.coordinates == Coordinates::automatic &&
      settler.evidence.origin(output).ending == Ending::sigmoid) {
    settler.decide(Coordinates::fractions, settler.by_graph());
  }
  settle_unit(settler, output, usual, [](const Shape& /*shape*/, std::span<const float> values) {
    std::vector<std::array<float, 4>> boxes(values.size() / 4);
    for (std::size_t i = 0; i < boxes.size(); ++i) {
      std::ranges::copy(values.subspan(4 * i, 4), boxes[i].begin());
    }
    return boxes;
  });
}

}  // namespace foveal
