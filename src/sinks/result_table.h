#pragma once

// Answers as a table.

#include <span>
#include <string>
#include <string_view>

#include "foveal/description.h"
#include "foveal/request.h"
#include "results/field.h"

namespace foveal {

/// Rows for a terminal. The widths are fixed beforehand, so that rows can print as they come.
class ResultTable {
 public:
  ResultTable(const Description& recipe, std::size_t longest_source, bool has_times);

  [[nodiscard]] std::string heading() const;
  [[nodiscard]] std::string rows(const Answer& answer) const;
  [[nodiscard]] std::string rows(const SourceEnd& ending) const;
  [[nodiscard]] std::string reason_row(std::string_view reason) const;

 private:
  /// The columns that a frame fills only in its first row.
  [[nodiscard]] std::string lead(std::string_view source = "", std::string_view time = "",
                                 std::string_view verdict = "") const;
  [[nodiscard]] std::string row(std::string_view lead, std::string_view label,
                                std::string_view rest = "") const;

  /// `first` is the lead of the first row.
  [[nodiscard]] std::string note_rows(std::string first, std::span<const Note> notes) const;

  /// That of the labels, and then those of the fields.
  std::string_view label_heading_ = "LABEL";
  std::string field_headings_;
  bool has_times_;
  bool has_verdicts_;
  std::size_t source_width_;
  std::size_t label_width_;
};

}  // namespace foveal
