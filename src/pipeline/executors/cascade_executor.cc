#include "pipeline/executors/cascade_executor.h"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "pipeline/cascade/crops.h"
#include "pipeline/executors/timings.h"
#include "pipeline/executors/wrapper.h"
#include "results/fields/codes.h"
#include "results/fields/text.h"

namespace foveal {
namespace {

class CascadeExecutor final : public Wrapper {
 public:
  CascadeExecutor(std::unique_ptr<Executor> inner, const LoadedModel& loaded)
      : Wrapper(std::move(inner)), loaded_(loaded) {}

  std::vector<Result> run(std::span<const FramePart> parts) override {
    std::vector<Result> results = inner_->run(parts);
    caller_.spans = spans_;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      Result& result = results[i];
      result.fields = loaded_.resolved.fields;
      for (const auto& model : loaded_.later) {
        run_later(*model, parts[i].pixels, result);
      }
      if (has_field(result.fields, "text")) {
        gather_text(result);
      }
    }
    return results;
  }

  [[nodiscard]] std::uint64_t heartbeat() const override {
    return inner_->heartbeat() + caller_.heartbeat;
  }

 private:
  void run_later(LaterModel& model, const ImageView& frame, Result& result) {
    const ThenOptions& options = model.options();
    chosen_.clear();
    for (Detection& detection : result.detections) {
      if (options.on.empty() || std::ranges::count(options.on, detection.label) > 0) {
        chosen_.push_back(&detection);
      }
    }
    const std::size_t count = std::min<std::size_t>(chosen_.size(), options.max_crops);
    std::vector<Later> answers =
        run_on_crops(model, frame, std::span(chosen_).first(count), caller_);
    if (count < chosen_.size()) {
      const Error too_many(ErrorCode::bad_image,
                           fmt::format("the frame has {} crops, and then.{}.max_crops is {}",
                                       chosen_.size(), options.name, options.max_crops));
      answers.resize(chosen_.size(), {.name = options.name, .error = too_many});
    }
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      const Result& own = chosen_[i]->then.emplace_back(std::move(answers[i])).result;
      add_stages(own.ms, result.ms);
      add_new_codes(own.codes, result.codes);
      if (std::string& text = chosen_[i]->text; own.text && !own.text->empty()) {
        text += text.empty() ? *own.text : '\n' + *own.text;
      }
    }
  }

  const LoadedModel& loaded_;
  LaterModel::Caller caller_;
  std::vector<Detection*> chosen_;
};

}  // namespace

std::unique_ptr<Executor> make_cascade_executor(std::unique_ptr<Executor> inner,
                                                const LoadedModel& loaded) {
  return std::make_unique<CascadeExecutor>(std::move(inner), loaded);
}

}  // namespace foveal
