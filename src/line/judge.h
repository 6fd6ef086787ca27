#pragma once

#include <memory>
#include <vector>

#include "line/rules.h"
#include "pipeline/executors/executor.h"

namespace foveal {

/// Gives results their verdicts. It holds nothing of the model, and any thread may call it.
class Judge {
 public:
  /// For entries that ask for verdicts. Throws `bad_recipe` for a rule that could never fire or
  /// never be met, and if no rule is about any of the fields.
  Judge(const Entries& entries, const Resolved& resolved);

  /// Sets the verdict of the result of this part.
  void judge(const FramePart& part, Result& result) const;

  /// That of the first rules that can reject a frame. It refers to this.
  [[nodiscard]] Severity severity() const;

 private:
  [[nodiscard]] bool is_blank(const FramePart& part) const;

  std::vector<std::unique_ptr<Rules>> rules_;
  /// It has every class that can be found, and `usual` fills their gaps.
  VerdictOptions options_;
  Rect region_;
  bool keeps_depth_;
  const Rules* first_to_reject_ = nullptr;
};

/// What verdicts ask of a model's decoding.
Purpose purpose_of(const VerdictOptions& options);

}  // namespace foveal
