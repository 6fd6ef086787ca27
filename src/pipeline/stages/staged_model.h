#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "pipeline/stages/handover.h"

namespace foveal {

/// Models that run in turn, as one: it takes the first one's inputs and gives the last one's
/// outputs. Any extra outputs are the first one's. Where the stages differ in their backend or
/// their device, it names each, as in "npu+cpu".
class StagedModel final : public Model {
 public:
  StagedModel(const std::vector<ModelStage>& stages, const ModelLoader& load);

  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override;
  [[nodiscard]] std::string device() const override;
  [[nodiscard]] std::unique_ptr<Session> open_session() const override;

  [[nodiscard]] std::span<const LoadedStage> stages() const { return stages_; }

  /// For each stage, the milliseconds of all runs since the last call, without its copies.
  std::vector<double> take_times() const;

 private:
  class StagedSession;

  void add_stage(const ModelStage& stage, const ModelLoader& load);

  std::vector<LoadedStage> stages_;
  /// Indices into the first stage's outputs.
  std::vector<std::size_t> extra_outputs_;
  ModelInfo info_;
  mutable std::mutex times_mutex_;
  mutable std::vector<double> times_;
};

/// The recipe's whole model, or its stages. `run` is that of the entries, with the threads and
/// streams resolved.
std::unique_ptr<Model> load_stages(const Entries& entries, const RunOptions& run,
                                   const ModelLoader& load = load_model);

}  // namespace foveal
