#pragma once

#include <memory>

#include "pipeline/loaded.h"
#include "pipeline/reading.h"

namespace foveal {

/// One frame in flight: preprocess, infer, decode. For one thread; `recipe` must outlive it.
class Stream {
 public:
  /// Warms up, which also shows whether the decoder fits the model.
  explicit Stream(const LoadedRecipe& recipe);

  /// A `box` takes the place of the recipe's region.
  Result run(const ImageView& frame, const Box* box = nullptr);
  Result run(const Frame& frame);

 private:
  Result run(const ImageView& frame, const Box* box, Size whole);
  void warm_up();
  /// The part of the runtime's input that the preprocessor fills, as a batch of one.
  const TensorView& input_for(Size tensor);
  std::span<const TensorView> first_of_batch(std::span<const TensorView> outputs);

  const LoadedRecipe& recipe_;
  const TensorInfo& model_input_;
  std::unique_ptr<Session> session_;
  Preprocessor preprocessor_;
  std::unique_ptr<Decoder> decoder_;

  /// `input_` was bound for this.
  Size tensor_;
  TensorView input_;
  std::vector<TensorView> sliced_;
};

}  // namespace foveal
