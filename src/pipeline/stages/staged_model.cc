#include "pipeline/stages/staged_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "backends/compiled.h"
#include "core/fail.h"
#include "core/stopwatch.h"

namespace foveal {
namespace {

std::string name_each(std::span<const LoadedStage> stages, std::string (Model::*name)() const) {
  std::vector<std::string> names;
  for (const LoadedStage& stage : stages) {
    names.push_back((*stage.loaded.*name)());
  }
  return std::ranges::count(names, names[0]) == std::ssize(names)
             ? names[0]
             : fmt::to_string(fmt::join(names, "+"));
}

void rename_outputs(LoadedStage& stage) {
  if (!stage.outputs.empty() && stage.outputs.size() != stage.gives.size()) {
    fail(ErrorCode::bad_recipe, "`outputs` has {} names, but {} gives {}", stage.outputs.size(),
         stage.model.string(), stage.gives.size());
  }
  for (std::size_t i = 0; i < stage.outputs.size(); ++i) {
    stage.gives[i].name = stage.outputs[i];
  }
}

std::size_t index_named(const std::vector<TensorInfo>& tensors, const std::string& name) {
  return std::ranges::find(tensors, name, &TensorInfo::name) - tensors.begin();
}

}  // namespace

class StagedModel::StagedSession final : public Session {
 public:
  explicit StagedSession(const StagedModel& model) : model_(model) {
    for (const LoadedStage& stage : model.stages_) {
      stages_.push_back(
          {stage.loaded->open_session(), "stage " + std::to_string(stages_.size() + 1)});
    }
  }

  const TensorView& input(std::size_t index, const Shape& shape) override {
    return stages_[0].session->input(index, shape);
  }
  [[nodiscard]] ops::device::Queue* queue() override { return stages_[0].session->queue(); }
  const TensorView& device_input(std::size_t index, const Shape& shape) override {
    return stages_[0].session->device_input(index, shape);
  }

  std::span<const TensorView> run() override {
    copy_ms_ = 0;
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      loading(stages_[i].title, [&] { run_stage(i); });
    }
    ++runs_;
    if (model_.extra_outputs_.empty()) {
      return stages_.back().outputs;
    }
    const auto own = stages_.back().outputs.first(model_.stages_.back().gives.size());
    with_extras_.assign(own.begin(), own.end());
    for (const std::size_t index : model_.extra_outputs_) {
      with_extras_.push_back(stages_[0].outputs[index]);
    }
    return with_extras_;
  }

  [[nodiscard]] double copy_ms() const override { return copy_ms_; }

  /// A stage whose runtime does not time its operators counts as one.
  [[nodiscard]] std::vector<PlacedNode> operator_times() override {
    std::vector<std::vector<PlacedNode>> by_stage;
    for (std::size_t i = 0; i < stages_.size() && runs_ > 0; ++i) {
      const Model& stage = *model_.stages_[i].loaded;
      if (by_stage.emplace_back(stages_[i].session->operator_times()).empty()) {
        by_stage.back().assign(runs_, {.type = stages_[i].title,
                                       .provider = stage.backend(),
                                       .device = stage.device(),
                                       .microseconds = 1e3 * stages_[i].last_ms});
      }
    }
    std::vector<PlacedNode> in_order;
    for (std::int64_t run = 0; run < runs_; ++run) {
      for (const std::vector<PlacedNode>& nodes : by_stage) {
        in_order.insert(in_order.end(), nodes.begin() + std::ssize(nodes) * run / runs_,
                        nodes.begin() + std::ssize(nodes) * (run + 1) / runs_);
      }
    }
    return in_order;
  }

 private:
  struct Stage {
    std::unique_ptr<Session> session;
    std::string title;
    std::span<const TensorView> outputs;
    double last_ms = 0;
  };

