// IO binding as the CUDA provider does it, on the stand-in for libcuda. The real CPU provider
// computes. As in the real one:
//
// - A run comes after what is on the session's stream, and after nothing else.
// - An output that the binding holds is written again, and must have the right shape.
// - A graph keeps the addresses of its first run.
// - Releasing a session on a lost GPU ends the process, and elsewhere needs its context.
// - With $STAND_IN_CPU_INPUT, an input is copied when it is bound.
//
// Run number $STAND_IN_LOSE_AT loses the device.

#include "stand_in_gpu.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <mutex>
#include <sstream>
#include <utility>
#include <vector>

#include "stand_in_tensorrt.h"

namespace {

OrtApi real;
std::atomic<bool> is_lost;

template <class Result, class... Arguments>
Result driver(const char* name, Arguments... arguments) {
  void* library = dlopen(std::getenv("FOVEAL_CUDA_LIBRARY"), RTLD_NOW);
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name))(arguments...);
}

void must(const OrtStatus* status) {
  if (status != nullptr) {
    std::abort();
  }
}

const OrtMemoryInfo* place(const char* name, int index) {
  thread_local std::map<std::pair<std::string, int>, OrtMemoryInfo*> places;
  OrtMemoryInfo*& found = places[{name, index}];
  if (found == nullptr) {
    must(real.CreateMemoryInfo(name, OrtDeviceAllocator, index, OrtMemTypeDefault, &found));
  }
  return found;
}

struct GpuProvider {
  std::string name;
  int gpu = 0;
  bool has_graph = false;
  void* stream = nullptr;
  std::string options;
  std::shared_ptr<TensorRtEngine> engine;

  [[nodiscard]] bool is_tensorrt() const { return name == "TensorrtExecutionProvider"; }
};

thread_local GpuProvider expected;
/// Those that `expected` was appended to, which may serve several sessions.
thread_local const OrtSessionOptions* expecting = nullptr;
thread_local std::string claimant;
std::mutex providers_mutex;
std::map<const OrtSession*, GpuProvider> providers;

GpuProvider provider_of(const OrtSession* session) {
  const std::scoped_lock lock(providers_mutex);
  return providers[session];
}

OrtStatus* adopt(OrtStatus* status, OrtSession* const* session, const OrtSessionOptions* options) {
  const std::scoped_lock lock(providers_mutex);
  providers[status == nullptr ? *session : nullptr] =
      options == expecting ? expected : GpuProvider();
  return status;
}

bool has_dynamic_input(const OrtSession* session) {
  OrtTypeInfo* type = nullptr;
  const OrtTensorTypeAndShapeInfo* tensor = nullptr;
  std::size_t rank = 0;
  must(real.SessionGetInputTypeInfo(session, 0, &type));
  must(real.CastTypeInfoToTensorInfo(type, &tensor));
  must(real.GetDimensionsCount(tensor, &rank));
  std::vector<std::int64_t> shape(rank);
  must(real.GetDimensions(tensor, shape.data(), rank));
  real.ReleaseTypeInfo(type);
  return std::ranges::count(shape, -1) > 0;
}

OrtStatus* load_engine(const OrtEnv* env, const std::string& name, std::string model,
                       const OrtSessionOptions* options, OrtSession** made) {
  OrtSession* session = nullptr;
  try {
    expected.engine = std::make_shared<TensorRtEngine>(expected.options, name, std::move(model));
    const std::string& built = expected.engine->model();
    must(real.CreateSessionFromArray(env, built.data(), built.size(), options, &session));
    expected.engine->finish_loading(has_dynamic_input(session));
  } catch (const std::runtime_error& error) {
    real.ReleaseSession(session);
    return real.CreateStatus(ORT_EP_FAIL, error.what());
  }
  *made = session;
  return nullptr;
}

struct Bound {
  std::string name;
  ONNXTensorElementDataType type{};
  std::vector<std::int64_t> shape;
  std::size_t size = 0;
  void* data = nullptr;
  std::shared_ptr<void> owner;

  static Bound of(std::string name, const OrtValue* value) {
    Bound bound{std::move(name)};
    OrtTensorTypeAndShapeInfo* info = nullptr;
    must(real.GetTensorTypeAndShape(value, &info));
    must(real.GetTensorElementType(info, &bound.type));
    must(real.GetDimensionsCount(info, &bound.size));
    bound.shape.resize(bound.size);
    must(real.GetDimensions(info, bound.shape.data(), bound.shape.size()));
    real.ReleaseTensorTypeAndShapeInfo(info);
    must(real.GetTensorSizeInBytes(value, &bound.size));
    must(real.GetTensorMutableData(const_cast<OrtValue*>(value), &bound.data));
    return bound;
  }

