#include <algorithm>
#include <cstring>

#include "backends/backend.h"
#include "backends/litert/runtime.h"
#include "contest.h"
#include "core/fail.h"
#include "core/threads.h"

namespace foveal::bench {
namespace {

namespace c = litert::c;
using litert::api;
using litert::create;
using litert::Owned;

/// LiteRT's Run and nothing else, for a model with one f32 input and one f32 output.
class BareModel {
 public:
  BareModel(const std::string& path, int threads, const Tensor& input, const Tensor& output)
      : environment_(litert::create_environment(false)),
        model_(create<c::Model>(api().CreateModelFromFile, environment_.get(), path.c_str())),
        input_(wrap(input)),
        output_(wrap(output)) {
    const auto options = litert::create_options(threads, true, c::kReportToStderr);
    compiled_ = create<c::CompiledModel>(api().CreateCompiledModel, environment_.get(),
                                         model_.get(), options.get());
  }

  void run() {
    c::TensorBuffer* input = input_.get();
    c::TensorBuffer* output = output_.get();
    litert::check(api().RunCompiledModel(compiled_.get(), 0, 1, &input, 1, &output));
  }

 private:
  static Owned<c::TensorBuffer> wrap(const Tensor& tensor) {
    c::TensorType type{c::f32, {.rank = static_cast<unsigned>(tensor.shape().size())}};
    std::ranges::copy(tensor.shape(), type.layout.dimensions.begin());
    return create<c::TensorBuffer>(api().CreateTensorBufferFromHostMemory, &type,
                                   tensor.view().data, tensor.bytes().size(), nullptr);
  }

  Owned<c::Environment> environment_;
  Owned<c::Model> model_;
  Owned<c::TensorBuffer> input_;
  Owned<c::TensorBuffer> output_;
  Owned<c::CompiledModel> compiled_;
};

}  // namespace

void litert_suite(const std::string& name, const std::string& path) {
  for (const int threads : {1, thread_budget()}) {
    const std::string job = fmt::format("{}, {} thread{}", name, threads, threads == 1 ? "" : "s");
    const auto model = load_model(path, {.backend = "litert", .threads = threads, .streams = 1});
    const auto session = model->open_session();
    Shape shape = model->info().inputs[0].shape;
    shape[0] = 1;

    const TensorView& ours = session->input(0, shape);
    const cv::Mat values = noise({static_cast<int>(ours.element_count()), 1}, CV_32F);
    std::memcpy(ours.data, values.data, values.total() * sizeof(float));
    const Tensor input = Tensor::copy_of(ours);
    const Tensor expected = Tensor::copy_of(session->run()[0]);
    const Tensor output(DType::f32, expected.shape());
    BareModel bare(path, threads, input, output);
    bare.run();
    require(output.to_floats() == expected.to_floats(), "{}: the outputs differ", job);

    const auto run_session = [&] {
      session->input(0, shape);
      session->run();
    };
    contest(job, {{"Foveal", run_session}, {"Run alone", [&] { bare.run(); }}}, 4);
  }
}

}  // namespace foveal::bench
