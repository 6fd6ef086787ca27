#include "bringup/selftest/selftest.h"

#include <algorithm>

#include "backends/backend.h"
#include "bringup/doctor/sysroot.h"
#include "bringup/doctor/tiny_models.h"
#include "bringup/recipe_files.h"
#include "bringup/selftest/trial.h"
#include "core/fail.h"
#include "foveal/io.h"
#include "io/bytes.h"
#include "io/files.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/settings.h"

namespace foveal::selftest {
namespace {

using LibraryState = doctor::Library::State;

LibraryState state_of(std::string_view library, const doctor::Report& box) {
  const doctor::Library* found = box.library(library);
  return found != nullptr ? found->state : LibraryState::absent;
}

void add_kernel_trials(const doctor::Report& box, const Options& options,
                       std::vector<Trial>& trials) {
  for (const Device::Kind kind : {Device::Kind::cpu, Device::Kind::cuda, Device::Kind::opencl}) {
    // One that only loads has seen no device.
    const LibraryState state = state_of(name(Device{kind}), box);
    if (kind == Device::Kind::cpu || state == LibraryState::works ||
        state == LibraryState::broken) {
      std::ranges::copy(try_kernels(kind, options), std::back_inserter(trials));
    }
  }
}

void add_built_in_trials(const doctor::Report& box, const Options& options,
                         std::vector<Trial>& trials) {
  const ScratchFolder scratch;
  const bool has_cuda = state_of("cuda", box) == LibraryState::works &&
                        state_of("onnxruntime-cuda", box) != LibraryState::absent;
  for (const Backend* backend : all_backends()) {
    const ModelFormat format = backend->formats.front();
    const std::string bytes = doctor::tiny_model(format);
    if (bytes.empty() || state_of(backend->name, box) == LibraryState::absent) {
      continue;
    }
    const std::filesystem::path file =
        scratch.path() / (format == ModelFormat::onnx ? "built-in.onnx" : "built-in.tflite");
    write_file(file, bytes_of(bytes));
    Recipe keys = Recipe::load(file);
    keys.set("run.backend", std::string(backend->name));
    trials.push_back(try_model(keys.set("run.device", "cpu"), "", options));
    if (backend->name == "onnxruntime" && has_cuda) {
      trials.push_back(try_model(keys.set("run.device", "cuda"), "", options));
    }
  }
}

/// Of its first model or stage. The others, such as a camera's password, stay in this process.
Recipe keys_of_model(const Recipe& recipe) {
  Entries entries = recipe.keys().main;
  std::erase_if(entries, [](const Entry& entry) {
    return entry.key != "model.path" && !entry.key.starts_with("run.");
  });
  if (find_entry(entries, "model.path") == nullptr) {
    fail_for_no_model();
  }
  return Recipe(Recipe::Keys{entries});
}

bool has_reached(const Trial& trial, const doctor::Accelerator& accelerator,
                 const doctor::Report& box) {
  if (accelerator.name == "nvidia" || trial.device != "npu") {
    return accelerator.name == "nvidia" && trial.device == "cuda" && trial.runner != "kernels";
  }
  doctor::Strings backends = accelerator.libraries;
  std::erase_if(backends, [&](const std::string& name) {
    const doctor::Library* library = box.library(name);
    return library == nullptr || !library->is_backend;
  });
  // Intel's and AMD's have only a driver's library.
  backends = backends.empty() ? doctor::Strings{"openvino", "onnxruntime"} : backends;
  return doctor::contains(backends, trial.runner == "litert" ? "tflite" : trial.runner);
}

}  // namespace

std::vector<std::string> list_untested(const doctor::Report& box, std::span<const Trial> trials) {
  using State = doctor::Accelerator::State;
  std::vector<std::string> untested;
  for (const doctor::Accelerator& accelerator : box.accelerators) {
    if (accelerator.state == State::absent || accelerator.state == State::disabled ||
        std::ranges::any_of(
            trials, [&](const Trial& trial) { return has_reached(trial, accelerator, box); })) {
      continue;
    }
    untested.push_back(accelerator.title +
                       (accelerator.state == State::ready
                            ? ": no model ran on it; give the recipe of one that is made for it"
                            : ": it is not ready; `foveal doctor` says why"));
  }
  return untested;
}

Report run(const Options& options, const Progress& progress) {
  require(options.timeout_seconds > 0, "the timeout must be more than 0 seconds, not {}",
          options.timeout_seconds);
  require(options.recipe || (!options.only_recipe && options.image.empty()),
          "--only-recipe and --image need a recipe or a model");
  if (!options.report.empty()) {
    require_output(options.report, ".json");
    refuse_to_overwrite(options.report, files_of(options.recipe.value_or(Recipe())));
  }
  if (!options.image.empty()) {
    read_image(options.image);
  }
  const std::optional own =
      options.recipe ? std::optional(keys_of_model(*options.recipe)) : std::nullopt;
  constexpr std::size_t kSteps = 4;
  Report report;
  if (!options.only_recipe) {
    const doctor::Report& box = report.box.emplace(doctor::diagnose({.command = options.command}));
    progress(1, kSteps);
    add_kernel_trials(box, options, report.trials);
    progress(2, kSteps);
    add_built_in_trials(box, options, report.trials);
    progress(3, kSteps);
  }
  if (own) {
    report.trials.push_back(try_model(*own, options.image, options));
  }
  progress(kSteps, kSteps);
  if (report.box) {
    report.untested = list_untested(*report.box, report.trials);
  }
  if (!options.report.empty()) {
    write_file(options.report, bytes_of(to_json(report) + '\n'));
  }
  return report;
}

}  // namespace foveal::selftest
