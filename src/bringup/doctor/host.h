#pragma once

#include "bringup/doctor/doctor.h"
#include "bringup/doctor/sysroot.h"

namespace foveal::doctor {

/// Fills in `report.host`, all but its SoC.
void examine_host(const Sysroot& root, Report& report);

/// Where the device tree is, or "" on a box that has none.
std::string device_tree(const Sysroot& root);

}  // namespace foveal::doctor
