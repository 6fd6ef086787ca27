#pragma once

// What a box can run, and what is missing. Text that is unknown is empty. Text comes from the box
// as it is, so it may hold any bytes. Paths are as the box sees them, also under a sysroot.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sensors/readings.h"

namespace foveal::doctor {

struct Host {
  std::string board;
  std::string soc;
  std::string system;
  std::string kernel;
  std::string architecture;
  std::string cpu;
  /// The vector extensions that matter to inference.
  std::vector<std::string> features;
  /// The target of Foveal's kernels. Unknown under a sysroot.
  std::string simd;
  std::optional<int> cpus;
  std::optional<int> thread_budget;
  /// Those that compute by default, such as "4-7". Empty unless some are left out as little.
  std::string big_cpus;
  std::vector<std::string> governors;
  /// In bytes. The limit is the cgroup's.
  std::optional<std::int64_t> memory;
  std::optional<std::int64_t> memory_available;
  std::optional<std::int64_t> memory_limit;
};

struct DeviceNode {
  std::string path;
  /// Such as "rw-rw----".
  std::string mode;
  std::string owner;
  std::string group;
  /// This user may read and write it.
  bool accessible = false;
};

/// One kind of accelerator, however many of it are fitted.
struct Accelerator {
  /// The first step that fails, from the hardware up.
  enum class State { absent, disabled, no_driver, no_node, no_access, no_runtime, broken, ready };

  std::string name;
  std::string title;
  State state = State::absent;
  /// PCI addresses, or names in the device tree.
  std::vector<std::string> devices;
  std::string driver;
  std::string driver_version;
  std::vector<DeviceNode> nodes;
  /// The names of the libraries that this driver is used through.
  std::vector<std::string> libraries;
};

struct LibraryCopy {
  std::string path;
  /// What leads to it, such as "LD_LIBRARY_PATH".
  std::string source;
  std::string version;
  std::string architecture;
  /// Libraries and symbol versions that it needs and would not find.
  std::vector<std::string> missing;
  /// Why it cannot load.
  std::string fault;
  /// The one that loads, or that brings down the process that tries.
  bool chosen = false;
};

struct Library {
  /// `found` is as far as reading files goes, and `works` means that it computed or found a device.
  enum class State { absent, broken, found, loads, works };

  std::string name;
  std::string title;
  bool is_backend = false;
  State state = State::absent;
  std::string version;
  /// What it did when it was tried, such as "ran a test model on the cpu".
  std::string proof;
  /// In the order of the search.
  std::vector<LibraryCopy> copies;
  /// How to get it.
  std::string remedy;

  [[nodiscard]] const LibraryCopy* chosen() const;
};

/// A Python package that holds a runtime, or whose version has to match one's.
struct Package {
  std::string name;
  std::string version;
  std::string python;
  std::string folder;
};

struct Finding {
  /// A problem is something that is present and broken.
  enum class Severity { note, problem };

  Severity severity = Severity::problem;
  /// "host", or the name of an accelerator, a library or a package.
  std::string subject;
  std::string message;
  std::string remedy;
};

struct Report {
  std::string sysroot;
  Host host;
  /// All that were looked for, also the absent ones.
  std::vector<Accelerator> accelerators;
  std::vector<Library> libraries;
  std::vector<Package> packages;
  sensors::Readings readings;
  /// Problems first.
  std::vector<Finding> findings;

  [[nodiscard]] bool has_problem() const;
  [[nodiscard]] const Library* library(std::string_view name) const;
};

struct Options {
  /// A tree to read in place of this box. Nothing in it is loaded or run.
  std::filesystem::path sysroot;
  /// How long one library may take to load and to run its test.
  double timeout_seconds = 30;
  /// The `foveal` command, in which libraries are tried. Empty: that of this build or package.
  std::filesystem::path command;
};

/// Loads no library into this process but NVML, once a child process has tried that. It may be
/// called from any thread.
Report diagnose(const Options& options);

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

/// As JSON spells them, such as "no-driver".
std::string_view name(Accelerator::State state);
std::string_view name(Library::State state);

}  // namespace foveal::doctor
