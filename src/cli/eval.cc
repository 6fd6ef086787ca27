#include "cli/commands.h"

namespace foveal::cli {

Action declare_eval(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
