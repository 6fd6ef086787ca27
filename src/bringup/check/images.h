#pragma once

// The step that runs every image, as a line would.

#include <memory>
#include <string>
#include <vector>

#include "api/engine_impl.h"
#include "bringup/check/check.h"

namespace foveal::check {

/// A step lists no more faults than this.
inline constexpr std::size_t kMostDetails = 8;

/// Leaves in `images` those that ran, and throws if none did. It fills the report's `seen` and
/// `baseline`.
void run_images(std::unique_ptr<EngineImpl> loaded, std::vector<std::string>& images,
                const Options& options, const Progress& progress, Step& step, Report& report);

}  // namespace foveal::check
