#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>
#include "foveal/description.h"
#include "foveal/recipe.h"
#include "sinks/journal.h"
#include "sinks/label_files.h"
#include "sources/inputs.h"

namespace foveal::cli {

/// Each is a path, or empty.
struct RecordFlags {
  std::string yolo;
  std::string coco;
  std::string resume;
};

/// What `foveal run` keeps of each image besides its line: label files, and a journal.
class Records {
 public:
  /// `identity` gives what a run must share with an earlier one to go on from it.
  Records(const RecordFlags& flags, const Description& recipe, const InputList& inputs, bool is_raw,
          const std::function<std::string()>& identity);

  /// Takes over what an earlier run has done, and returns for each of those whether it was OK.
  std::vector<bool> take_over(const InputList& inputs);
  [[nodiscard]] bool is_done(const InputSpec& input) const { return done_.contains(&input); }

  /// To be taken before the input is read.
  [[nodiscard]] std::string stamp_of(const InputSpec& input) const;
  /// Notes in the answer why a file could not be written. It takes one call at a time.
  void add(const InputSpec& input, const std::string& stamp, Answer& answer);
  /// The COCO file is never replaced, so it waits for a run that leaves nothing to resume.
  void finish(bool is_cut_short) const;

 private:
  void save_labels(const InputSpec& input, const Result& result);

  std::optional<CocoLabels> coco_;
  std::optional<Journal> journal_;
  std::optional<YoloLabels> yolo_;
  std::unordered_set<const InputSpec*> done_;
  bool has_failures_ = false;
};

/// A digest of the models, the labels, the keys that bear on the results, and these other words.
std::string identity_of(const Recipe& recipe, const Description& loaded,
                        const std::vector<std::string>& others);

}  // namespace foveal::cli
