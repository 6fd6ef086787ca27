#pragma once

#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace foveal {

/// The instruction sets that this build can use on this CPU, best first. The last is always
/// "reference", with which the preprocessor runs the plain, slow code that the others are tested
/// against, and the operators run on the baseline target. All give the same results.
std::vector<std::string_view> simd_targets();

/// The one in use: the best, unless set_simd_target or the variable FOVEAL_SIMD has chosen another.
std::string_view simd_target();

/// Chooses one of simd_targets() for the whole process, from the next frame on.
void set_simd_target(std::string_view name);

}  // namespace foveal
#pragma GCC visibility pop
