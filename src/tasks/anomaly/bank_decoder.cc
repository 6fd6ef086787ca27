// Holds a backbone's features against a bank.

#include <algorithm>
#include <memory>

#include "bank/scorer.h"
#include "bank/witness.h"
#include "core/fail.h"
#include "results/fields/anomaly.h"
#include "tasks/anomaly/decoders.h"
#include "tasks/outputs.h"

namespace foveal::tasks::anomaly {
namespace {

class BankDecoder final : public Decoder {
 public:
  BankDecoder(const DecodeContext& context, std::shared_ptr<const bank::IndexedBank> bank,
              int threads)
      : options_(context.options), bank_(std::move(bank)), scorer_(threads) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    chosen_.clear();
    for (const std::size_t index : options_.facts.outputs) {
      chosen_.push_back(outputs[index]);
    }
    features_.load(bank_->layers, chosen_);
    scorer_.measure(*bank_, features_);
    const Size size = scorer_.map(cells_);
    const Box input = box_of({0, 0, geometry.tensor.width, geometry.tensor.height});
    result.anomaly = {scorer_.score(), options_.threshold(),
                      anomaly_map({size, cells_, input}, geometry)};
    find_anomalous_regions(result, options_.max_detections);
  }

 private:
  const DecodeOptions& options_;
  std::shared_ptr<const bank::IndexedBank> bank_;
  std::vector<TensorView> chosen_;
  bank::Features features_;
  bank::Scorer scorer_;
  std::vector<float> cells_;
};

[[noreturn]] void refuse_backbone(const std::filesystem::path& file, std::string_view sign) {
  fail(ErrorCode::bad_recipe,
       "{} was made with another backbone, or with other [preprocess] or [tile] keys: {}; use "
       "those that `foveal teach` wrote, or teach again",
       file.string(), sign);
}

}  // namespace

MakeDecoder settle_bank(Settler& settler, const std::filesystem::path& file) {
  // More than int8 moves them, and less than another size, normalisation or training does.
  constexpr float kMostDrift = 0.3F;
  const auto bank = std::make_shared<const bank::IndexedBank>(bank::read_bank(file));
  if (const Size area = settler.evidence.area_in(bank->witness.frame); area != bank->witness.area) {
    refuse_backbone(file, fmt::format("it knows {}x{} pixels at a time, and would be shown {}x{}",
                                      bank->witness.area.width, bank->witness.area.height,
                                      area.width, area.height));
  }
  const std::vector<Tensor> outputs =
      settler.evidence.run_picture(bank::picture_of(bank->witness), bank->witness.frame);
  std::vector<TensorView> chosen;
  chosen.reserve(outputs.size());
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  for (const std::size_t index : settler.options.facts.outputs) {
    chosen.push_back(outputs[index]);
  }
  if (const std::size_t found = bank::outputs_for(bank->layers, chosen).size();
      found < bank->layers.size()) {
    refuse_backbone(file, "no output is " + bank::describe_shape(bank->layers[found]));
  }
  bank::Features features;
  features.load(bank->layers, chosen);
  const bank::Drift drift = bank::drift_of(*bank, features);
  if (drift.relative > kMostDrift && !settler.evidence.allows_coarse_scores) {
    refuse_backbone(
        file, fmt::format("the features of its sample differ by {:.0f} %", 100 * drift.relative));
  }
  if (drift.excess > bank->limit / 3) {
    warn_once(
        "drift " + file.string(),
        fmt::format("this backbone's features differ by {:.0f} % from those that {} was made "
                    "with, so more good parts will be rejected; teach again, with this recipe "
                    "as --backbone",
                    100 * drift.relative, file.string()));
  }
  return decoder_of<BankDecoder>(bank, settler.evidence.threads);
}

}  // namespace foveal::tasks::anomaly
