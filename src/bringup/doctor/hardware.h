#pragma once

// What Linux shows of each SoC and accelerator. Strings may be patterns.

#include <span>
#include <string>
#include <string_view>

#include "bringup/doctor/sysroot.h"

namespace foveal::doctor {

struct Soc {
  const char* compatible;
  std::string_view title;
  /// The accelerator that some or all chips of this name have.
  std::string_view accelerator;
};

/// An accelerator under one driver. Those of one name are the same hardware, and lie together.
struct Stack {
  std::string name;
  std::string title;
  /// Device-tree compatibles, or "pci:VENDOR:DEVICE:CLASS". With none, its driver shows it.
  Strings ids;
  /// Set where a GPU has the same compatible, driver and nodes. Then only a device of this name
  /// in the device tree shows an NPU.
  std::string device_name = "*";
  std::string driver;
  Strings version_files;
  /// At least one of these is needed.
  Strings nodes;
  /// Or one of /dev/dri and /dev/accel whose device, or its driver, has this name.
  std::string node_parent;
  /// All of these are needed.
  Strings control_nodes;
  /// Only some chips have these. Those that are there must open.
  Strings optional_nodes;
  /// A program that makes the nodes on first use.
  std::string node_maker;
  /// The last is the one that talks to the driver, or that Foveal reaches it through.
  Strings libraries;
  std::string driver_remedy;
};

std::span<const Soc> known_socs();
std::span<const Stack> known_stacks();

/// Such as "Hailo-8" for a device's id, or "".
std::string_view chip_of(const std::string& id);

}  // namespace foveal::doctor
