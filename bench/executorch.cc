#include <executorch/extension/module/module.h>
#include <executorch/extension/tensor/tensor_ptr_maker.h>

#include <algorithm>

#include "backends/executorch/runtime.h"
#include "contest.h"
#include "core/fail.h"
#include "core/threads.h"

namespace foveal::bench {

void executorch_suite(const std::string& model) {
  namespace extension = ::executorch::extension;
  for (const int threads : {1, thread_budget()}) {
    const std::string job =
        fmt::format("executorch, MobileNetV2, {} thread{}", threads, threads == 1 ? "" : "s");
    executorch::module().size_pool(threads);
    const auto loaded = load_model(model, {.threads = threads, .streams = 1});
    const auto session = loaded->open_session();
    const Shape& shape = loaded->info().inputs.at(0).shape;
    const TensorView& input = session->input(0, shape);
    cv::Mat values(1, static_cast<int>(input.element_count()), CV_32F, input.data);
    cv::RNG(1).fill(values, cv::RNG::UNIFORM, 0, 1);

    // ExecuTorch as its manual calls it, with its default options.
    extension::Module bare(model);
    const auto tensor = extension::from_blob(input.data, {shape.begin(), shape.end()});
    const std::vector<::executorch::runtime::EValue> arguments{*tensor};
    const auto forward = [&] {
      const auto outputs = bare.forward(arguments);
      require(outputs.ok(), "{}: ExecuTorch failed", job);
      return outputs->at(0).toTensor().const_data_ptr<float>();
    };

    const std::vector<float> ours = Tensor::copy_of(session->run()[0]).to_floats();
    require(std::equal(ours.begin(), ours.end(), forward()), "{}: the outputs differ", job);
    contest(job, {{"Foveal", [&] { session->run(); }}, {"Run alone", forward}}, 8);
  }
}

}  // namespace foveal::bench
