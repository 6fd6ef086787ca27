#include "sinks/result_table.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "core/fail.h"
#include "core/tensors.h"
#include "io/unicode.h"
#include "pipeline/preprocessing/seen.h"
#include "results/parts.h"

namespace foveal {
namespace {

constexpr std::string_view kNothing = "(nothing)";
constexpr std::size_t kWidestLabel = 32;

/// Joins what `part_of` gives for each field.
template <class PartOf>
std::string across_fields(std::span<const FieldInfo> fields, const PartOf& part_of) {
  std::string text;
  for (const FieldInfo& field : fields) {
    const std::string part = part_of(field_named(field.name));
    text += (text.empty() || part.empty() ? "" : "  ") + part;
  }
  return text;
}

}  // namespace

ResultTable::ResultTable(const Description& recipe, std::size_t longest_source, bool has_times)
    : has_times_(has_times),
      has_verdicts_(recipe.has_verdicts),
      source_width_(std::max<std::size_t>(longest_source, 5)),
      label_width_(kNothing.size()) {
  const auto make_room = [&](const std::string& label) {
    label_width_ = std::max(label_width_, std::min(label.size(), kWidestLabel));
  };
  const std::vector<Column> columns = recipe.columns();
  if (columns.front().kind != Column::Kind::rows) {
    label_heading_ = "OUTPUT";
    std::ranges::for_each(columns, make_room, &Column::name);
  } else {
    std::ranges::for_each(recipe.labels, make_room);
  }
  field_headings_ = across_fields(recipe.fields, std::mem_fn(&Field::heading));
}

std::string ResultTable::heading() const {
  return row(lead("IMAGE", "TIME", "VERDICT"), label_heading_, field_headings_);
}

std::string ResultTable::rows(const Answer& answer) const {
  const Origin& origin = answer.origin;
  const auto* result = std::get_if<Result>(&answer.outcome);
  const Verdict verdict = result != nullptr ? result->verdict.value_or(Verdict()) : Verdict();
  std::string first =
      lead(origin.frame ? fmt::format("{}#{}", origin.source, *origin.frame) : origin.source,
           origin.time ? fmt::format("{:.3f}", *origin.time) : "", verdict.ok ? "OK" : "NG");
  const std::optional fate = answer.reject_status();
  const std::string unsaved = fate && !fate->saved ? row(lead(), "(unsaved)", fate->reason) : "";
  if (result == nullptr) {
    const ErrorCode code = std::get<Error>(answer.outcome).code();
    const bool is_missed = code == ErrorCode::dropped || code == ErrorCode::timeout;
    std::vector<Note> notes;
    add_part_notes(answer.late_parts, notes);
    return row(first, fmt::format("({})", is_missed ? name(code) : "error")) +
           note_rows(lead(), notes) + unsaved;
  }
  std::string text;
  for (std::size_t index = 0; std::string& label : row_labels(columns(*result))) {
    // ImageNet's labels go on with synonyms.
    if (label.size() > kWidestLabel) {
      label.resize(std::min(label.size(), label.find(", ")));
    }
    const auto cells = [&](const Field& field) { return field.cells(*result, index); };
    text += row(std::exchange(first, lead()), label, across_fields(result->fields, cells));
    ++index;
  }
  std::vector<Note> notes;
  for (const FieldInfo& field : result->fields) {
    field_named(field.name).add_notes(*result, notes);
  }
  text += note_rows(first, notes);
  if (text.empty()) {
    const auto cells = [&](const Field& field) { return field.cells_for_nothing(*result); };
    text = row(first, kNothing, across_fields(result->fields, cells));
  }
  if (result->seen) {
    text += row(lead(), "(seen)", "only " + describe_seen(*result->seen, result->size));
  }
  for (const std::string& reason : verdict.reasons) {
    text += reason_row(reason);
  }
  return text + unsaved;
}

std::string ResultTable::rows(const SourceEnd& ending) const {
  std::vector<Note> notes;
  add_part_notes(ending.parts, notes);
  return note_rows(lead(ending.source, "(end)"), notes);
}

std::string ResultTable::reason_row(std::string_view reason) const {
  return row(lead("", "", "because"), reason);
}

std::string ResultTable::note_rows(std::string first, std::span<const Note> notes) const {
  std::string text;
  for (const Note& note : notes) {
    text += row(std::exchange(first, lead()), note.subject, printable(note.text));
  }
  return text;
}

std::string ResultTable::lead(std::string_view source, std::string_view time,
                              std::string_view verdict) const {
  return fmt::format("{:<{}}{}{}", printable(source), source_width_,
                     has_times_ ? fmt::format("  {:>9}", time) : "",
                     has_verdicts_ ? fmt::format("  {:<7}", verdict) : "");
}

std::string ResultTable::row(std::string_view lead, std::string_view label,
                             std::string_view rest) const {
  return fmt::format("{}  {:<{}}{}\n", lead, printable(label), rest.empty() ? 0 : label_width_ + 2,
                     rest);
}

}  // namespace foveal
