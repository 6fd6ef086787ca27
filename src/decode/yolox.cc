#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/memory.h"
#include "decode/candidates.h"
#include "decode/kinds.h"
#include "decode/yolo_layout.h"

namespace foveal {
namespace {

/// Each row is a grid cell's offset, the logarithm of a size in cells, objectness, and classes.
class YoloxDecoder final : public Decoder {
 public:
  explicit YoloxDecoder(const DecodeContext& context)
      : context_(context), output_(context, choose_outputs(context, 1)[0]), candidates_(context) {}

  void decode(std::span<const TensorView> outputs, const Geometry& geometry,
              Result& result) override {
    output_.load(outputs);
    const Size input = geometry.tensor;
    const std::int64_t cells = count_cells(input, context_.options.strides);
    const auto axes = output_.axes(2, "decode.type yolox needs [1,cells,5+classes]");
    if (axes[0] != cells || axes[1] < 6) {
      output_.refuse(
          fmt::format("decode.type yolox needs [1,{},5+classes] for a {}x{} input at "
                      "these decode.strides",
                      cells, input.width, input.height));
    }
    context_.require_classes(axes[1] - 5);

    candidates_.clear();
    std::span<const float> rest = output_.values();
    for (const int stride : context_.options.strides) {
      for (int y = 0; y < divide_up(input.height, stride); ++y) {
        for (int x = 0; x < divide_up(input.width, stride); ++x) {
          collect(rest.first(axes[1]), x, y, static_cast<float>(stride));
          rest = rest.subspan(axes[1]);
        }
      }
    }
    candidates_.finish(geometry, true, result);
  }

 private:
  void collect(std::span<const float> row, int x, int y, float stride) {
    if (row[4] <= candidates_.threshold()) {
      return;
    }
    const std::span<const float> classes = row.subspan(5);
    const auto best = std::ranges::max_element(classes);
    if (const float score = row[4] * *best; score > candidates_.threshold()) {
      candidates_.add(to_corners({(row[0] + x) * stride, (row[1] + y) * stride,
                                  std::exp(row[2]) * stride, std::exp(row[3]) * stride},
                                 BoxOrder::cxcywh),
                      score, best - classes.begin());
    }
  }

  DecodeContext context_;
  FloatOutput output_;
  Candidates candidates_;
};

}  // namespace

std::unique_ptr<Decoder> make_yolox_decoder(const DecodeContext& context) {
  return std::make_unique<YoloxDecoder>(context);
}

}  // namespace foveal
