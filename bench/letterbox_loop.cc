// A letterbox with no Python around it, for bench/binding.py to time in its own process.

#include "foveal/recipe.h"

using namespace foveal;

/// It lasts as long as the process.
extern "C" [[gnu::visibility("default")]] Preprocessor* new_letterbox() {
  return new Preprocessor(Recipe().set("preset", "ultralytics").preprocess_options());
}

extern "C" [[gnu::visibility("default")]] void letterbox_loop(Preprocessor* letterbox,
                                                              const std::uint8_t* bgr, float* out,
                                                              int calls) {
  const auto frame = ImageView::over({PixelFormat::bgr, 1920, 1080}, bgr, 1920 * 1080 * 3);
  const auto tensor = TensorView::dense(out, DType::f32, letterbox->shape(frame.size()));
  for (int i = 0; i < calls; ++i) {
    letterbox->run(frame, tensor);
  }
}
