#pragma once

// How `foveal run` prints.

#include <cstddef>
#include <optional>
#include <string>

#include "cli/run_inputs.h"
#include "engine/job.h"
#include "engine/scheduler.h"

namespace foveal::cli {

/// Rows for a terminal. The widths are fixed beforehand, so that rows can print as they come.
class Table {
 public:
  Table(const Description& recipe, std::size_t longest_source, bool has_times);

  [[nodiscard]] std::string heading() const;
  [[nodiscard]] std::string rows(const Source& source, const Outcome& outcome) const;

 private:
  /// The columns that a frame fills only in its first row.
  [[nodiscard]] std::string lead(std::string_view source = "", std::string_view time = "",
                                 std::string_view verdict = "") const;
  [[nodiscard]] std::string row(std::string_view lead, std::string_view label,
                                std::string_view rest = "") const;

  DecodeType type_;
  bool has_times_;
  bool has_verdicts_;
  bool saves_rejects_;
  std::size_t source_width_;
  std::size_t label_width_;
};

/// Prints outcomes as they are delivered, and keeps the totals. It takes one call at a time.
class Reporter {
 public:
  Reporter(const Description& recipe, const RunInputs& inputs, bool json, bool raw);

  void add(const Source& source, const Outcome& outcome);
  /// A live source has gone, and is being tried again.
  void add_outage(const Source& source, const Error& error);

  /// Prints the summary, and returns the exit status.
  int finish(const EngineStatus& status, int decoding_threads);

 private:
  void print(const Source& source, const Outcome& outcome);
  [[nodiscard]] std::string totals();
  [[nodiscard]] std::string devices(const EngineStatus& status) const;

  const Description& recipe_;
  const RunInputs& inputs_;
  std::optional<Table> table_;
  Stopwatch stopwatch_;
  /// 0 where it is not known.
  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t ok_ = 0;
  std::size_t failed_ = 0;
  std::size_t dropped_ = 0;
  std::size_t outages_ = 0;
  std::size_t unprinted_ = 0;
  int status_ = 0;
};

}  // namespace foveal::cli
