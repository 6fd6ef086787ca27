#pragma once

#include <memory>

#include "ops/cpu/rows.h"
#include "ops/plan.h"

namespace foveal::ops {

/// Normalises rows of planes and stores them in a tensor, for one thread.
class TensorWriter {
 public:
  TensorWriter() = default;
  TensorWriter(const TensorWriter&) = delete;
  TensorWriter& operator=(const TensorWriter&) = delete;
  virtual ~TensorWriter() = default;

  /// `width` is the row's and the tensor's, and at most the plan's.
  virtual void write(const Planes& row, int width, const TensorRows& out, int y) = 0;
};

/// `plan` must outlive it.
std::unique_ptr<TensorWriter> make_writer(const Plan& plan);

}  // namespace foveal::ops
