#include "pipeline/loading/no_model.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "pipeline/cascade/keys.h"
#include "pipeline/loading/threads.h"

namespace foveal {
namespace {

class NoModel final : public Model {
 public:
  [[nodiscard]] const ModelInfo& info() const override { return info_; }
  [[nodiscard]] std::string backend() const override { return "zxing-cpp"; }
  [[nodiscard]] std::string device() const override { return "cpu"; }
  [[nodiscard]] std::unique_ptr<Session> open_session() const override { fail_for_no_model(); }

 private:
  ModelInfo info_;
};

}  // namespace

std::optional<OpenModel> open_without_model(const Entries& entries, int max_streams) {
  constexpr std::array kHonoured = std::to_array<std::string_view>(
      {"version", "codes.", "input.", "verdict.", "rejects.", "engine.", "preprocess.region",
       "run.threads", "run.streams", "run.cpus", "run.timeout_ms", "run.warmup"});
  const Settings settings = read_settings(entries);
  if (!settings.model.path.empty() || !read_codes(entries).enabled) {
    return std::nullopt;
  }
  for (const Entry& entry : entries) {
    if (std::ranges::none_of(
            kHonoured, [&](std::string_view start) { return entry.key.starts_with(start); })) {
      entry.reject("needs a model; set model.path");
    }
  }
  RunOptions run = settings.run;
  run.threads = resolve_threads(settings);
  run.streams = std::min({run.streams > 0 ? run.streams : run.threads, run.threads, max_streams});
  return OpenModel{entries, run, cpus_to_pin(settings), std::make_shared<NoModel>()};
}

OpenModel open_for_running(const Entries& entries, int max_streams, const ModelLoader& load,
                           const std::vector<std::filesystem::path>& other_models) {
  std::optional opened = open_without_model(entries, max_streams);
  return opened ? *std::move(opened) : open_entries(entries, max_streams, load, other_models);
}

bool has_model(const Model& model) { return dynamic_cast<const NoModel*>(&model) == nullptr; }

void fail_for_no_model() {
  fail(ErrorCode::bad_recipe, "the recipe names no model; set model.path");
}

}  // namespace foveal
