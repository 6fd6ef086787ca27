#pragma once

#include <filesystem>

#include "foveal/tensor.h"

namespace foveal {

/// Reads what numpy.save writes, in either byte order and either axis order. Types that no Tensor
/// holds, and files that are cut off, are `bad_file`.
Tensor read_npy(const std::filesystem::path& path);

}  // namespace foveal
