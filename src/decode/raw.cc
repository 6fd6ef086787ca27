#include "decode/kinds.h"
#include "decode/outputs.h"
#include "ops/cuda/transfer.h"

namespace foveal {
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

}  // namespace

void settle_raw(Settler& settler) {
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
}

std::unique_ptr<Decoder> make_raw_decoder(const DecodeContext& context) {
  return std::make_unique<RawDecoder>(context);
}

}  // namespace foveal
