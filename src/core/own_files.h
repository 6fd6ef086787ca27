#pragma once

#include <filesystem>

namespace foveal {

/// The lib/foveal folder of the build, the tarball or the Python package that this code runs
/// from. It may not exist.
const std::filesystem::path& own_folder();

}  // namespace foveal
