#pragma once

// Jobs for the kernels of kernels/fused.h.

#include <vector>

#include "ops/device/submission.h"
#include "ops/plan.h"

namespace foveal::ops::device {

/// The part of a frame that the plan reads, as `Submission::input` takes it.
Rect window_of(const PixelPlan& plan);

/// A job that lacks only its memory, and whose tables are in the submission. Any number of frames
/// may share it.
kernels::Fused fused_job(Submission& submission, const Plan& plan);

/// Gives a job its frame, its output with red first, and its scratch memory.
void complete(Submission& submission, kernels::Fused& job, const Placed& frame,
              const Orientation& orientation, const kernels::Raster& out);

/// One launch of each pass for all the jobs. Either all of them are kUnrounded, or none.
void launch_fused(Submission& submission, std::span<const kernels::Fused> jobs, Space in,
                  Space out);

/// All of that for one image.
void transform(Submission& submission, const PixelPlan& plan, const Placed& in, const Placed& out);

}  // namespace foveal::ops::device
