#pragma once

#include "bringup/doctor/doctor.h"
#include "bringup/doctor/sysroot.h"
#include "bringup/doctor/versions.h"

namespace foveal::doctor {

/// Names the SoC, and follows each accelerator from the hardware through its driver to its nodes.
/// One that gets that far is `ready` until judge_accelerators has seen its libraries.
void examine_accelerators(const Sysroot& root, Report& report, Components& components);

/// Takes the report's libraries and findings into each accelerator's state.
void judge_accelerators(Report& report);

}  // namespace foveal::doctor
