#include "bringup/tune/choices.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "ops/opencl/queue.h"
#include "pipeline/loading/fallbacks.h"
#include "pipeline/preprocessing/model_input.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/preprocessing/resolve.h"

namespace foveal::tune {
namespace {

std::string later_key(const LaterModel& later, std::string_view key) {
  return fmt::format("then.{}.{}", later.options().name, key);
}

/// Each that decodes some input smaller than the one before it does.
std::vector<Keys> reductions(const Situation& now) {
  const Resolved& resolved = now.engine->recipe().resolved;
  const PreprocessOptions& options = resolved.preprocess;
  std::vector<Keys> choices;
  if (options.region != Rect{} || !options.steps.empty() || resolved.tile.enabled ||
      resolved.baked.frame || resolved.codes.enabled || !now.engine->recipe().later.empty()) {
    return choices;
  }
  for (int most = 2 * resolved.reduce; most <= 8; most *= 2) {
    const ChooseReduction choose = reduction_for(options, most);
    if (choose && std::ranges::count(now.jpegs, most, choose) > 0) {
      choices.push_back({{"input.reduce", std::to_string(most)}});
    }
  }
  return choices;
}

/// None if its runtime is missing, which the trial of its defaults reports.
std::vector<RunKeys> variants_of(const Backend& backend, const std::filesystem::path& model) {
  try {
    return backend.variants != nullptr ? backend.variants(model) : std::vector<RunKeys>();
  } catch (const Error&) {
    return {};
  }
}

/// Whether a backend's variant asks for what runs already, or for a device that the recipe rules
/// out.
bool is_pointless(const RunKeys& variant, const LoadedRecipe& recipe) {
  const RunOptions& run = recipe.resolved.run;
  const std::string provider =
      run.providers.empty() ? recipe.model->device() : lowercase(run.providers[0]);
  return std::ranges::any_of(variant, [&](const auto& key) {
    return (key.first == "run.provider" && key.second == provider) ||
           (key.first == "run.device" && !run.device.empty() && key.second != run.device);
  });
}

std::vector<Keys> backends_and_variants(const Situation& now) {
  const LoadedRecipe& recipe = now.engine->recipe();
  const ModelFormat format = detect_model_format(recipe.resolved.model);
  std::vector<Keys> choices;
  // Options belong to their provider.
  if (!recipe.resolved.run.options.empty()) {
    return choices;
  }
  for (const Backend* backend : all_backends()) {
    if (!backend->reads(format)) {
      continue;
    }
    Keys base;
    if (backend->name != recipe.model->backend()) {
      base = choices.emplace_back(Keys{{"run.backend", in_quotes(backend->name)}});
    }
    for (const RunKeys& variant : variants_of(*backend, recipe.resolved.model)) {
      if (!is_pointless(variant, recipe)) {
        Keys& choice = choices.emplace_back(base);
        for (const auto& [key, value] : variant) {
          choice.emplace_back(key, in_quotes(value));
        }
      }
    }
  }
  return choices;
}

/// Options and providers belong to their backend.
std::vector<Keys> later_backends(const Situation& now) {
  std::vector<Keys> choices;
  for (const auto& later : now.engine->recipe().later) {
    const Resolved& resolved = later->resolved();
    if (resolved.model.empty() || !resolved.run.options.empty() ||
        !resolved.run.providers.empty()) {
      continue;
    }
    const std::string present = status_of({later}).front().backend;
    for (const Backend* backend : all_backends()) {
      if (backend->name != present && backend->reads(detect_model_format(resolved.model))) {
        choices.push_back({{later_key(*later, "run.backend"), in_quotes(backend->name)}});
      }
    }
  }
  return choices;
}

std::vector<Keys> later_batches(const Situation& now) {
  std::vector<Keys> choices;
  for (const auto& later : now.engine->recipe().later) {
    for (const std::size_t batch : {1, 4, 8, 32}) {
      if (later->batch() > 1 && batch != later->batch()) {
        choices.push_back({{later_key(*later, "run.batch"), std::to_string(batch)}});
      }
    }
  }
  return choices;
}

/// The CPU, and the GPUs that this box has.
std::vector<Device> preprocessing_devices(int cuda_index) {
  std::vector<Device> devices(1);
  const auto if_present = [](const auto& add) {
    try {
      add();
    } catch (const Error& error) {
      if (!is_absence(error)) {
        warn(fmt::format("a GPU is left out, because {}", error.what()));
      }
    }
  };
  if_present([&] {
    require_device({Device::Kind::cuda, cuda_index});
    devices.push_back({Device::Kind::cuda, cuda_index});
  });
  if_present([&] {
    const std::vector adapters = ops::opencl::list_adapters();
    for (int i = 0; i < std::ssize(adapters); ++i) {
      if (!adapters[i].is_cpu) {
        devices.push_back({Device::Kind::opencl, i});
      }
    }
  });
  return devices;
}

std::vector<Keys> placements(const Situation& now) {
  const Resolved& resolved = now.engine->recipe().resolved;
  std::vector<Keys> choices;
  if (resolved.baked.frame) {
    return choices;
  }
  const bool is_on_cuda = now.engine->recipe().model->device().starts_with("cuda");
  for (const Device device : preprocessing_devices(is_on_cuda ? resolved.run.device_index : 0)) {
    if (device != resolved.preprocess.device) {
      choices.push_back({{"preprocess.device", in_quotes(name(device))}});
    }
  }
  return choices;
}

std::vector<Keys> threads_and_streams(const Situation& now) {
  const RunOptions& run = now.engine->recipe().resolved.run;
  const int all = now.most_threads;
  std::set<std::pair<int, int>, std::greater<>> pairs;
  for (const int threads : {all, all / 2, all / 4, 1}) {
    pairs.emplace(threads, 1);
    if (now.goal == Goal::throughput) {
      pairs.emplace(threads, threads);
      pairs.emplace(all, threads);
    }
  }
  std::vector<Keys> choices;
  for (const auto& [threads, streams] : pairs) {
    if (threads > 0 && streams > 0 && (threads != run.threads || streams != run.streams)) {
      choices.push_back(
          {{"run.threads", std::to_string(threads)}, {"run.streams", std::to_string(streams)}});
    }
  }
  return choices;
}

std::vector<Keys> batches(const Situation& now) {
  const Resolved& resolved = now.engine->recipe().resolved;
  const std::optional fixed = fixed_batch(image_input(now.engine->recipe().model->info()));
  std::vector<Keys> choices;
  for (const std::size_t batch : fixed ? std::vector{*fixed} : Shape{1, 2, 4, 8, 16}) {
    if (resolved.tile.enabled
            ? std::cmp_not_equal(batch, resolved.run.batch)
            : now.goal == Goal::throughput && batch != now.engine->description().batch) {
      choices.push_back({{"run.batch", std::to_string(batch)}});
    }
  }
  return choices;
}

/// Only ONNX Runtime has the choice, and only with threads of its own.
std::vector<Keys> spinning(const Situation& now) {
  const RunOptions& run = now.engine->recipe().resolved.run;
  std::vector<Keys> choices;
  for (const auto& [word, value] : {std::pair("always", Spinning::always),
                                    {"during-run", Spinning::during_run},
                                    {"never", Spinning::never}}) {
    if (now.engine->recipe().model->backend() == "onnxruntime" && run.threads > run.streams &&
        value != run.spinning) {
      choices.push_back({{"run.spinning", in_quotes(word)}});
    }
  }
  return choices;
}

/// A tile for each thread, and one for all. With several streams, the preprocessor has one thread.
std::vector<Keys> tiles(const Situation& now) {
  const Resolved& resolved = now.engine->recipe().resolved;
  const int height = resolved.preprocess.size.height;
  if (resolved.run.streams > 1 || resolved.run.threads == 1 || height == 0 ||
      resolved.baked.frame || resolved.preprocess.device != Device()) {
    return {};
  }
  // A letterbox fills only a part of the rows.
  const int least = std::max(height / (4 * resolved.run.threads), 1);
  return {Keys{{"preprocess.tile_rows", std::to_string(least)}},
          Keys{{"preprocess.tile_rows", std::to_string(height)}}};
}

}  // namespace

std::span<const ListChoices> model_dimensions() {
  static constexpr std::array kAll{reductions, backends_and_variants, later_backends};
  return kAll;
}

std::span<const ListChoices> schedule_dimensions() {
  static constexpr std::array kAll{
      placements, threads_and_streams, batches, later_batches, spinning, tiles};
  return kAll;
}

}  // namespace foveal::tune
