// One vector that describes the frame.

#include "tasks/task.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>
#include "core/fail.h"
#include "core/tensors.h"
#include "tasks/outputs.h"

namespace foveal::tasks::embedding {
namespace {

constexpr std::string_view kEmbeddingOutput =
    "decode.type embedding needs one vector, such as [1,512]; pool a map or tokens in the graph";

struct EmbeddingOptions {
  bool normalize = false;
};

const Table<EmbeddingOptions>& own_table() {
  static const Table<EmbeddingOptions> table(
      {Table<EmbeddingOptions>::key<&EmbeddingOptions::normalize>(
          "decode.normalize", values::Flag(), "Embedding: scale it to a length of 1.")});
  return table;
}

class EmbeddingDecoder final : public Decoder {
 public:
  EmbeddingDecoder(const DecodeContext& context, std::int64_t length, bool normalizes)
      : output_(context, context.options.facts.outputs[0]),
        length_(length),
        normalizes_(normalizes) {}

  void decode(std::span<const TensorView> outputs, const Geometry& /*geometry*/,
              Result& result) override {
    output_.load(outputs);
    const std::span values = output_.values();
    if (std::ssize(values) != length_) {
      output_.refuse(kEmbeddingOutput);
    }
    const double norm =
        std::sqrt(std::transform_reduce(values.begin(), values.end(), 0.0, std::plus(),
                                        [](double value) { return value * value; }));
    if (!std::isfinite(norm)) {
      fail(ErrorCode::runtime_failed, "the embedding is infinite; check the normalisation");
    }
    for (const float value : values) {
      result.embedding.push_back(normalizes_ && norm > 0 ? static_cast<float>(value / norm)
                                                         : value);
    }
  }

 private:
  FloatOutput output_;
  std::int64_t length_;
  bool normalizes_;
};

MakeDecoder settle(Settler& settler) {
  settler.accept_keys({"normalize"});
  settler.options.facts.outputs = choose_outputs(settler.context(), 1);
  const std::size_t index = settler.options.facts.outputs[0];
  const Shape shape = settler.shape_of(index);
  const auto length = static_cast<std::int64_t>(element_count(shape));
  if (length == 0 || std::ranges::count(shape, length) == 0) {
    refuse_shape(settler.output(index).name, shape, kEmbeddingOutput);
  }
  settler.declare_field("embedding", {{"embedding", DType::f32, {length}}});
  return decoder_of<EmbeddingDecoder>(length, settler.read(own_table()).normalize);
}

}  // namespace

Task task() {
  return {.name = "embedding", .settle = settle, .list_keys = [](std::vector<KeyInfo>& keys) {
            own_table().list(keys);
          }};
}

}  // namespace foveal::tasks::embedding
