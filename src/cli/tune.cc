#include "cli/commands.h"

namespace foveal::cli {

Action declare_tune(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
