#include "tasks/task.h"

#include <span>
#include <vector>

#include "ops/cuda/transfer.h"
#include "tasks/outputs.h"

namespace foveal::tasks::raw {
namespace {

class RawDecoder final : public Decoder {
 public:
  explicit RawDecoder(const DecodeContext& context) : context_(context) {}

  void decode(std::span<const TensorView> outputs, const Geometry& /*geometry*/,
              Result& result) override {
    for (const std::size_t index : context_.options.facts.outputs) {
      result.outputs.push_back({context_.outputs[index].name, ops::cuda::clone(outputs[index])});
    }
  }

 private:
  DecodeContext context_;
};

MakeDecoder settle(Settler& settler) {
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  std::vector<TensorInfo> chosen;
  chosen.reserve(settler.options.facts.outputs.size());
  for (const std::size_t index : settler.options.facts.outputs) {
    chosen.push_back(settler.output(index));
  }
  settler.declare_field("outputs", std::move(chosen));
  return decoder_of<RawDecoder>();
}

}  // namespace

Task task() {
  return {.name = "raw",
          .settle = settle,
          .takes_device_outputs = true,
          .presets = {
              {"raw", "The frame as it is, and the model's outputs as they are", R"(
[preprocess]
fit = "none"
channels = "rgb"
layout = "nhwc"
dtype = "u8"
[decode]
type = "raw"
)"},
          }};
}

}  // namespace foveal::tasks::raw
