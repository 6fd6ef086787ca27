#include "cli/commands.h"

namespace foveal::cli {

Action declare_profile(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
