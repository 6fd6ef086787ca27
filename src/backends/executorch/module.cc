#include "backends/executorch/module.h"

#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor_ptr.h>
#include <executorch/extension/threadpool/threadpool_guard.h>
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/platform/platform.h>

#include <string>
#include <vector>

// The wheel exports these, and leaves out their header.
namespace executorch::extension::threadpool {
class ThreadPool {  // NOLINT(misc-use-internal-linkage)
 public:
  [[nodiscard]] std::size_t get_thread_count() const;
  // NOLINTNEXTLINE(readability-identifier-naming)
  bool _unsafe_reset_threadpool(std::uint32_t threads);
};
ThreadPool* get_threadpool();
}  // namespace executorch::extension::threadpool

namespace foveal::executorch {
namespace {

namespace extension = ::executorch::extension;
namespace runtime = ::executorch::runtime;
using ::executorch::aten::ScalarType;

thread_local bool is_in_call = false;
thread_local std::string logged;
pal_emit_log_message_method default_log = nullptr;

void log_message(et_timestamp_t time, et_pal_log_level_t level, const char* file,
                 const char* function, std::size_t line, const char* message, std::size_t length) {
  if (!is_in_call || level == kFatal) {
    default_log(time, level, file, function, line, message, length);
  } else if (level == kError) {
    logged.append(logged.empty() ? "" : "; ").append(message, length);
  }
}

void capture_log() {
  default_log = runtime::get_pal_impl()->emit_log_message;
  runtime::register_pal(runtime::PalImpl::create(log_message, __FILE__));
}

/// Surrounds each call into the runtime.
class Call {
 public:
  explicit Call(bool uses_pool) {
    is_in_call = true;
    logged.clear();
    if (!uses_pool) {
      alone_.emplace();
    }
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { is_in_call = false; }

 private:
  std::optional<extension::threadpool::NoThreadPoolGuard> alone_;
};

Status status_of(runtime::Error error, Failure failure) {
  if (error == runtime::Error::Ok) {
    return {};
  }
  return {error == runtime::Error::OperatorMissing ? Failure::not_linked : failure,
          logged.empty() ? runtime::to_string(error) : logged.c_str()};
}

std::optional<DType> dtype_of(ScalarType type) {
  switch (type) {
    case ScalarType::Float: return DType::f32;
    case ScalarType::Half: return DType::f16;
    case ScalarType::Double: return DType::f64;
    case ScalarType::Byte: return DType::u8;
    case ScalarType::Char: return DType::i8;
    case ScalarType::UInt16: return DType::u16;
    case ScalarType::Short: return DType::i16;
    case ScalarType::Int: return DType::i32;
    case ScalarType::Long: return DType::i64;
    case ScalarType::Bool: return DType::boolean;
    default: return std::nullopt;
  }
}

/// For a tensor, or for the description of one.
template <class Like>
Array array_of(const Like& tensor) {
  return {dtype_of(tensor.scalar_type()),
          {tensor.sizes().data(), tensor.sizes().size()},
          {tensor.dim_order().data(), tensor.dim_order().size()}};
}

Array array_of(const runtime::Result<runtime::TensorInfo>& tensor) {
  return tensor.ok() ? array_of(*tensor) : Array();
}

class ModuleRunner final : public Runner {
 public:
  template <class Source>
  ModuleRunner(const Source& source, std::string method, bool uses_pool)
      : module_(source), method_(std::move(method)), uses_pool_(uses_pool) {}

  Status open() override {
    const Call call(uses_pool_);
    const runtime::Error error = module_.load(runtime::Program::Verification::InternalConsistency);
    if (error != runtime::Error::Ok) {
      return status_of(error, Failure::bad_program);
    }
    const auto meta = module_.method_meta(method_);
    if (!meta.ok()) {
      return status_of(meta.error(), Failure::no_method);
    }
    describe(*meta);
    return {};
  }

  [[nodiscard]] Runner* share() const override {
    auto* other = new ModuleRunner(module_.program(), method_, uses_pool_);
    other->inputs_ = inputs_;
    other->outputs_ = outputs_;
    return other;
  }

