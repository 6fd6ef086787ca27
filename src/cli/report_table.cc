#include <algorithm>

#include "cli/console.h"
#include "cli/report.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "engine/rejects.h"
#include "pipeline/seen.h"

namespace foveal::cli {
namespace {

constexpr std::string_view kNothing = "(nothing)";
constexpr std::size_t kWidestLabel = 32;

std::string summarize(const Tensor& tensor) {
  const std::vector<float> values = tensor.to_floats();
  std::string text = fmt::format("{:<4}  {:<18}", name(tensor.dtype()), describe(tensor.shape()));
  if (!values.empty()) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    text += fmt::format("  {:.4g} to {:.4g}", lowest, highest);
  }
  return text;
}

/// A label and the rest of its row, for each finding.
std::vector<std::pair<std::string, std::string>> findings(const Result& result) {
  std::vector<std::pair<std::string, std::string>> rows;
  rows.reserve(result.classes.size());
  for (const Classification& item : result.classes) {
    rows.emplace_back(item.label, fmt::format("{:.3f}", item.score));
  }
  for (const Detection& item : result.detections) {
    rows.emplace_back(item.label, fmt::format("{:.3f} {:7.1f} {:7.1f} {:7.1f} {:7.1f}", item.score,
                                              item.box.x1, item.box.y1, item.box.x2, item.box.y2));
  }
  for (const Segment& item : result.segments) {
    const double share = 100.0 * item.pixels / result.size.width / result.size.height;
    rows.emplace_back(item.label, fmt::format("{:9} {:6.1f}%", item.pixels, share));
  }
  for (const NamedTensor& item : result.outputs) {
    rows.emplace_back(item.name, summarize(item.tensor));
  }
  return rows;
}

}  // namespace

Table::Table(const Description& recipe, std::size_t longest_source, bool has_times)
    : type_(recipe.settings.decode.type),
      has_times_(has_times),
      has_verdicts_(recipe.settings.verdict.enabled),
      saves_rejects_(saves_rejects(recipe.settings)),
      source_width_(std::max<std::size_t>(longest_source, 5)),
      label_width_(kNothing.size()) {
  const auto make_room = [&](const std::string& label) {
    label_width_ = std::max(label_width_, std::min(label.size(), kWidestLabel));
  };
  if (type_ == DecodeType::raw) {
    std::ranges::for_each(recipe.model.outputs, make_room, &TensorInfo::name);
  } else {
    std::ranges::for_each(recipe.settings.labels, make_room);
  }
}

std::string Table::heading() const {
  const std::string first = lead("IMAGE", "TIME", "VERDICT");
  switch (type_) {
    case DecodeType::classify: return row(first, "LABEL", "SCORE");
    case DecodeType::segment: return row(first, "LABEL", "   PIXELS   SHARE");
    case DecodeType::raw: return row(first, "OUTPUT", "TYPE  SHAPE               RANGE");
    default: return row(first, "LABEL", "SCORE      X1      Y1      X2      Y2");
  }
}

std::string Table::rows(const Source& source, const Outcome& outcome) const {
  const auto* result = std::get_if<Result>(&outcome);
  const Verdict verdict = result != nullptr ? result->verdict.value_or(Verdict()) : Verdict();
  std::string first =
      lead(source.frame ? fmt::format("{}#{}", source.path, *source.frame) : source.path,
           source.time ? fmt::format("{:.3f}", *source.time) : "", verdict.ok ? "OK" : "NG");
  const Reject fate = fate_of(source);
  const std::string unsaved =
      saves_rejects_ && !verdict.ok && !fate.saved ? row(lead(), "(unsaved)", fate.reason) : "";
  if (result == nullptr) {
    const ErrorCode code = std::get<Error>(outcome).code();
    const bool is_missed = code == ErrorCode::dropped || code == ErrorCode::timeout;
    return row(first, fmt::format("({})", is_missed ? name(code) : "error")) + unsaved;
  }
  std::string text;
  for (auto [label, rest] : findings(*result)) {
    // ImageNet's labels go on with synonyms.
    if (label.size() > kWidestLabel) {
      label.resize(std::min(label.size(), label.find(", ")));
    }
    text += row(std::exchange(first, lead()), label, rest);
  }
  text = text.empty() ? row(first, kNothing) : text;
  if (result->seen) {
    text += row(lead(), "(seen)", "only " + describe_seen(*result->seen, result->size));
  }
  for (const std::string& reason : verdict.reasons) {
    text += row(lead("", "", "because"), reason);
  }
  return text + unsaved;
}

std::string Table::lead(std::string_view source, std::string_view time,
                        std::string_view verdict) const {
  return fmt::format("{:<{}}{}{}", printable(source), source_width_,
                     has_times_ ? fmt::format("  {:>9}", time) : "",
                     has_verdicts_ ? fmt::format("  {:<7}", verdict) : "");
}

std::string Table::row(std::string_view lead, std::string_view label, std::string_view rest) const {
  return fmt::format("{}  {:<{}}{}\n", lead, printable(label), rest.empty() ? 0 : label_width_ + 2,
                     rest);
}

}  // namespace foveal::cli
