#include "cli/commands.h"

namespace foveal::cli {

Action declare_check(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
