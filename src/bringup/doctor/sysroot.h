#pragma once

// The doctor reads a box's files as the sensors do.

#include "sensors/sysroot.h"

namespace foveal::doctor {

using sensors::add_once;
using sensors::contains;
using sensors::field;
using sensors::file_name;
using sensors::folder_of;
using sensors::join;
using sensors::matches;
using sensors::split;
using sensors::Strings;
using sensors::Sysroot;

}  // namespace foveal::doctor
