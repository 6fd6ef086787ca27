#pragma once

#include <string>
#include <vector>

#include "bringup/doctor/sysroot.h"
#include "core/shared_library.h"

namespace foveal::doctor {

/// A library to look for.
struct Wanted {
  /// Who opens it, which decides where it is looked for and how it is tried.
  enum class Kind {
    /// Foveal, by its spec.
    backend,
    /// The same, for what is no backend: a delegate, FFmpeg, OpenCL or NVML.
    delegate,
    /// The system's loader, so that the spec's package and folders are only places where a copy
    /// may lie out of reach.
    dependency,
    /// ONNX Runtime, from its own folder. It cannot be loaded alone.
    provider,
  };

  std::string name;
  Kind kind = Kind::dependency;
  LibrarySpec spec;
  /// A function that it must have, which also tells the probe what to ask it.
  std::string function;
  /// For a dependency, the provider that would load it.
  std::string loaded_by;
  /// That provider may open it only once a model runs, and so loads without it.
  bool is_opened_late = false;
  /// For a provider and what it opens late, the accelerator that it is for, and Foveal's name of
  /// that device.
  std::string accelerator;
  std::string device;
  /// A file that says that it is installed.
  std::string promised_by;
  /// What to do if it reports an error when it is tried.
  std::string repair = "update it, or install it anew";
};

/// The backends of this build, and what they may load. Each comes after those that it names.
std::vector<Wanted> wanted_libraries(const Sysroot& root);

/// The folders of Python packages that Foveal was given, and takes libraries from.
Strings given_python_folders(const Sysroot& root);

/// Those, and then the folders of the active environment, the user and the system.
Strings python_folders(const Sysroot& root);

}  // namespace foveal::doctor
