#include "cli/commands.h"

namespace foveal::cli {

Action declare_serve(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
