#pragma once

#include <optional>
#include <string>

#include "cli/records.h"
#include "cli/reporter.h"
#include "foveal/engine.h"
#include "sinks/file_saver.h"
#include "sources/source.h"

namespace foveal::cli {

/// Submits what the sources of `foveal run` give to an engine, with the sinks that are to take it.
/// All its arguments must outlive the answers.
class Feeder {
 public:
  Feeder(Engine& engine, const SourceOptions& options, FileSaver& saver, Records& records,
         Reporter& reporter)
      : engine_(engine), options_(options), saver_(saver), records_(records), reporter_(reporter) {}

  /// Files one after another. Live sources all at once, until each has reached a limit or has
  /// given up, or until the stop is requested.
  void feed(const InputList& inputs);

 private:
  void feed_live(const InputList& inputs);
  /// `name` is that of its saved files, if that is claimed already.
  void feed_input(const InputSpec& input, std::optional<std::string> name);
  void submit(const InputSpec& input, const std::string& stamp, SourceItem item,
              const std::string& name);

  Engine& engine_;
  const SourceOptions& options_;
  FileSaver& saver_;
  Records& records_;
  Reporter& reporter_;
};

}  // namespace foveal::cli