  [[nodiscard]] std::span<const Array> inputs() const override { return inputs_; }
  [[nodiscard]] std::span<const Array> outputs() const override { return outputs_; }
  [[nodiscard]] const char* missing_delegate() const override { return missing_delegate_; }

  Status prepare(std::span<void* const> buffers) override {
    const Call call(uses_pool_);
    runtime::Error error = load_method();
    if (error != runtime::Error::Ok) {
      return status_of(error, Failure::bad_program);
    }
    const runtime::MethodMeta meta = module_.method_meta(method_).get();
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      arguments_.emplace_back(wrap(meta.input_tensor_meta(i).get(), buffers[i]));
    }
    for (std::size_t i = 0; i < outputs_.size() && error == runtime::Error::Ok; ++i) {
      if (const auto output = meta.output_tensor_meta(i).get(); !output.is_memory_planned()) {
        void* data = unplanned_.emplace_back(output.nbytes()).data();
        error = module_.set_output(method_, wrap(output, data), i);
      }
    }
    return status_of(error, Failure::other);
  }

  Status run() override {
    const Call call(uses_pool_);
    const auto results = module_.execute(method_, arguments_);
    if (!results.ok()) {
      return status_of(results.error(), Failure::other);
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      const auto& tensor = results.get()[i].toTensor();
      outputs_[i] = array_of(tensor);
      outputs_[i].data = tensor.mutable_data_ptr();
    }
    return {};
  }

 private:
  void describe(const runtime::MethodMeta& meta) {
    for (std::size_t i = 0; i < meta.num_inputs(); ++i) {
      inputs_.push_back(array_of(meta.input_tensor_meta(i)));
    }
    for (std::size_t i = 0; i < meta.num_outputs(); ++i) {
      outputs_.push_back(array_of(meta.output_tensor_meta(i)));
    }
    for (std::size_t i = 0; i < meta.num_backends(); ++i) {
      const auto name = meta.get_backend_name(i);
      if (name.ok() && runtime::get_backend_class(*name) == nullptr) {
        missing_delegate_ = *name;
      }
    }
  }

  /// XNNPACK's shared workspace and weight cache each have a lock, by which sessions would queue.
  runtime::Error load_method() {
    constexpr int kWorkspaceForEachModel = 1;
    xnnpack_.set_option("workspace_sharing_mode", kWorkspaceForEachModel);
    xnnpack_.set_option("weight_cache_enabled", false);
    delegate_options_.set_options("XnnpackBackend", xnnpack_.view());
    return module_.load_method(method_, nullptr, nullptr, &delegate_options_);
  }

  runtime::EValue wrap(const runtime::TensorInfo& tensor, void* data) {
    return *tensors_.emplace_back(extension::make_tensor_ptr(
        {tensor.sizes().begin(), tensor.sizes().end()}, data,
        {tensor.dim_order().begin(), tensor.dim_order().end()}, {}, tensor.scalar_type()));
  }

  runtime::BackendOptions<2> xnnpack_;
  runtime::LoadBackendOptionsMap delegate_options_;
  extension::Module module_;
  std::string method_;
  bool uses_pool_;
  std::vector<Array> inputs_;
  std::vector<Array> outputs_;
  const char* missing_delegate_ = nullptr;
  /// For the outputs that the export left to the caller.
  std::vector<std::vector<std::byte>> unplanned_;
  std::vector<extension::TensorPtr> tensors_;
  std::vector<runtime::EValue> arguments_;
};

Runner* create(const char* path, const char* method, bool uses_pool) {
  return new ModuleRunner(std::string(path), method, uses_pool);
}

int size_pool(int threads) {
  const Call call(true);
  extension::threadpool::ThreadPool* pool = extension::threadpool::get_threadpool();
  if (threads > 0) {
    pool->_unsafe_reset_threadpool(threads);
  }
  return static_cast<int>(pool->get_thread_count());
}

}  // namespace

extern "C" [[gnu::visibility("default")]] const Module* foveal_executorch_module() {
  static constexpr Module kModule{create, size_pool, capture_log};
  return &kModule;
}

}  // namespace foveal::executorch
