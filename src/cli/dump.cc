#include "cli/commands.h"

namespace foveal::cli {

Action declare_dump(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
