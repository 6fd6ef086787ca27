#include "foveal/tensor.h"

#include <array>
#include <vector>

#include "core/half.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(Tensor, CopiesPaddedRowsAndDequantises) {
  std::array<std::int8_t, 6> padded = {-128, 0, 55, 2, 127, 55};
  const TensorView view{padded.data(), DType::i8, {2, 2}, {3, 1}, Quantization{0.5F, -128}};
  EXPECT_FALSE(view.is_dense());
  EXPECT_THAT(Tensor::copy_of(view).to_floats(), testing::ElementsAre(0, 64, 65, 127.5));
}

TEST(Tensor, RefusesImpossibleShapes) {
  EXPECT_FAILS(Tensor(DType::f32, {1, -1}), bad_argument, "[1,?]");
  EXPECT_FAILS(Tensor(DType::f32, {1LL << 40, 1LL << 40}), bad_argument, "1099511627776");
}

TEST(Half, EveryFiniteValueSurvivesARoundTripAndTiesGoToEven) {
  for (std::uint16_t half = 0; half < 0x7bff; ++half) {
    const float value = half_to_float(half);
    const float tie = (value + half_to_float(half + 1)) / 2;
    ASSERT_EQ(float_to_half(value), half);
    ASSERT_EQ(float_to_half(-value), half | 0x8000);
    ASSERT_EQ(float_to_half(tie), half + half % 2);
  }
  EXPECT_EQ(half_to_float(0x3c00), 1);
  EXPECT_EQ(half_to_float(0x0001), 0x1p-24F);
  EXPECT_EQ(float_to_half(65519), 0x7bff);
  EXPECT_TRUE(std::isinf(half_to_float(float_to_half(65520))));
  EXPECT_TRUE(std::isnan(half_to_float(float_to_half(NAN))));
}

TEST(Tensor, ABatchReusesTheMemoryOfTheLastUpToALimit) {
  // Fresh pages are zero, so a mark tells a block that was kept.
  const auto kept_of = [](int count, std::int64_t bytes) {
    int kept = 0;
    for (int round = 0; round < 2; ++round) {
      std::vector<Tensor> batch;
      for (int i = 0; i < count; ++i) {
        auto* first =
            static_cast<std::uint8_t*>(batch.emplace_back(DType::u8, Shape{bytes}).view().data);
        kept += round == 1 && *first == 1 ? 1 : 0;
        *first = 1;
      }
    }
    return kept;
  };
  EXPECT_EQ(kept_of(32, 600'000), 32);
  EXPECT_EQ(kept_of(8, 20 << 20), 4);
}

}  // namespace
}  // namespace foveal
