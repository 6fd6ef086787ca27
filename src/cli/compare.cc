#include "cli/commands.h"

namespace foveal::cli {

Action declare_compare(Flags& /*flags*/) { return {}; }

}  // namespace foveal::cli
