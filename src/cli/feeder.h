#pragma once

#include <optional>
#include <string>

#include "cli/records.h"
#include "cli/reporter.h"
#include "foveal/engine.h"
#include "sinks/drawn_video.h"
#include "sinks/file_saver.h"
#include "sources/source.h"

namespace foveal::cli {

/// Submits what the sources of `foveal run` give to an engine, with the sinks that are to take it.
/// All its arguments must outlive the answers. `video` may be null.
class Feeder {
 public:
  Feeder(Engine& engine, const SourceOptions& options, FileSaver& saver, DrawnVideo* video,
         Records& records, Reporter& reporter)
      : engine_(engine),
        options_(options),
        saver_(saver),
        video_(video),
        records_(records),
        reporter_(reporter) {}

  /// Files one after another. Live sources all at once, until each has reached a limit or has
  /// given up, or until the stop is requested.
  void feed(const InputList& inputs);
  /// With [track], reports the parts that are in view in one sequence, or in all.
  void finish(const std::optional<std::string>& sequence = {});

 private:
  void feed_live(const InputList& inputs);
  /// `name` is that of its saved files, if that is claimed already.
  void feed_input(const InputSpec& input, std::optional<std::string> name);
  void submit(const InputSpec& input, const std::string& stamp, SourceItem item,
              const std::string& name);

  Engine& engine_;
  const SourceOptions& options_;
  FileSaver& saver_;
  DrawnVideo* video_;
  Records& records_;
  Reporter& reporter_;
  /// Where the last stored frames came from: a video, or the folder of single images.
  std::string stored_source_;
};

}  // namespace foveal::cli
