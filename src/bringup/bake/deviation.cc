#include "bringup/bake/deviation.h"

#include <algorithm>
#include <cmath>

#include "core/formats.h"
#include "core/tensors.h"
#include "foveal/ops.h"
#include "io/file_types.h"
#include "io/folders.h"
#include "pipeline/preprocessing/baked.h"
#include "pipeline/preprocessing/model_input.h"

namespace foveal::bake {
namespace {

constexpr std::size_t kMostFrames = 32;

/// Noise, which is the hardest on a resize. Every other stretch of it is black and white.
Image noise_frame(const ImageSpec& spec) {
  Image frame(spec);
  const std::size_t size = buffer_size(spec);
  std::uint32_t state = 1;
  for (std::size_t i = 0; i < size; ++i) {
    state = state * 1664525 + 1013904223;
    frame.planes[0].data[i] = 8 * i / size % 2 == 0 ? state >> 24 : (state >> 31) * 255;
  }
  return frame;
}

Image as_frame(const Image& image, const ImageSpec& spec) {
  const Image stretched({image.format, spec.width, spec.height});
  ops::resize(image, stretched, Resize::opencv_linear);
  Image frame(spec);
  convert_frame(stretched, frame);
  return frame;
}

bool is_image_file(const std::string& path) {
  std::array<std::uint8_t, kSignatureSize> head{};
  const std::size_t size = InputFile(path, ErrorCode::bad_image).read(head);
  return has_image_extension(path) || identify(std::span(head).first(size)) != nullptr;
}

class Meter {
 public:
  explicit Meter(const Trial& trial) : trial_(trial), preprocessor_(trial.exact) {
    const std::filesystem::path path = folder_.path() / "front.onnx";
    write_file(path, bytes_of(trial.front.encode()));
    model_ = load_model(path, {.threads = 1, .streams = 1});
    session_ = model_->open_session();
  }

  void add(const ImageView& frame) {
    const std::array shape = baked_shape(frame);
    fill_baked_input(frame, frame,
                     bind_first_image(*session_, model_->info(), {shape.begin(), shape.end()}));
    const std::vector<float> got = Tensor::copy_of(session_->run().front()).to_floats();
    const std::vector<float> exact = preprocessor_.run(frame).to_floats();

    const PreprocessOptions& options = trial_.exact;
    const float step = size_of(options.dtype) == 1 ? options.quantization.scale : 1;
    const std::size_t channels = options.channels == Channels::gray ? 1 : 3;
    const std::size_t run = options.layout == Layout::nchw ? exact.size() / channels : 1;
    for (std::size_t i = 0; i < exact.size(); ++i) {
      const float levels_in_one = step * options.std[i / run % channels] * options.divisor;
      const double levels = std::abs((got.at(i) - exact[i]) * levels_in_one);
      max_ = std::max(max_, levels);
      sum_ += levels;
    }
    count_ += exact.size();
  }

  [[nodiscard]] Deviation result(std::size_t frames) const { return {max_, sum_ / count_, frames}; }

 private:
  const Trial& trial_;
  Preprocessor preprocessor_;
  ScratchFolder folder_;
  std::unique_ptr<Model> model_;
  std::unique_ptr<Session> session_;
  double max_ = 0;
  double sum_ = 0;
  std::size_t count_ = 0;
};

}  // namespace

TensorView bind_first_image(Session& session, const ModelInfo& model, const Shape& one) {
  const TensorInfo& input = image_input(model);
  Shape whole(one.end() - std::ssize(input.shape), one.end());
  whole[0] *= fixed_batch(input).value_or(1);
  return TensorView::dense(session.input(image_index(model), whole).data, input.dtype, one);
}

Deviation measure_deviation(const Trial& trial, const std::vector<std::string>& inputs,
                            const Progress& progress) {
  Meter meter(trial);
  if (inputs.empty()) {
    meter.add(noise_frame(trial.frames.spec));
    return meter.result(0);
  }
  const std::vector<std::string> files = list_images(inputs);
  std::size_t frames = 0;
  for (std::size_t i = 0; i < files.size() && frames < kMostFrames; ++i) {
    if (is_image_file(files[i])) {
      meter.add(as_frame(read_image(files[i], trial.reading), trial.frames.spec));
      ++frames;
    } else {
      RawReader reader(files[i], trial.frames, trial.reading.max_megapixels);
      for (std::optional<Image> frame; frames < kMostFrames && (frame = reader.next()); ++frames) {
        meter.add(*frame);
      }
    }
    progress(i + 1, std::min(files.size(), kMostFrames));
  }
  return meter.result(frames);
}

}  // namespace foveal::bake
