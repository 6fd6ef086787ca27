#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "engine/engine.h"

namespace foveal::cli {

/// Where a frame came from, and the files that were saved for it.
struct Source {
  std::string path;
  /// Its number from 0, in a file of headerless frames.
  std::optional<std::size_t> frame;

  std::string drawing;
  std::string mask;
  /// One for each raw output, or none.
  std::vector<std::string> tensors;
};

std::string json_line(const Source& source, const Outcome& outcome, DecodeType type);

/// Rows for a terminal. The widths are fixed beforehand, so that rows can print as they come.
class Table {
 public:
  Table(const LoadedRecipe& recipe, std::size_t longest_source);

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
