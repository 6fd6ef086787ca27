#include "foveal/version.h"

#include <string_view>

namespace foveal {

std::string_view version() { return FOVEAL_VERSION; }

}  // namespace foveal
