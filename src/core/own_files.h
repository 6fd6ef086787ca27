#pragma once

#include <filesystem>
#include <string>

namespace foveal {

/// The lib/foveal folder of the build, the tarball or the Python package that this code runs
/// from. It may not exist.
const std::filesystem::path& own_folder();

/// The Python that has Foveal's package, if that is installed. Its launcher sets $FOVEAL_PYTHON,
/// and
/// ./dev leaves a script.
std::string package_python();

}  // namespace foveal
