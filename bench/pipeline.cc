#include <array>

#include "backends/onnxruntime/runtime.h"
#include "contest.h"
#include "core/fail.h"
#include "core/threads.h"

namespace foveal::bench {
namespace {

namespace ort = onnxruntime;
using ort::api;

/// ONNX Runtime's Run and nothing else, with its default options and both buffers bound.
class BareSession {
 public:
  BareSession(const std::string& model, int threads, const Tensor& input) {
    const auto options = ort::create<OrtSessionOptions>(api().CreateSessionOptions);
    ort::check(api().SetIntraOpNumThreads(options.get(), threads));
    session_ = ort::create<OrtSession>(api().CreateSession, ort::runtime().env, model.c_str(),
                                       options.get());
    OrtAllocator* allocator = ort::runtime().allocator;
    input_name_ = ort::create<char>(api().SessionGetInputName, session_.get(), 0, allocator);
    output_name_ = ort::create<char>(api().SessionGetOutputName, session_.get(), 0, allocator);
    const auto host = ort::create<OrtMemoryInfo>(api().CreateCpuMemoryInfo, OrtDeviceAllocator,
                                                 OrtMemTypeDefault);
    input_ = ort::create<OrtValue>(api().CreateTensorWithDataAsOrtValue, host.get(),
                                   input.view().data, input.bytes().size(), input.shape().data(),
                                   input.shape().size(), ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT);
  }

  const float* run() {
    const std::array<const char*, 2> names{input_name_.get(), output_name_.get()};
    const OrtValue* input = input_.get();
    OrtValue* output = output_.release();
    ort::check(api().Run(session_.get(), nullptr, names.data(), &input, 1, &names[1], 1, &output));
    output_.reset(output);
    return static_cast<const float*>(ort::get<void*>(api().GetTensorMutableData, output));
  }

 private:
  ort::Owned<OrtSession> session_;
  ort::Owned<char> input_name_;
  ort::Owned<char> output_name_;
  ort::Owned<OrtValue> input_;
  ort::Owned<OrtValue> output_;
};

}  // namespace

void pipeline_suite(const std::string& model, const std::string& image) {
  const Image frame = read_image(image);
  for (const int threads : {1, thread_budget()}) {
    const std::string job = fmt::format("{} thread{}", threads, threads == 1 ? "" : "s");
    Recipe recipe = Recipe::load(model).set("preset", "yolox");
    recipe.set("run.threads", std::to_string(threads));
    Pipeline pipeline(recipe);
    const Tensor input = Preprocessor(recipe.preprocess_options()).run(frame);
    BareSession bare(model, threads, input);

    const Result raw = Pipeline(recipe.set("decode.type", "raw")).run(frame);
    const std::vector<float> ours = raw.outputs[0].tensor.to_floats();
    require(std::equal(ours.begin(), ours.end(), bare.run()), "{}: the outputs differ", job);
    contest(job, {{"Foveal", [&] { pipeline.run(frame); }}, {"Run alone", [&] { bare.run(); }}}, 8);
  }
}

}  // namespace foveal::bench
