#pragma once

#include <memory>
#include <span>

#include "ops/cpu/fused.h"
#include "ops/excerpt.h"
#include "pipeline/executors/input_binder.h"
#include "pipeline/executors/watched_session.h"

namespace foveal {

/// The pixels of a part that the model is to see. Throws for a frame that the device cannot read.
Rect region_of(const FramePart& part, const PreprocessOptions& options);

/// The size of the model's input for a part.
Size tensor_for(const FramePart& part, const Resolved& resolved);

/// Preprocesses frames on the CPU, straight into the runtime's buffer.
class ImageBinder : public InputBinder {
 public:
  /// The arguments must outlive it.
  ImageBinder(WatchedSession& session, const ModelInfo& model, std::size_t index,
              const Resolved& resolved);

  void bind(const Batch& batch) override;
  void bind_test_frames(std::span<const unsigned> seeds, std::span<Geometry> geometries) override;
  void bind_zeros(Size tensor) final;

 protected:
  /// One image of the runtime's input for `count` of them, as a batch of one.
  const TensorView& row(Size tensor, std::size_t index, std::size_t count, bool on_device = false);

  WatchedSession& session_;
  const Resolved& resolved_;
  Preprocessor preprocessor_;

 private:
  Geometry run_box(const ImageView& frame, const Box& box, const TensorView& input);

  ops::ExcerptPreprocessor excerpts_;
  ops::BoxKernel boxes_;
  Cutter cutter_;
  const TensorInfo& input_;
  std::size_t index_;
  TensorView row_;
  Shape whole_;
};

/// The binder of an image input: this one, that of a baked model, or one that works on a GPU.
std::unique_ptr<InputBinder> make_image_binder(WatchedSession& session, const ModelInfo& model,
                                               std::size_t index, const Resolved& resolved);

std::unique_ptr<InputBinder> make_device_binder(WatchedSession& session, const ModelInfo& model,
                                                std::size_t index, const Resolved& resolved);

}  // namespace foveal
