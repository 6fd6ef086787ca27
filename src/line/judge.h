#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "line/reading_rules.h"
#include "line/rules.h"
#include "line/views.h"
#include "pipeline/executors/executor.h"

namespace foveal {

/// Gives results their verdicts. It holds nothing of the model, and any thread may call it.
class Judge {
 public:
  /// For a recipe that asks for verdicts. Throws `bad_recipe` for a rule that could never fire or
  /// never be met, and if no rule is about any of the fields. `tracks` is null without [track].
  Judge(const LoadedModel& loaded, std::shared_ptr<const TrackPlan> tracks);

  /// Sets the verdict of the result of this part. With [track], the rules are for each part in the
  /// frame, and it returns what they make of each.
  FrameViews judge(const FramePart& part, Result& result) const;
  /// For a later model's result. A plain crop says nothing of the camera, so none counts as blank.
  void judge_crop(Result& result) const;

  /// That of the first rules that can reject a frame. It refers to this.
  [[nodiscard]] Severity severity() const;

 private:
  [[nodiscard]] bool is_blank(const FramePart& part) const;
  /// By the rules of the fields, and by the later results.
  void add_faults(const Result& result, const VerdictOptions& options, Reasons& reasons) const;
  void judge_whole(const Result& result, Reasons& reasons) const;
  void judge_view(const Result& result, PartView& view) const;
  FrameViews judge_views(const Result& result, Reasons& reasons) const;

  std::vector<std::unique_ptr<Rules>> rules_;
  ReadingRules reading_;
  std::shared_ptr<const TrackPlan> tracks_;
  /// It has every class that can be found, and `usual` fills their gaps.
  VerdictOptions options_;
  /// The same with no least amounts, for what is only a piece of a part.
  VerdictOptions limits_;
  Rect region_;
  bool keeps_depth_;
  /// Null where other rules than those of the fields decide.
  const Rules* deciding_ = nullptr;
};

/// What verdicts ask of a model's decoding.
Purpose purpose_of(const VerdictOptions& options);

}  // namespace foveal
