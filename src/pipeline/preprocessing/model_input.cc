#include "pipeline/preprocessing/model_input.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <sstream>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "ops/fit.h"

namespace foveal {
namespace {

std::string describe_input(const TensorInfo& input) {
  return fmt::format("the model's input '{}' is {} {}", input.name, name(input.dtype),
                     describe(input.shape));
}

/// An input's axes as one layout reads them.
struct Axes {
  Axes(const Shape& shape, Layout layout) {
    const auto last = std::span(shape).last(3);
    const bool planar = layout == Layout::nchw;
    channels = last[planar ? 0 : 2];
    height = last[planar ? 1 : 0];
    width = last[planar ? 2 : 1];
  }

  [[nodiscard]] bool has_colour_channels() const { return channels == 1 || channels == 3; }

  std::int64_t channels;
  std::int64_t height;
  std::int64_t width;
};

Layout choose_layout(const TensorInfo& input, const Stated<PreprocessSettings>& given,
                     Layout stated) {
  const Axes planar(input.shape, Layout::nchw);
  const Axes packed(input.shape, Layout::nhwc);
  if (input.layout) {
    return *input.layout;
  }
  if (planar.has_colour_channels() && packed.has_colour_channels()) {
    if (!given.states_any(given.layout)) {
      fail(ErrorCode::bad_recipe,
           "{}, which fits either layout; set preprocess.layout to nchw or nhwc",
           describe_input(input));
    }
    return stated;
  }
  if (planar.has_colour_channels() || packed.has_colour_channels()) {
    return planar.has_colour_channels() ? Layout::nchw : Layout::nhwc;
  }
  if (planar.channels >= 0 && packed.channels >= 0) {
    fail(ErrorCode::bad_recipe, "{}, but an image gives [1,C,H,W] or [1,H,W,C] with C of 1 or 3",
         describe_input(input));
  }
  if (planar.channels < 0 && packed.channels < 0) {
    return stated;
  }
  return planar.channels < 0 ? Layout::nchw : Layout::nhwc;
}

/// Ultralytics notes the size and the stride of training in a dynamic model's metadata.
void read_metadata(const ModelInfo& model, const Stated<PreprocessSettings>& given,
                   PreprocessOptions& options) {
  const auto noted = [&](std::string_view note, const auto& member) {
    const auto found = model.metadata.find(note);
    const bool applies = found != model.metadata.end() && !given.states_any(member);
    return std::istringstream(applies ? found->second : "");
  };
  char punctuation = 0;
  Size size;
  if (!ops::follows_frame(options.fit) &&
      noted("imgsz", given.size) >> punctuation >> size.height >> punctuation >> size.width) {
    options.size = size;
  }
  if (int stride = 0; noted("stride", given.stride) >> stride) {
    options.stride = stride;
  }
}

[[noreturn]] void contradict(const Entry& entry, const TensorInfo& input,
                             const PreprocessOptions& stated) {
  const std::int64_t channels = stated.channels == Channels::gray ? 1 : 3;
  const std::int64_t height = stated.size.height > 0 ? stated.size.height : -1;
  const std::int64_t width = stated.size.width > 0 ? stated.size.width : -1;
  const Shape shape = stated.layout == Layout::nchw ? Shape{1, channels, height, width}
                                                    : Shape{1, height, width, channels};
  entry.reject(fmt::format("= {} gives {} {}, but {}", entry.text, name(stated.dtype),
                           describe(shape), describe_input(input)));
}

}  // namespace

const TensorInfo& image_input(const ModelInfo& model) {
  if (model.inputs.empty()) {
    fail(ErrorCode::bad_recipe, "the model has no input for an image");
  }
  const TensorInfo& input = model.inputs[image_index(model)];
  const bool is_image = (input.shape.size() == 3 || input.shape.size() == 4) &&
                        std::ranges::max(input.shape) <= kMaxSide &&
                        std::ranges::count(input.shape, 0) == 0;
  const DType dtype = input.dtype;
  if (!is_image ||
      (dtype != DType::f32 && dtype != DType::f16 && dtype != DType::u8 && dtype != DType::i8)) {
    fail(ErrorCode::bad_recipe,
         "{}, but an image gives [1,C,H,W] or [1,H,W,C] of f32, f16, u8 or i8",
         describe_input(input));
  }
  return input;
}

void fit_to_model(const ModelInfo& model, const Stated<PreprocessSettings>& given,
                  PreprocessOptions& options) {
  const TensorInfo& input = image_input(model);
  read_metadata(model, given, options);
  const PreprocessOptions stated = options;

  options.layout = choose_layout(input, given, stated.layout);
  options.dtype = input.dtype;
  const Axes axes(input.shape, options.layout);
  if (axes.channels == 1) {
    options.channels = Channels::gray;
  }
  if (axes.width > 0 || axes.height > 0) {
    options.stride = 0;
    options.size = {axes.width > 0 ? static_cast<int>(axes.width) : stated.size.width,
                    axes.height > 0 ? static_cast<int>(axes.height) : stated.size.height};
  }
  if (input.quantization && !given.states_any(given.quantization.scale)) {
    options.quantization = *input.quantization;
  }

  // Each error shows the model's shape beside the one that this key alone would give.
  const auto check = [&](auto member, bool clashes) {
    if (const Entry* entry = given.entry_of(given.*member); entry != nullptr && clashes) {
      PreprocessOptions shown = options;
      shown.*member = stated.*member;
      contradict(*entry, input, shown);
    }
  };
  using P = PreprocessOptions;
  check(&P::layout, options.layout != stated.layout);
  check(&P::size, options.size != stated.size);
  check(&P::dtype, options.dtype != stated.dtype);
  check(&P::channels,
        axes.channels > 0 && (axes.channels == 1) != (stated.channels == Channels::gray));
}

}  // namespace foveal
