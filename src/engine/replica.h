#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "engine/forecast.h"
#include "engine/keys.h"
#include "foveal/engine.h"
#include "line/loaded_recipe.h"
#include "pipeline/executors/executor.h"

namespace foveal::engine {

/// One for each of a choice's model files.
using Digests = std::vector<std::string>;

/// A model that is loaded on a device, and its warmed executors.
struct WarmReplica {
  std::shared_ptr<const LoadedRecipe> recipe;
  std::vector<std::unique_ptr<Executor>> executors;
  std::size_t batch = 1;
  /// What the health check took, if there was one.
  double check_ms = 0;
};

/// How to bring up a recipe's first choice or one of its fallbacks.
struct ReplicaSpec {
  Entries entries;
  int fallback = 0;
  int max_streams = 1;
  ModelLoader load;
  /// Of all the recipe's choices.
  std::vector<std::filesystem::path> models;
  LaterModels later;

  /// With `checks_health`, a frame must run even where the recipe has no warm-up.
  [[nodiscard]] WarmReplica warm_up(bool checks_health) const;
  /// A file that cannot be read has an empty one, since loading it says best what is wrong.
  [[nodiscard]] Digests digests() const;
};

/// All of a recipe's. Those that work at once divide its threads among them.
std::vector<ReplicaSpec> replica_specs(const Recipe& recipe, int max_streams,
                                       const ModelLoader& load, bool may_share);

/// One of a recipe's choices on its device, through its outages.
struct Replica {
  explicit Replica(ReplicaSpec from);

  /// "fallback 1", or "the first choice".
  [[nodiscard]] std::string title() const;
  /// How long one call may take; infinity for no limit.
  [[nodiscard]] double hang_ms() const;
  /// How often a call must be looked at to hold it to that.
  [[nodiscard]] double watch_interval_ms() const { return std::clamp(hang_ms() / 8, 1.0, 500.0); }

  /// Loads it anew, and throws unless it is what it was. While `is_loading`, this needs no lock.
  [[nodiscard]] WarmReplica reload();
  void enter_service(const WarmReplica& warmed);
  /// Sets the time of the next try. The backoff doubles unless the device had worked for long.
  void leave_service(const Error& why);
  /// The same, for what `reload` has thrown.
  void fail_retry(const Error& why);

  /// With paths that outlast a change of the working directory.
  const ReplicaSpec spec;
  const EngineSettings settings;

  /// From just before it first loaded; empty until then.
  Digests digests;
  /// From when it was last in service.
  bool decodes_blank = false;

  bool works = false;
  DeviceStatus status;
  std::size_t batch = 1;
  Costs costs;
  Clock::time_point in_service_since;
  Clock::time_point last_used;

  double backoff_ms = 0;
  Clock::time_point retry_at;
  /// Tries to bring it back while `is_loading`.
  std::thread loader;
  bool is_loading = false;
  /// Since it was last in service.
  bool has_failed_retry = false;
  /// The latest try failed for a cause that lasts as long as the process.
  bool has_lasting_fault = false;
};

}  // namespace foveal::engine
