// A letterbox with no Python around it, for bench/binding.py to time in its own process.

#include "foveal/recipe.h"

extern "C" [[gnu::visibility("default")]] void letterbox_loop(const std::uint8_t* bgr, float* out,
                                                              int calls) {
  using namespace foveal;
  thread_local Preprocessor preprocessor(
      Recipe().set("preset", "ultralytics").preprocess_options());
  const auto frame = ImageView::over({PixelFormat::bgr, 1920, 1080}, bgr, 1920 * 1080 * 3);
  const auto tensor = TensorView::dense(out, DType::f32, preprocessor.shape(frame.size()));
  for (int i = 0; i < calls; ++i) {
    preprocessor.run(frame, tensor);
  }
}
