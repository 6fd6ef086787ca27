#pragma once

#include <array>

#include "backends/onnxruntime/runtime.h"

namespace foveal::bench {

namespace ort = onnxruntime;

/// ONNX Runtime's Run and nothing else, with its default options and both buffers bound.
class BareSession {
 public:
  /// Unless it `spins`, its threads rest between runs, and so leave another session alone.
  BareSession(const std::string& model, int threads, const Tensor& input, bool spins = true) {
    const auto options = ort::create<OrtSessionOptions>(ort::api().CreateSessionOptions);
    ort::check(ort::api().SetIntraOpNumThreads(options.get(), threads));
    ort::check(ort::api().AddSessionConfigEntry(options.get(), "session.force_spinning_stop",
                                                spins ? "0" : "1"));
    session_ = ort::create<OrtSession>(ort::api().CreateSession, ort::runtime().env, model.c_str(),
                                       options.get());
    OrtAllocator* allocator = ort::runtime().allocator;
    input_name_ = ort::create<char>(ort::api().SessionGetInputName, session_.get(), 0, allocator);
    output_name_ = ort::create<char>(ort::api().SessionGetOutputName, session_.get(), 0, allocator);
    const auto host = ort::create<OrtMemoryInfo>(ort::api().CreateCpuMemoryInfo, OrtDeviceAllocator,
                                                 OrtMemTypeDefault);
    input_ = ort::create<OrtValue>(
        ort::api().CreateTensorWithDataAsOrtValue, host.get(), input.view().data,
        input.bytes().size(), input.shape().data(), input.shape().size(),
        input.dtype() == DType::f16 ? ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16
                                    : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  }

  const float* run() {
    const std::array<const char*, 2> names{input_name_.get(), output_name_.get()};
    const OrtValue* input = input_.get();
    OrtValue* output = output_.release();
    ort::check(
        ort::api().Run(session_.get(), nullptr, names.data(), &input, 1, &names[1], 1, &output));
    output_.reset(output);
    return static_cast<const float*>(ort::get<void*>(ort::api().GetTensorMutableData, output));
  }

 private:
  ort::Owned<OrtSession> session_;
  ort::Owned<char> input_name_;
  ort::Owned<char> output_name_;
  ort::Owned<OrtValue> input_;
  ort::Owned<OrtValue> output_;
};

}  // namespace foveal::bench
