#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include "core/descriptor.h"
#include "foveal/request.h"

namespace foveal {

/// The results of a run over image files, as lines of JSON, from which a later run resumes.
class Journal {
 public:
  /// Makes the file, or reads it. Throws if another run has it open, if it is no journal, or if it
  /// is of a run with another `identity`.
  Journal(std::filesystem::path path, const std::string& identity);

  /// A file's size and time of change, which it must still have for its result to hold.
  static std::string stamp_of(const std::string& source);

  /// The latest result of an image that had this stamp, as far as JSON holds it. Nothing if a file
  /// that was saved with it is gone.
  [[nodiscard]] std::optional<Result> find(const std::string& source,
                                           const std::string& stamp) const;
  /// Throws `bad_file`.
  void add(const Answer& answer, const std::string& stamp);

 private:
  struct Line {
    std::size_t offset;
    std::size_t length;
    std::string stamp;
  };

  /// Returns the length of the whole lines, since a run may have died within one.
  std::size_t read_lines(const std::string& heading);
  void append(const std::string& line);

  std::filesystem::path path_;
  Descriptor file_;
  /// Those of earlier runs, by source.
  std::unordered_map<std::string, Line> lines_;
};

}  // namespace foveal
