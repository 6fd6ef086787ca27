#pragma once

#include <filesystem>

namespace foveal {

/// Where compiled kernels and models are kept between runs. It may not exist yet, and is empty if
/// the environment names none.
std::filesystem::path cache_folder();

}  // namespace foveal
