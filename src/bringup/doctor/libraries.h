#pragma once

#include "bringup/doctor/doctor.h"
#include "bringup/doctor/sysroot.h"
#include "bringup/doctor/versions.h"

namespace foveal::doctor {

/// Finds each library's copies and the one that loads, and on this box tries it in a child process.
/// The report must have its host and its accelerators.
void examine_libraries(const Sysroot& root, const Options& options, Report& report,
                       Components& components);

}  // namespace foveal::doctor
