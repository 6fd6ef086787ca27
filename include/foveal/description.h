#pragma once

#include <string>
#include <vector>

#include "foveal/columns.h"
#include "foveal/io.h"
#include "foveal/preprocess.h"

#pragma GCC visibility push(default)
namespace foveal {

/// A recipe as it was loaded, in terms that outlast its model.
struct Description {
  /// The runtime and the hardware that run the model.
  std::string backend;
  std::string device;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;

  /// Class names by class; empty if neither the recipe nor the model has any.
  std::vector<std::string> labels;
  /// Those that each result fills.
  std::vector<FieldInfo> fields;
  bool has_verdicts = false;
  bool saves_rejects = false;
  bool has_tracks = false;

  ReadPlan reading;
  /// With all that the model fixes.
  PreprocessOptions preprocess;

  /// Threads in all, and how many of them each run a frame at once.
  int threads = 0;
  int streams = 0;
  /// The CPUs that those are pinned to. Empty if they are not.
  std::vector<int> cpus;
  /// The most frames that run as one: `run.batch`, if the model has proved fit for it.
  std::size_t batch = 1;

  /// Those of each result, with their types and shapes and no values.
  [[nodiscard]] std::vector<Column> columns() const { return foveal::columns({.fields = fields}); }
};

}  // namespace foveal
#pragma GCC visibility pop
