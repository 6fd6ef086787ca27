#pragma once

#include <string>

#include "bringup/doctor/doctor.h"
#include "bringup/doctor/sysroot.h"
#include "bringup/doctor/versions.h"

namespace foveal::doctor {

/// Checks the packages of each Python environment against each other, and against the box.
void examine_packages(const Sysroot& root, const Components& of_box, Report& report);

/// The version of a package in a folder of Python packages, or "".
std::string package_version(const Sysroot& root, const std::string& folder,
                            const std::string& package);

}  // namespace foveal::doctor
