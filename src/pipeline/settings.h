#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "decode/options.h"
#include "pipeline/baked.h"
#include "pipeline/entry.h"
#include "pipeline/tiles.h"
#include "pipeline/verdict.h"

namespace foveal {

enum class WhenFull { wait, refuse, drop_oldest };

/// The recipe's [engine] table; docs/engine.md explains each member.
struct EngineOptions {
  std::size_t queue = 64;
  WhenFull when_full = WhenFull::wait;
  double deadline_ms = 0;
  double retry_ms = 1'000;
  double max_retry_ms = 60'000;
};

enum class WhenSlow { automatic, wait, skip };

/// The recipe's [rejects] table; docs/verdicts.md explains each member.
struct RejectOptions {
  /// Empty if none are to be saved.
  std::filesystem::path folder;
  double quota_mb = 1'000;
  bool as_jpeg = false;
  WhenSlow when_slow = WhenSlow::automatic;
};

/// A recipe's keys as typed values.
struct Settings {
  std::filesystem::path model;
  /// At most one of these is set.
  std::filesystem::path labels_file;
  std::vector<std::string> labels;

  ReadOptions input;
  int reduce = 1;
  PreprocessOptions preprocess;
  /// An integer input takes the pixel bytes, and not their normalised values.
  bool quantize_pixels = false;
  BakedOptions baked;
  TileOptions tile;
  DecodeOptions decode;
  VerdictOptions verdict;
  RejectOptions rejects;
  RunOptions run;
  /// `run.cpus`, and once the model is open what that comes to: the CPUs for a Pinning.
  std::string cpus = "big";
  std::vector<int> pinned_cpus;
  /// The keys of [run] that are for the engine, and not for the backend.
  double batch_delay_ms = 0;
  std::optional<double> timeout_ms;
  bool share = false;
  EngineOptions engine;
};

/// The preset's keys and then the entries: all that is known before the model is loaded.
Settings resolve(const Entries& entries);

/// Completes and checks the preprocessing, with what `model` fixes if it is not null. For a model
/// that takes whole frames, it is what that model's graph does.
PreprocessOptions resolve_preprocess(const Entries& given, const ModelInfo* model);

/// The recipe's labels, or else the model's own, or none.
std::vector<std::string> resolve_labels(const Settings& settings, const ModelInfo& model);

}  // namespace foveal
