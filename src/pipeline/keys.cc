#include "pipeline/keys.h"

#include <algorithm>
#include <charconv>

#include "core/fail.h"
#include "core/text.h"
#include "pipeline/cpu_keys.h"
#include "pipeline/cuda_keys.h"
#include "pipeline/decode_keys.h"
#include "pipeline/key_makers.h"

namespace foveal {
namespace {

using namespace values;

constexpr std::string_view kOptionPrefix = "run.options.";

template <auto kMember, class Kind>
Key run(std::string_view name, const Kind& kind, std::string_view help) {
  return key<&Settings::run, kMember>(name, kind, help);
}

bool assign_device(const Entry& entry, Settings& settings) {
  const std::string device = read_word(entry);
  const std::string kind = settings.run.device = device.substr(0, device.find(':'));
  const std::string index = kind == device ? "0" : device.substr(kind.size() + 1);
  const auto [end, error] =
      std::from_chars(index.data(), index.data() + index.size(), settings.run.device_index);
  return (kind == "cpu" || kind == "cuda" || kind == "gpu" || kind == "npu") &&
         error == std::errc() && *end == '\0' && settings.run.device_index >= 0 &&
         (kind != "cpu" || settings.run.device_index == 0);
}

bool assign_providers(const Entry& entry, Settings& settings) {
  const std::optional names = Texts::read(entry);
  std::vector<std::string>& providers = settings.run.providers;
  providers = names.value_or(std::vector<std::string>());
  std::erase(providers, "");
  for (std::string& provider : providers) {
    provider = is_library_path(provider) ? (entry.folder / provider).string() : provider;
  }
  return names.has_value();
}

bool assign_custom_ops(const Entry& entry, Settings& settings) {
  const std::optional files = Texts::read(entry);
  settings.run.custom_ops.clear();
  for (const std::string& file : files.value_or(std::vector<std::string>())) {
    settings.run.custom_ops.push_back(entry.folder / file);
  }
  return files.has_value();
}

bool assign_option(const Entry& entry, Settings& settings) {
  const std::optional text = Text::read(entry);
  if (!text || !entry.key.starts_with(kOptionPrefix)) {
    return false;
  }
  settings.run.options[entry.key.substr(kOptionPrefix.size())] = *text;
  return true;
}

std::vector<Key> run_keys() {
  using R = RunOptions;
  return {
      run<&R::backend>("run.backend", Text(), "The runtime. Default: by the model's format."),
      {"run.device", "cpu, or cuda, gpu or npu with an optional :N",
       "The hardware. Default: what the model or the provider runs on.", assign_device},
      {"run.provider", "a name or a path, or a list of them",
       "Execution providers or delegates, best first. Default: by the device.", assign_providers,
       true},
      {"run.custom_ops", "a path, or a list of them", "Libraries of custom operators.",
       assign_custom_ops, true},
      {.name = "run.options",
       .expects = "a table of single values",
       .help = "Passed on to the provider.",
       .assign = assign_option,
       .is_table = true},
      run<&R::threads>(
          "run.threads", whole(0, 1024),
          "Threads for Foveal and the runtime together; 0 is one for each of run.cpus."),
      run<&R::streams>("run.streams", whole(0, 1024),
                       "Frames in flight at once; 0 is one for each thread."),
      run<&R::batch>("run.batch", whole(1, 1024),
                     "The most waiting frames that a stream runs as one batch."),
      key<&Settings::batch_delay_ms>("run.batch_delay_ms", kMilliseconds,
                                     "How long a frame may wait for others to fill its batch."),
      key<&Settings::timeout_ms>("run.timeout_ms", kMilliseconds,
                                 "A device has hung if one call takes longer; 0 is never."),
      key<&Settings::share>("run.share", Flag(),
                            "In a fallback: take work also while the first choice is well."),
      run<&R::spinning>("run.spinning",
                        Choice<Spinning>{{"never", Spinning::never},
                                         {"during-run", Spinning::during_run},
                                         {"always", Spinning::always}},
                        "When the runtime's idle threads spin."),
      run<&R::optimization>("run.optimization",
                            Choice<Optimization>{{"none", Optimization::none},
                                                 {"basic", Optimization::basic},
                                                 {"extended", Optimization::extended},
                                                 {"all", Optimization::all}},
                            "How far the runtime rewrites the graph."),
      run<&R::warmup>("run.warmup", whole(0, 1000), "Runs on a blank frame before the first."),
  };
}

/// Also finds a key that stands in the wrong table.
std::string_view suggest(std::string_view unknown) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> leaves;
  for (const Key& known : all_keys()) {
    names.push_back(known.name);
    leaves.push_back(last_word(known.name));
  }
  const std::string_view mistyped = nearest(unknown, names);
  const std::string_view meant =
      mistyped.empty() ? nearest(last_word(unknown), leaves) : last_word(unknown);
  const auto misplaced = std::ranges::find(names, meant, last_word);
  return misplaced == names.end() || last_word(mistyped) == last_word(unknown) ? mistyped
                                                                               : *misplaced;
}

/// In these tables, words such as size and score are not meant for [preprocess] or [decode].
std::string hint_for(std::string_view unknown) {
  const std::string_view table = unknown.substr(0, unknown.find('.') + 1);
  if (table != "tile." && table != "verdict." && table != "rejects.") {
    const std::string_view near = suggest(unknown);
    return near.empty() ? "`foveal keys` lists them" : fmt::format("did you mean {}?", near);
  }
  const std::string_view rest = unknown.substr(table.size());
  if (table == "verdict." && rest.find('.') != std::string_view::npos) {
    return fmt::format("the rules of a class go in [{}.LABEL]", kClassRules);
  }
  std::vector<std::string_view> members;
  for (const Key& known : all_keys()) {
    if (known.name.starts_with(table)) {
      members.push_back(known.name.substr(table.size()));
    }
  }
  return "its table takes " + alternatives(members);
}

}  // namespace

std::span<const Key> all_keys() {
  static const std::vector<Key> keys = [] {
    std::vector<Key> all;
    for (const auto group :
         {general_keys, geometry_keys, value_keys, baked_keys, tile_keys, decode_keys, verdict_keys,
          reject_keys, run_keys, cpu_keys, cuda_keys, engine_keys, stage_keys}) {
      std::ranges::move(group(), std::back_inserter(all));
    }
    return all;
  }();
  return keys;
}

const Key* find_key(std::string_view name) {
  const auto found = std::ranges::find_if(all_keys(), [&](const Key& key) {
    return name.starts_with(key.name) &&
           (name == key.name || (key.is_table && name[key.name.size()] == '.'));
  });
  return found == all_keys().end() ? nullptr : &*found;
}

void assign(const Entry& entry, Settings& settings) {
  const Key* found = find_key(entry.key);
  if (found == nullptr) {
    entry.reject("is not a key; " + hint_for(entry.key));
  }
  if (!found->assign(entry, settings)) {
    entry.reject(fmt::format("must be {}, not {}", found->expects, entry.text));
  }
}

}  // namespace foveal
