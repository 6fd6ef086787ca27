#include <algorithm>

#include "contest.h"
#include "core/fail.h"
#include "io/decode_file.h"
#include "io/files.h"
#include "ops/excerpt.h"

namespace foveal::bench {

void jpeg_suite(const std::string& image) {
  const std::vector file = read_file(image, ErrorCode::bad_image);
  for (const char* preset : {"yolox", "ultralytics", "torchvision"}) {
    const auto options =
        std::make_shared<PreprocessOptions>(Recipe().set("preset", preset).preprocess_options());
    Preprocessor whole(*options);
    ops::ExcerptPreprocessor excerpts(*options, 1);
    const Tensor expected = whole.run(read_image(image));
    const Tensor tensor(DType::f32, expected.shape());
    contest(preset,
            {{"Foveal",
              [&] {
                const Frame frame = decode_for_model(file, {.excerpt_for = options});
                excerpts.run(frame.pixels, frame.full_size, tensor);
              }},
             {"Decoded whole", [&] { whole.run(decode_image(file), expected); }}},
            4);
    require(std::ranges::equal(tensor.bytes(), expected.bytes()), "{}: the tensors differ", preset);
  }
}

}  // namespace foveal::bench
