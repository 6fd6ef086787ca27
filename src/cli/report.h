#pragma once

#include <cstddef>
#include <string>

#include "engine/job.h"
#include "engine/scheduler.h"

namespace foveal::cli {

/// Rows for a terminal. The widths are fixed beforehand, so that rows can print as they come.
class Table {
 public:
  Table(const Description& recipe, std::size_t longest_source);

  [[nodiscard]] std::string heading() const;
  [[nodiscard]] std::string rows(const Source& source, const Outcome& outcome) const;

 private:
  [[nodiscard]] std::string row(std::string_view source, std::string_view label,
                                std::string_view rest) const;

  DecodeType type_;
  std::size_t source_width_;
  std::size_t label_width_;
};

}  // namespace foveal::cli