  [[nodiscard]] void* reach() const { return driver<void*>("stand_in_reach", data); }

  [[nodiscard]] OrtValue* value(const OrtMemoryInfo* where, void* at) const {
    OrtValue* made = nullptr;
    must(real.CreateTensorWithDataAsOrtValue(where, at, size, shape.data(), shape.size(), type,
                                             &made));
    return made;
  }

  /// The same tensor in new memory, which is still unset.
  [[nodiscard]] Bound on(int gpu) const {
    Bound copy = *this;
    copy.data = size > 0 ? driver<void*>("stand_in_allocate", gpu, size) : nullptr;
    if (size > 0) {
      copy.owner = {copy.data, [](void* old) { driver<void>("stand_in_free", old); }};
    }
    return copy;
  }
};

struct Binding {
  GpuProvider provider;
  std::vector<Bound> inputs;
  std::vector<Bound> outputs;
  std::vector<Bound> captured_inputs;
  std::vector<Bound> captured_outputs;

  static Binding& of(const OrtIoBinding* handle) {
    return *reinterpret_cast<Binding*>(const_cast<OrtIoBinding*>(handle));
  }

  [[nodiscard]] OrtStatus* require_own(const OrtMemoryInfo* where) const {
    int differs = 0;
    must(real.CompareMemoryInfo(where, place("Cuda", provider.gpu), &differs));
    return differs != 0 ? real.CreateStatus(ORT_FAIL, "not this GPU's memory") : nullptr;
  }
};

void put(std::vector<Bound>& list, Bound bound) {
  const auto found = std::ranges::find(list, bound.name, &Bound::name);
  (found != list.end() ? *found : list.emplace_back()) = std::move(bound);
}

OrtStatus* bind_input(OrtIoBinding* handle, const char* name, const OrtValue* value) noexcept {
  Binding& binding = Binding::of(handle);
  Bound bound = Bound::of(name, value);
  if (std::getenv("STAND_IN_CPU_INPUT") != nullptr) {
    const Bound copy = bound.on(binding.provider.gpu);
    std::memcpy(copy.reach(), bound.reach(), bound.size);
    bound = copy;
  }
  put(binding.inputs, bound);
  const OrtMemoryInfo* where = nullptr;
  must(real.GetTensorMemoryInfo(value, &where));
  return binding.require_own(where);
}

OrtStatus* store(Bound& output, OrtValue* value, int gpu) {
  const Bound made = Bound::of(output.name, value);
  const bool is_held = output.type != ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  if (is_held && output.shape != made.shape) {
    return real.CreateStatus(ORT_FAIL, "OrtValue shape verification failed");
  }
  output = is_held ? output : made.on(gpu);
  std::copy_n(static_cast<char*>(made.data), made.size, static_cast<char*>(output.reach()));
  return nullptr;
}

OrtStatus* compute(OrtSession* session, const std::vector<Bound>& inputs,
                   std::vector<Bound>& outputs, int gpu) {
  std::vector<const char*> names;
  std::vector<OrtValue*> values;
  for (const Bound& input : inputs) {
    names.push_back(input.name.c_str());
    values.push_back(input.value(place("Cpu", 0), input.reach()));
  }
  for (const Bound& output : outputs) {
    names.push_back(output.name.c_str());
    values.push_back(nullptr);
  }
  const std::size_t count = inputs.size();
  OrtStatus* status = real.Run(session, nullptr, names.data(), values.data(), count, &names[count],
                               outputs.size(), &values[count]);
  for (std::size_t i = 0; i < outputs.size() && status == nullptr; ++i) {
    status = store(outputs[i], values[count + i], gpu);
  }
  std::ranges::for_each(values, real.ReleaseValue);
  return status;
}

OrtStatus* run(OrtSession* session, const OrtRunOptions* /*options*/,
               const OrtIoBinding* handle) noexcept {
  static std::atomic<int> runs;
  if (const char* at = std::getenv("STAND_IN_LOSE_AT");
      at != nullptr && std::to_string(++runs) == at) {
    is_lost = true;
    driver<void>("stand_in_lose_device");
  }
  Binding& binding = Binding::of(handle);
  const int gpu = binding.provider.gpu;
  if (driver<int>("stand_in_run_model", binding.provider.stream) != 0) {
    return real.CreateStatus(ORT_FAIL, "CUDA failure 700: an illegal memory access");
  }
  try {
    if (binding.provider.engine) {
      binding.provider.engine->run(binding.inputs[0].shape);
    }
  } catch (const std::runtime_error& error) {
    return real.CreateStatus(ORT_EP_FAIL, error.what());
  }
  if (!binding.captured_inputs.empty()) {
    return compute(session, binding.captured_inputs, binding.captured_outputs, gpu);
  }
  OrtStatus* status = compute(session, binding.inputs, binding.outputs, gpu);
  if (binding.provider.has_graph) {
    binding.captured_inputs = binding.inputs;
    binding.captured_outputs = binding.outputs;
  }
  return status;
}

