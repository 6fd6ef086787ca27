#include "backends/onnxruntime/providers.h"

#include <algorithm>
#include <cctype>

#include "backends/onnxruntime/built_ins.h"
#include "backends/onnxruntime/caches.h"
#include "backends/onnxruntime/cuda.h"
#include "backends/onnxruntime/plugins.h"
#include "backends/onnxruntime/qnn.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"

namespace foveal::onnxruntime {
namespace {

const LibrarySpec& openvino_plugin() {
  static const LibrarySpec spec{.title = "the OpenVINO plugin",
                                .files = {"libonnxruntime_providers_openvino_plugin.so"},
                                .package = "onnxruntime_ep_openvino",
                                .remedy = "`pip install 'foveal[openvino]'`"};
  return spec;
}

/// "cuda" for "CUDAExecutionProvider" too, and a plugin's file name without its extension.
std::string word_for(const std::string& provider) {
  if (is_library_path(provider) || provider.ends_with(".so")) {
    return std::filesystem::path(provider).stem();
  }
  const std::string word = lowercase(provider);
  return word.substr(0, word.find("executionprovider"));
}

const BuiltIn* find_built_in(const std::string& provider) {
  const auto found = std::ranges::find(all_built_ins(), word_for(provider), &BuiltIn::word);
  return found == all_built_ins().end() || is_library_path(provider) ? nullptr : &*found;
}

bool serves(std::string_view device, std::string_view wanted) {
  return device == wanted || (device == "cuda" && wanted == "gpu");
}

std::string missing_node(const BuiltIn& provider) {
  std::error_code absent;
  return provider.node.empty() || std::filesystem::exists(provider.node, absent)
             ? ""
             : fmt::format(", and there is no {}", provider.node);
}

std::string library_of(const BuiltIn& provider) {
  return fmt::format("libonnxruntime_providers_{}.so", provider.word);
}

std::string how_to_get(const BuiltIn& provider) {
  const std::string copy = find_copy_with(library_of(provider));
  return copy.empty() || copy == runtime().library.path()
             ? fmt::format("use a build that has it, such as {}", provider.source)
             : fmt::format(
                   "{} has it, but an earlier model loaded another copy: load this model "
                   "first, or set {}",
                   copy, library_spec().variable);
}

[[noreturn]] void fail_absent(const BuiltIn& provider) {
  fail(ErrorCode::device_missing, "the provider {} is not in ONNX Runtime {} ({}){}; {}",
       provider.word, runtime().version, runtime().library.path(), missing_node(provider),
       how_to_get(provider));
}

std::string default_provider(const std::string& device) {
  std::vector<std::string_view> tried;
  for (const BuiltIn& provider : all_built_ins()) {
    if (serves(provider.device, device) || (provider.device.empty() && device != "cuda")) {
      if (provider.is_available()) {
        return std::string(provider.word);
      }
      tried.push_back(provider.word);
    }
  }
  if (device == "cuda") {
    return "cuda";
  }
  std::string plugin_fault;
  try {
    find_plugin_device(openvino_plugin(), device, 0);
    return "openvino";
  } catch (const Error& error) {
    plugin_fault =
        error.code() == ErrorCode::device_missing ? fmt::format(", and {}", error.what()) : "";
  }
  if (device == "npu" && !error_of([] { const SharedLibrary installed(qnn_plugin()); })) {
    return "qnn";
  }
  fail(ErrorCode::device_missing,
       "the device {} is not available: ONNX Runtime {} ({}) has no provider {}{}; `foveal doctor` "
       "shows what this box has",
       device, runtime().version, runtime().library.path(), alternatives(tried), plugin_fault);
}

/// Keeps OpenVINO to the thread budget, and to f32 where a CPU has bf16, unless the recipe differs.
void add_openvino_defaults(const RunOptions& run, std::string_view device,
                           ProviderOptions& options) {
  if (device == "cpu") {
    options.emplace(
        "load_config",
        fmt::format(
            R"({{"CPU":{{"INFERENCE_NUM_THREADS":"{}","INFERENCE_PRECISION_HINT":"f32"}}}})",
            run.threads));
  }
}

/// One provider of the list, with what the recipe says for it.
struct Request {
  std::string provider;
  std::string device;
  int index;
  ProviderOptions options;
};

Provider append_plugin(const SessionSetup& setup, const LibrarySpec& spec, Request request) {
  const PluginDevice found = find_plugin_device(spec, request.device, request.index);
  const std::string word = word_for(found.provider.name);
  if (word == "openvino") {
    add_openvino_defaults(setup.run, found.provider.device, request.options);
  }
  setup.caches.apply(word, request.options);
  found.append_to(setup.session, request.options);
  return found.provider;
}

Provider append_qnn(const SessionSetup& setup, const LibrarySpec& plugin, Request request) {
  const PluginDevice found = open_qnn(plugin, request.device, request.index, request.options);
  setup.caches.apply("qnn", request.options);
  found.append_to(setup.session, request.options);
  return found.provider;
}

Provider append_built_in(const SessionSetup& setup, const BuiltIn& provider, Request request) {
  const auto& [session, run, queue, caches] = setup;
  std::string device(provider.device);
  std::optional<ops::cuda::Gpu::Current> current;
  if (device == "cuda") {
    add_cuda_options(provider.word, run.cuda, !queue, request.options);
    if (!queue) {
      queue = std::make_unique<ops::cuda::StreamQueue>(request.index);
    }
    preload_nvidia_wheels(provider.word);
    // A provider starts CUDA on the current GPU, whichever it is going to use.
    current.emplace(queue->gpu());
  } else if (provider.word == "openvino") {
    device = request.device.empty() ? "cpu" : request.device;
    std::string type = device;
    std::ranges::transform(type, type.begin(), [](unsigned char c) { return std::toupper(c); });
    const int index = std::exchange(request.index, 0);
    // A recipe's own device_type would make the results name the wrong hardware.
    if (!request.options
             .emplace("device_type", index > 0 ? fmt::format("{}.{}", type, index) : type)
             .second) {
      fail(ErrorCode::bad_recipe,
           "choose OpenVINO's hardware with run.device, not with device_type");
    }
    add_openvino_defaults(run, device, request.options);
  } else if (provider.word == "xnnpack") {
    request.options.emplace("intra_op_num_threads", std::to_string(run.threads - run.streams + 1));
  }
  if (provider.is_numbered) {
    request.options.emplace("device_id", std::to_string(request.index));
  } else if (request.index > 0) {
    fail(ErrorCode::device_missing, "the provider {} has no device number {}", provider.word,
         request.index);
  }
  caches.apply(provider.word, request.options);
  // Some releases only log which library they miss.
  const LogCapture log;
  try {
    provider.append(provider, session, request.options, queue ? queue->stream() : nullptr);
  } catch (const Error& error) {
    const std::string cause(log.lines.empty() ? error.what() : trim(log.lines.back()));
    const bool blames_option = cause.find("provider option") != std::string::npos ||
                               cause.find("provider_option") != std::string::npos;
    if (error.code() == ErrorCode::bad_recipe || blames_option) {
      fail(ErrorCode::bad_recipe, "the provider {} refuses its options: {}", provider.word, cause);
    }
    fail(ErrorCode::device_missing, "the provider {} did not start on the device {}: {}{}",
         provider.word, device, cause, missing_node(provider));
  }
  return {std::string(provider.name), device};
}

Provider append(const SessionSetup& setup, const Request& request) {
  const BuiltIn* provider = find_built_in(request.provider);
  if (provider != nullptr && provider->is_available()) {
    return append_built_in(setup, *provider, request);
  }
  if (provider != nullptr && provider->word == "openvino") {
    try {
      return append_plugin(setup, openvino_plugin(), request);
    } catch (const Error& error) {
      fail(error.code(), "{}{}", error.what(),
           error.code() == ErrorCode::device_missing
               ? ". It takes only Intel's. For the built-in provider, which takes any CPU, " +
                     how_to_get(*provider)
               : "");
    }
  }
  if (provider != nullptr) {
    fail_absent(*provider);
  }
  if (!is_library_path(request.provider) && !request.provider.ends_with(".so")) {
    if (word_for(request.provider) == "qnn") {
      return append_qnn(setup, qnn_plugin(), request);
    }
    std::vector<std::string_view> words{"cpu", "qnn"};
    std::ranges::transform(all_built_ins(), std::back_inserter(words), &BuiltIn::word);
    fail(ErrorCode::runtime_missing, "there is no provider '{}'; use {}, or a plugin's path",
         request.provider, alternatives(words));
  }
  const LibrarySpec plugin{
      .title = "the plugin", .files = {request.provider}, .remedy = "check run.provider"};
  const bool is_qnn = std::filesystem::path(request.provider).filename() == qnn_plugin().files[0];
  return (is_qnn ? append_qnn : append_plugin)(setup, plugin, request);
}

/// The device applies to the first provider, and to each later one that has it.
std::vector<Request> list_requests(const RunOptions& run) {
  std::vector<std::string> providers = run.providers;
  if (providers.empty()) {
    providers = {run.device.empty() || run.device == "cpu" ? "cpu" : default_provider(run.device)};
  }
  std::vector<Request> requests;
  for (const std::string& provider : providers) {
    const BuiltIn* known = find_built_in(provider);
    const std::string_view built_for = known != nullptr ? known->device : "";
    const std::string_view own = word_for(provider) == "cpu" ? "cpu" : built_for;
    const bool has_device = own.empty() ? requests.empty() : serves(own, run.device);
    if (requests.empty() && !run.device.empty() && !has_device) {
      fail(ErrorCode::bad_recipe, "the provider {} runs on the device {}, not {}", provider, own,
           run.device);
    }
    if (!requests.empty() && word_for(requests.back().provider) == "cpu") {
      fail(ErrorCode::bad_recipe, "the provider cpu takes all that is left, so it must come last");
    }
    requests.push_back({provider, has_device ? run.device : "", has_device ? run.device_index : 0});
  }
  return requests;
}

/// An option goes to the session, to the provider that its first word names, or to the first.
void hand_out_options(OrtSessionOptions* session, const RunOptions& run,
                      std::vector<Request>& requests) {
  for (const auto& [key, value] : run.options) {
    const std::string first = key.substr(0, key.find('.'));
    const auto named = std::ranges::find(requests, first,
                                         [](const Request& one) { return word_for(one.provider); });
    if (first != key &&
        (first == "session" || first == "ep" || first == "optimization" || first == "mlas")) {
      check(api().AddSessionConfigEntry(session, key.c_str(), value.c_str()),
            ErrorCode::bad_recipe);
    } else if (first != key && named != requests.end()) {
      named->options[key.substr(first.size() + 1)] = value;
    } else {
      requests.front().options[key] = value;
    }
  }
}

}  // namespace

void choose_runtime_for(const RunOptions& run) {
  const std::string first = run.providers.empty() ? run.device : run.providers.front();
  if (const BuiltIn* provider = find_built_in(first)) {
    try {
      runtime(library_of(*provider));
    } catch (const Error& error) {
      fail(error.code(), "{}; the provider {} needs a build that has it, such as {}", error.what(),
           provider->word, provider->source);
    }
  }
}

std::vector<Provider> append_providers(const SessionSetup& setup) {
  std::vector<Request> requests = list_requests(setup.run);
  hand_out_options(setup.session, setup.run, requests);
  std::vector<Provider> providers;
  for (const Request& request : requests) {
    if (word_for(request.provider) != "cpu") {
      providers.push_back(append(setup, request));
    } else if (!request.options.empty()) {
      fail(ErrorCode::bad_recipe, "the cpu provider takes no options, but run.options has '{}'",
           request.options.begin()->first);
    }
  }
  return providers;
}

}  // namespace foveal::onnxruntime
