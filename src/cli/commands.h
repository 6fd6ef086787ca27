#pragma once

// Each command has a file, with a function that declares its flags.

#include <span>

#include "cli/flags.h"

namespace foveal::cli {

Action declare_run(Flags& flags);
Action declare_preprocess(Flags& flags);
Action declare_teach(Flags& flags);
Action declare_doctor(Flags& flags);
Action declare_selftest(Flags& flags);
Action declare_inspect(Flags& flags);
Action declare_match(Flags& flags);
Action declare_dump(Flags& flags);
Action declare_compare(Flags& flags);
Action declare_eval(Flags& flags);
Action declare_profile(Flags& flags);
Action declare_tune(Flags& flags);
Action declare_check(Flags& flags);
Action declare_bake(Flags& flags);
Action declare_split(Flags& flags);
Action declare_serve(Flags& flags);
Action declare_record(Flags& flags);
Action declare_keys(Flags& flags);
Action declare_simd(Flags& flags);

/// Becomes `python -m foveal ARGUMENTS`.
[[noreturn]] void run_in_python(std::span<char*> arguments);

int exit_status(ErrorCode code);

}  // namespace foveal::cli
