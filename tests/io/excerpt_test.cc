// A JPEG's excerpt against the same file decoded whole. tests/pipeline/test_excerpts.py has other
// encoders' files.

#include "ops/excerpt.h"

#include "foveal/simd.h"
#include "io/codecs/codec.h"
#include "io/decode_file.h"
#include "support/recipes.h"
#include "support/support.h"

namespace foveal {
namespace {

TEST(Excerpts, GiveTheTensorOfTheWholeImageOnEveryTarget) {
  int excerpts = 0;
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    test::Random random(seed);
    const std::vector file =
        encode_jpeg(random.image({random.one_of({PixelFormat::rgb, PixelFormat::gray}),
                                  3 * random.side(), 3 * random.side()}));
    const auto options = std::make_shared<PreprocessOptions>(random_options(random));
    const Tensor expected = Preprocessor(*options).run(decode_image(file));
    for (const std::string_view target : simd_targets()) {
      set_simd_target(target);
      if (const Frame frame = decode_for_model(file, {.excerpt_for = options}); frame.is_excerpt) {
        const Tensor tensor(expected.dtype(), expected.shape());
        ops::ExcerptPreprocessor(*options, 1).run(frame.pixels, frame.full_size, tensor);
        EXPECT_TRUE(std::ranges::equal(tensor.bytes(), expected.bytes())) << target;
        ++excerpts;
      }
    }
    set_simd_target(simd_targets().front());
    EXPECT_FALSE(decode_frame(file, {.excerpt_for = options}).is_excerpt);
  }
  EXPECT_GT(excerpts, 50);
}

}  // namespace
}  // namespace foveal
