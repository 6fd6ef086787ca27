#pragma once

// What the commands `profile` and `check` share.

#include "bringup/profile/profile.h"
#include "cli/flags.h"

namespace foveal::cli {

void add_timing_flags(Flags& flags, profile::Options& options);

}  // namespace foveal::cli
