// How unlike a good part a frame is, and where.

#include "tasks/task.h"

#include "core/fail.h"
#include "results/fields/anomaly.h"
#include "tasks/anomaly/decoders.h"

namespace foveal::tasks::anomaly {
namespace {

const Table<AnomalyOptions>& own_table() {
  using T = Table<AnomalyOptions>;
  static const T table(
      {T::key<&AnomalyOptions::bank>("decode.bank", values::Path(),
                                     "Anomaly: what `foveal teach` has learnt of good parts."),
       T::key<&AnomalyOptions::raw_threshold>(
           "decode.raw_threshold", values::kPositive,
           "Anomaly: for a model that gives distances, the one that is to score 0.5."),
       T::key<&AnomalyOptions::centre_crop>(
           "decode.centre_crop", values::Numbers{{0.01, 1}},
           "Anomaly: the shares of the input's width and height that the graph keeps.")});
  return table;
}

MakeDecoder settle(Settler& settler) {
  const AnomalyOptions own = settler.read(own_table());
  settler.accept_keys({"score", "max_detections", own.bank.empty() ? "raw_threshold" : "bank"});
  settler.refuse_if(settler.options.threshold() >= 1, "score", "must be below 1, the highest");
  if (!settler.labels.empty() && settler.labels != std::vector<std::string>{kAnomalyLabel}) {
    fail(ErrorCode::bad_recipe, "decode.type anomaly has no classes; leave out model.labels");
  }
  settler.labels = {kAnomalyLabel};
  settler.declare_field("boxes");
  settler.declare_field("instance_masks");
  settler.declare_field("anomaly");
  return own.bank.empty() ? settle_scores(settler, own) : settle_bank(settler, own.bank);
}

}  // namespace

Task task() {
  return {.name = "anomaly",
          .settle = settle,
          .usual_score = 0.5F,
          .list_keys = [](std::vector<KeyInfo>& keys) { own_table().list(keys); },
          .is_judged_by_default = true,
          .presets = {{"anomalib", "anomalib's exports, which normalise for themselves", R"(
[preprocess]
size = [256, 256]
fit = "stretch"
resize = "torch-bilinear"
channels = "rgb"
divisor = 255
[decode]
type = "anomaly"
)",
                       Preset::kOnlyByName}}};
}

}  // namespace foveal::tasks::anomaly
