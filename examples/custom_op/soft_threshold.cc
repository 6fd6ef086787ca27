// A library of custom operators for ONNX Runtime, to name in a recipe's run.custom_ops.
//
// It has one, com.example.SoftThreshold, which moves each f32 toward 0 by its attribute `amount`.
// It links nothing: the runtime hands it the API.

#include <onnxruntime_c_api.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#define RETURN_IF_FAILED(call)            \
  if (OrtStatus* const status = (call)) { \
    return status;                        \
  }

namespace {

constexpr std::uint32_t kApiVersion = 16;
const OrtApi* api = nullptr;

/// Several threads may run one kernel at once, so it holds only constants.
struct Kernel {
  float amount = 0;
};

OrtStatus* create(const OrtCustomOp* /*op*/, const OrtApi* /*api*/, const OrtKernelInfo* info,
                  void** created) {
  Kernel kernel;
  RETURN_IF_FAILED(api->KernelInfoGetAttribute_float(info, "amount", &kernel.amount));
  if (kernel.amount < 0) {
    return api->CreateStatus(ORT_INVALID_ARGUMENT, "SoftThreshold's amount is negative");
  }
  *created = new Kernel(kernel);
  return nullptr;
}

OrtStatus* compute(void* kernel, OrtKernelContext* context) {
  const OrtValue* input = nullptr;
  OrtTensorTypeAndShapeInfo* type = nullptr;
  RETURN_IF_FAILED(api->KernelContext_GetInput(context, 0, &input));
  RETURN_IF_FAILED(api->GetTensorTypeAndShape(input, &type));
  const std::unique_ptr<OrtTensorTypeAndShapeInfo, decltype(api->ReleaseTensorTypeAndShapeInfo)>
      owner(type, api->ReleaseTensorTypeAndShapeInfo);
  std::size_t rank = 0;
  std::size_t count = 0;
  RETURN_IF_FAILED(api->GetDimensionsCount(type, &rank));
  RETURN_IF_FAILED(api->GetTensorShapeElementCount(type, &count));
  std::vector<std::int64_t> shape(rank);
  RETURN_IF_FAILED(api->GetDimensions(type, shape.data(), rank));

  OrtValue* output = nullptr;
  void* from = nullptr;
  void* to = nullptr;
  RETURN_IF_FAILED(api->KernelContext_GetOutput(context, 0, shape.data(), rank, &output));
  RETURN_IF_FAILED(api->GetTensorMutableData(const_cast<OrtValue*>(input), &from));
  RETURN_IF_FAILED(api->GetTensorMutableData(output, &to));
  const float amount = static_cast<const Kernel*>(kernel)->amount;
  const auto* values = static_cast<const float*>(from);
  std::transform(values, values + count, static_cast<float*>(to),
                 [amount](float value) { return value - std::clamp(value, -amount, amount); });
  return nullptr;
}

OrtCustomOp describe_operator() {
  OrtCustomOp op{};
  op.version = kApiVersion;
  op.GetName = [](const OrtCustomOp*) { return "SoftThreshold"; };
  // Null is the CPU's.
  op.GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };
  op.GetInputTypeCount = op.GetOutputTypeCount = [](const OrtCustomOp*) { return std::size_t{1}; };
  op.GetInputType = op.GetOutputType = [](const OrtCustomOp*, std::size_t) {
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  };
  op.GetInputCharacteristic = op.GetOutputCharacteristic = [](const OrtCustomOp*, std::size_t) {
    return INPUT_OUTPUT_REQUIRED;
  };
  op.GetInputMemoryType = [](const OrtCustomOp*, std::size_t) { return OrtMemTypeDefault; };
  op.CreateKernelV2 = create;
  op.KernelComputeV2 = compute;
  op.KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  return op;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the runtime looks for this name.
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  api = base->GetApi(kApiVersion);
  static const OrtCustomOp kOperator = describe_operator();
  // Sessions refer to a domain for as long as they live, and they keep this library loaded.
  static std::vector<std::shared_ptr<OrtCustomOpDomain>> domains;
  static std::mutex mutex;
  OrtCustomOpDomain* domain = nullptr;
  RETURN_IF_FAILED(api->CreateCustomOpDomain("com.example", &domain));
  const std::scoped_lock lock(mutex);
  domains.emplace_back(domain, api->ReleaseCustomOpDomain);
  RETURN_IF_FAILED(api->CustomOpDomain_Add(domain, &kOperator));
  return api->AddCustomOpDomain(options, domain);
}