OrtStatus* get_outputs(const OrtIoBinding* handle, OrtAllocator* allocator, OrtValue*** values,
                       std::size_t* count) noexcept {
  const Binding& binding = Binding::of(handle);
  *count = binding.outputs.size();
  *values = static_cast<OrtValue**>(allocator->Alloc(allocator, *count * sizeof(void*)));
  std::ranges::transform(binding.outputs, *values, [&](const Bound& output) {
    return output.value(place("Cuda", binding.provider.gpu), output.data);
  });
  return nullptr;
}

void add_sessions(OrtApi& table) {
  table.CreateSession = [](const OrtEnv* env, const char* path, const OrtSessionOptions* options,
                           OrtSession** made) noexcept {
    if (options == expecting && expected.is_tensorrt()) {
      std::ostringstream model;
      model << std::ifstream(path, std::ios::binary).rdbuf();
      return adopt(
          load_engine(env, std::filesystem::path(path).filename(), model.str(), options, made),
          made, options);
    }
    return adopt(real.CreateSession(env, path, options, made), made, options);
  };
  table.CreateSessionFromArray = [](const OrtEnv* env, const void* model, std::size_t size,
                                    const OrtSessionOptions* options, OrtSession** made) noexcept {
    if (options == expecting && expected.is_tensorrt()) {
      return adopt(load_engine(env, "", {static_cast<const char*>(model), size}, options, made),
                   made, options);
    }
    return adopt(real.CreateSessionFromArray(env, model, size, options, made), made, options);
  };
  table.ReleaseSessionOptions = [](OrtSessionOptions* options) noexcept {
    expecting = options == expecting ? nullptr : expecting;
    real.ReleaseSessionOptions(options);
  };
  table.ReleaseSession = [](OrtSession* session) noexcept {
    if (!provider_of(session).name.empty() &&
        (is_lost || driver<std::size_t>("stand_in_context_count") == 0)) {
      std::abort();
    }
    real.ReleaseSession(session);
  };
  table.Session_GetEpGraphAssignmentInfo = [](const OrtSession* session,
                                              const OrtEpAssignedSubgraph* const** subgraphs,
                                              std::size_t* count) noexcept {
    claimant = provider_of(session).name;
    return real.Session_GetEpGraphAssignmentInfo(session, subgraphs, count);
  };
  table.EpAssignedSubgraph_GetEpName = [](const OrtEpAssignedSubgraph* subgraph,
                                          const char** name) noexcept {
    *name = claimant.c_str();
    return claimant.empty() ? real.EpAssignedSubgraph_GetEpName(subgraph, name) : nullptr;
  };
  table.SessionGetMemoryInfoForInputs = [](const OrtSession* session, const OrtMemoryInfo** places,
                                           std::size_t count) noexcept -> OrtStatus* {
    const bool on_cpu = std::getenv("STAND_IN_CPU_INPUT") != nullptr;
    std::fill_n(places, count, on_cpu ? place("Cpu", 0) : place("Cuda", provider_of(session).gpu));
    return nullptr;
  };
}

}  // namespace

void expect_gpu_session(const OrtSessionOptions* session, const std::string& provider,
                        const std::string& options, void* stream) {
  if (std::exchange(expecting, session) != session) {
    expected = {provider == "cuda" ? "CUDAExecutionProvider" : "TensorrtExecutionProvider",
                options.find("device_id=1") != std::string::npos ? 1 : 0,
                options.find("cuda_graph") != std::string::npos, stream, options};
  }
}

void add_gpu(OrtApi& table) {
  real = table;
  add_sessions(table);
  table.CreateIoBinding = [](OrtSession* session, OrtIoBinding** made) noexcept -> OrtStatus* {
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    *made = reinterpret_cast<OrtIoBinding*>(new Binding{provider_of(session)});
    return nullptr;
  };
  table.ReleaseIoBinding = [](OrtIoBinding* handle) noexcept { delete &Binding::of(handle); };
  table.BindInput = bind_input;
  table.BindOutputToDevice = [](OrtIoBinding* handle, const char* name,
                                const OrtMemoryInfo* where) noexcept {
    put(Binding::of(handle).outputs, {name});
    return Binding::of(handle).require_own(where);
  };
  table.RunWithBinding = run;
  table.GetBoundOutputValues = get_outputs;
}
