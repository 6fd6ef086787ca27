#pragma once

#include <array>
#include <span>
#include "core/tensors.h"
#include "pipeline/executors/input_binder.h"
#include "pipeline/executors/watched_session.h"

namespace foveal {

/// Fills an input besides the image. It comes after the image's binder, whose geometries it reads.
class FurtherBinder final : public InputBinder {
 public:
  /// The arguments must outlive it.
  FurtherBinder(WatchedSession& session, const FurtherInput& input)
      : session_(session), input_(input) {}

  void bind(const Batch& batch) override { fill(batch.geometries); }
  void bind_test_frames(std::span<const unsigned> /*seeds*/,
                        std::span<Geometry> geometries) override {
    fill(geometries);
  }
  void bind_zeros(Size tensor) override { fill(std::array{unscaled(tensor)}); }

 private:
  void fill(std::span<const Geometry> frames) {
    const Tensor values = input_.values_for(frames);
    copy_elements(values, session_.input(input_.index, values.shape()));
  }

  WatchedSession& session_;
  const FurtherInput& input_;
};

}  // namespace foveal
