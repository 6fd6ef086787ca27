#include "decode/decoder.h"

#include <algorithm>
#include <utility>

#include "core/fail.h"
#include "decode/kinds.h"
#include "io/labels.h"

namespace foveal {
namespace {

struct DecoderKind {
  void (*settle)(Settler&);
  std::unique_ptr<Decoder> (*make)(const DecodeContext&);
};

DecoderKind kind_of(DecodeType type) {
  switch (type) {
    case DecodeType::classify: return {settle_classify, make_classify_decoder};
    case DecodeType::yolo: return {settle_yolo, make_yolo_decoder};
    case DecodeType::yolox: return {settle_yolox, make_yolox_decoder};
    case DecodeType::boxes_scores: return {settle_boxes_scores, make_boxes_scores_decoder};
    case DecodeType::detr: return {settle_detr, make_detr_decoder};
    case DecodeType::segment: return {settle_segment, make_segment_decoder};
    case DecodeType::ssd: return {settle_ssd, make_ssd_decoder};
    case DecodeType::raw: break;
  }
  return {settle_raw, make_raw_decoder};
}

}  // namespace

std::optional<FullList> cut_at_most(const Result& result, int most) {
  if (std::ssize(result.detections) < most) {
    return std::nullopt;
  }
  return FullList{result.detections.back().score, fmt::format("decode.max_detections = {}", most)};
}

std::string DecodeContext::label(int class_id) const {
  return class_id >= 0 && std::cmp_less(class_id, labels.size()) ? labels[class_id]
                                                                 : std::to_string(class_id);
}

bool DecodeContext::allows_classes(std::int64_t count) const {
  return labels.empty() || std::cmp_equal(count, labels.size());
}

void DecodeContext::require_classes(std::int64_t count) const {
  if (!allows_classes(count)) {
    fail(ErrorCode::bad_recipe,
         "the model's output has {} classes, but there are {} labels; check model.labels", count,
         labels.size());
  }
}

void DecodeContext::require_label(int class_id) const {
  if (!labels.empty() && class_id >= std::ssize(labels)) {
    fail(ErrorCode::bad_recipe,
         "the model found class {}, but there are {} labels; check model.labels", class_id,
         labels.size());
  }
}

std::optional<int> named_background(const std::vector<std::string>& labels) {
  const auto found = std::ranges::find_if(labels, names_background);
  return found == labels.end() ? std::nullopt : std::optional<int>(found - labels.begin());
}

SettledDecoding settle_decoding(DecodeOptions options, std::vector<std::string> labels,
                                const Evidence& evidence) {
  Settler settler({std::move(options), std::move(labels), {"type", "outputs"}}, evidence);
  kind_of(settler.options.type).settle(settler);
  return {std::move(settler.options), std::move(settler.labels), std::move(settler.keys)};
}

std::unique_ptr<Decoder> make_decoder(const DecodeContext& context) {
  return kind_of(context.options.type).make(context);
}

}  // namespace foveal
