#include "cli/commands.h"

namespace foveal::cli {

Action declare_match(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