  void run_stage(std::size_t index) {
    Stage& stage = stages_[index];
    const std::vector<StageLink>& links = model_.stages_[index].links;
    Stopwatch stopwatch;
    for (std::size_t i = 0; i < links.size(); ++i) {
      handover_.copy(stages_[links[i].stage].outputs[links[i].output], links[i], *stage.session, i);
    }
    copy_ms_ += stopwatch.lap();
    stage.outputs = stage.session->run();
    stage.last_ms = stopwatch.lap() - stage.session->copy_ms();
    copy_ms_ += stage.session->copy_ms();
    const std::scoped_lock lock(model_.times_mutex_);
    model_.times_[index] += stage.last_ms;
  }

  const StagedModel& model_;
  std::vector<Stage> stages_;
  Handover handover_;
  std::vector<TensorView> with_extras_;
  std::int64_t runs_ = 0;
  double copy_ms_ = 0;
};

StagedModel::StagedModel(const std::vector<ModelStage>& stages, const ModelLoader& load)
    : times_(stages.size()) {
  bool spare_threads_are_taken = false;
  for (ModelStage stage : stages) {
    // Each runtime starts threads of its own. One stream uses them in turn, but with several, or
    // with threads that never sleep, only the first stage on the CPU may have any.
    RunOptions& run = stage.run;
    const bool may_overlap = run.streams > 1 || run.spinning == Spinning::always;
    if (may_overlap && (spare_threads_are_taken || (!run.device.empty() && run.device != "cpu"))) {
      run.threads = run.streams;
    }
    loading(fmt::format("stage {}", stages_.size() + 1), [&] { add_stage(stage, load); });
    LoadedStage& added = stages_.back();
    spare_threads_are_taken = spare_threads_are_taken || added.loaded->device() == "cpu";
    if (stages_.size() > 1) {
      added.links = link_stage(std::span(stages_).first(stages_.size() - 1), added);
    }
    // A compiled first stage has lost the labels that a later one still has.
    const auto& metadata = added.loaded->info().metadata;
    info_.metadata.insert(metadata.begin(), metadata.end());
  }
  const ModelInfo& first = stages_.front().loaded->info();
  info_.inputs = first.inputs;
  info_.normalizes = first.normalizes;
  info_.outputs = stages_.back().gives;
  info_.detects = stages_.back().loaded->info().detects;
  info_.boxes_per_class = stages_.back().loaded->info().boxes_per_class;
  for (const std::string& name : stages.front().run.extra_outputs) {
    extra_outputs_.push_back(index_named(first.outputs, name));
    info_.outputs.push_back(first.outputs.at(extra_outputs_.back()));
  }
}

void StagedModel::add_stage(const ModelStage& stage, const ModelLoader& load) {
  LoadedStage added{stage};
  RunOptions run = stage.run;
  std::vector<std::string> extras = std::exchange(run.extra_outputs, {});
  added.loaded = load(stage.model, run);
  added.gives = added.loaded->info().outputs;
  // What crosses the cut is an output of this stage already.
  std::erase_if(extras, [&](const std::string& name) {
    return index_named(added.gives, name) < added.gives.size();
  });
  if (!extras.empty()) {
    run.extra_outputs = std::move(extras);
    added.loaded.reset();
    added.loaded = load(stage.model, run);
  }
  rename_outputs(added);
  stages_.push_back(std::move(added));
}

std::string StagedModel::backend() const { return name_each(stages_, &Model::backend); }

std::string StagedModel::device() const { return name_each(stages_, &Model::device); }

std::unique_ptr<Session> StagedModel::open_session() const {
  return std::make_unique<StagedSession>(*this);
}

std::vector<double> StagedModel::take_times() const {
  const std::scoped_lock lock(times_mutex_);
  return std::exchange(times_, std::vector<double>(stages_.size()));
}

std::unique_ptr<Model> load_stages(const Entries& entries, const RunOptions& run,
                                   const ModelLoader& load) {
  const std::vector<ModelStage> stages = resolve_stages(entries, run);
  if (stages.empty()) {
    return load(model_files(entries).front(), run);
  }
  return std::make_unique<StagedModel>(stages, load);
}

}  // namespace foveal
