#pragma once

// How `foveal run` prints.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/stopwatch.h"
#include "foveal/description.h"
#include "foveal/engine.h"
#include "foveal/request.h"
#include "results/parts.h"
#include "sinks/result_table.h"
#include "sources/inputs.h"

namespace foveal::cli {

/// Prints answers as they are delivered, and keeps the totals. It takes one call at a time.
class Reporter {
 public:
  Reporter(const Description& recipe, const InputList& inputs, bool json, bool raw);

  void add(const Answer& answer);
  void add(const SourceEnd& ending);
  /// One that is no frame's.
  void add_error(const Error& error);
  /// Counts the images that an earlier run has done.
  void add_earlier(const std::vector<bool>& were_ok);
  /// A live source has gone, and is being tried again.
  void add_outage(Answer answer);

  /// Prints the summary, and returns the exit status.
  int finish(const EngineStatus& status, int decoding_threads);

 private:
  template <class Printed>
  void print(const Printed& printed);
  void add_later_errors(const Origin& origin, const Result& result);
  [[nodiscard]] std::string totals();
  [[nodiscard]] std::string devices(const EngineStatus& status) const;

  const Description& recipe_;
  const InputList& inputs_;
  std::optional<ResultTable> table_;
  Stopwatch stopwatch_;
  /// 0 where it is not known.
  std::size_t total_;
  std::size_t done_ = 0;
  std::size_t earlier_ = 0;
  std::size_t ok_ = 0;
  std::size_t failed_ = 0;
  std::size_t dropped_ = 0;
  std::size_t outages_ = 0;
  std::size_t unprinted_ = 0;
  std::size_t failed_crops_ = 0;
  PartTotals parts_;
  /// Of the sources that have ended, by name.
  std::map<std::string, Count> counts_;
  int status_ = 0;
};

}  // namespace foveal::cli
