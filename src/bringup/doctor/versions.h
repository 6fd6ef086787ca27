#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bringup/doctor/doctor.h"
#include "bringup/doctor/sysroot.h"

namespace foveal::doctor {

/// A driver, a chip, a library or a package that is there.
struct Component {
  std::string title;
  std::string version;
  /// The components that its own file names, each with the version that it wants. The table's
  /// word on those is not needed.
  Strings linked;
};

/// By the name of a library or a package, or by an accelerator's with "-driver" or "-chip".
using Components = std::map<std::string, Component, std::less<>>;

/// The pairs that do not go together. A version that the table does not list passes, with a note
/// if it is newer than all that it lists.
std::vector<Finding> mismatches(const Components& components);

/// Compares the leading numbers, as far as both have them, so "12.4" is not older than "12".
bool is_older(std::string_view version, std::string_view other);

/// The first word that starts with digits, a dot and a digit: "0.9.6" of "driver: v0.9.6".
std::string version_in(std::string_view text);

}  // namespace foveal::doctor
