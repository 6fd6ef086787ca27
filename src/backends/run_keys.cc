#include "backends/run_keys.h"

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal {
namespace {

using namespace values;

constexpr std::string_view kOptionPrefix = "run.options.";

bool assign_device(const Entry& entry, RunOptions& run) {
  const std::string device = read_word(entry);
  const std::string kind = run.device = device.substr(0, device.find(':'));
  const std::string index = kind == device ? "0" : device.substr(kind.size() + 1);
  const auto [end, error] =
      std::from_chars(index.data(), index.data() + index.size(), run.device_index);
  return (device.empty() || kind == "cpu" || kind == "cuda" || kind == "gpu" || kind == "npu") &&
         error == std::errc() && *end == '\0' && run.device_index >= 0 &&
         (kind != "cpu" || run.device_index == 0);
}

bool assign_providers(const Entry& entry, RunOptions& run) {
  const std::optional names = Texts::read(entry);
  std::vector<std::string>& providers = run.providers;
  providers = names.value_or(std::vector<std::string>());
  std::erase(providers, "");
  for (std::string& provider : providers) {
    provider = is_library_path(provider) ? (entry.folder / provider).string() : provider;
  }
  return names.has_value();
}

bool assign_custom_ops(const Entry& entry, RunOptions& run) {
  const std::optional files = Texts::read(entry);
  run.custom_ops.clear();
  for (const std::string& file : files.value_or(std::vector<std::string>())) {
    run.custom_ops.push_back(entry.folder / file);
  }
  return files.has_value();
}

bool assign_option(const Entry& entry, RunOptions& run) {
  const std::optional text = Text::read(entry);
  if (!text || !entry.key.starts_with(kOptionPrefix)) {
    return false;
  }
  run.options[entry.key.substr(kOptionPrefix.size())] = *text;
  return true;
}

}  // namespace

const Table<RunOptions>& run_table() {
  using R = RunOptions;
  using C = CudaOptions;
  using T = Table<R>;
  const auto takes_names = [](std::string_view) { return true; };
  static const T table({
      T::key<&R::backend>("run.backend", Text(), "The runtime. Default: by the model's format."),
      T::custom<&R::device>("run.device", "cpu, or cuda, gpu or npu with an optional :N",
                            "The hardware. Default: what the model or the provider runs on.",
                            assign_device),
      T::custom<&R::providers>(
          "run.provider", "a name or a path, or a list of them",
          "Execution providers or delegates, best first. Default: by the device.", assign_providers)
          .with(&KeyInfo::takes_names, takes_names)
          .with(&KeyInfo::is_path,
                [](const Entry&, std::string_view item) { return is_library_path(item); }),
      T::custom<&R::custom_ops>("run.custom_ops", "a path, or a list of them",
                                "Libraries of custom operators.", assign_custom_ops)
          .with(&KeyInfo::takes_names, takes_names)
          .with(&KeyInfo::is_path, [](const Entry&, std::string_view) { return true; }),
      T::custom<&R::options>("run.options", "a table of single values",
                             "Passed on to the provider.", assign_option)
          .with(&KeyInfo::nesting, KeyInfo::Nesting::values),
      T::key<&R::threads>(
          "run.threads", whole(0, 1024),
          "Threads for Foveal and the runtime together; 0 is one for each of run.cpus."),
      T::key<&R::streams>("run.streams", whole(0, 1024),
                          "Frames in flight at once; 0 is one for each thread."),
      T::key<&R::batch>("run.batch", whole(1, 1024),
                        "The most waiting frames that a stream runs as one batch."),
      T::key<&R::spinning>("run.spinning",
                           Choice<Spinning>{{"never", Spinning::never},
                                            {"during-run", Spinning::during_run},
                                            {"always", Spinning::always}},
                           "When the runtime's idle threads spin."),
      T::key<&R::optimization>("run.optimization",
                               Choice<Optimization>{{"none", Optimization::none},
                                                    {"basic", Optimization::basic},
                                                    {"extended", Optimization::extended},
                                                    {"all", Optimization::all}},
                               "How far the runtime rewrites the graph."),
      T::key<&R::precision>(
          "run.precision",
          Choice<Precision>{
              {"f32", Precision::f32}, {"bf16", Precision::bf16}, {"f16", Precision::f16}},
          "What OpenVINO computes a float model in."),
      T::key<&R::warmup>("run.warmup", whole(0, 1000), "Runs on a blank frame before the first."),
      T::key<&R::cuda, &C::memory_limit_mb>(
          "run.cuda.memory_limit_mb", whole(0, 10'000'000),
          "The most GPU memory that each stream's arena may take; 0 is any."),
      T::key<&R::cuda, &C::arena>(
          "run.cuda.arena",
          Choice<ArenaGrowth>{{"doubling", ArenaGrowth::doubling}, {"exact", ArenaGrowth::exact}},
          "How that arena grows."),
      T::key<&R::cuda, &C::graph>("run.cuda.graph", Flag(),
                                  "Replay the model as a CUDA graph, for one shape of input."),
      T::key<&R::cuda, &C::keep_outputs>("run.cuda.keep_outputs", Flag(),
                                         "Leave the raw decoder's outputs in the GPU's memory."),
  });
  return table;
}

}  // namespace foveal
