#pragma once

#include <algorithm>
#include <memory>
#include <thread>
#include <vector>

#include "engine/forecast.h"
#include "foveal/engine.h"
#include "pipeline/stream.h"

namespace foveal::engine {

/// One for each of a choice's model files.
using Digests = std::vector<std::string>;

/// A model that is loaded on a device, and its warmed streams.
struct Warmed {
  std::shared_ptr<const LoadedRecipe> recipe;
  std::vector<std::unique_ptr<Stream>> streams;
  std::size_t batch = 1;
  /// What the probe took, if there was one.
  double probe_ms = 0;
};

/// How to bring up a recipe's first choice or one of its fallbacks.
struct Choice {
  Entries entries;
  int fallback = 0;
  int most_streams = 1;
  ModelLoader load;
  /// Of all the recipe's choices.
  std::vector<std::filesystem::path> models;

  /// With `probe`, a frame must run even where the recipe has no warm-up.
  [[nodiscard]] Warmed warm_up(bool probe) const;
  /// A file that cannot be read has an empty one, since loading it says best what is wrong.
  [[nodiscard]] Digests digests() const;
};

/// All of a recipe's. Those that work at once divide its threads among them.
std::vector<Choice> choices_of(const Recipe& recipe, int most_streams, const ModelLoader& load,
                               bool may_share);

/// A choice through its outages.
struct Device {
  explicit Device(Choice from);

  /// "fallback 1", or "the first choice".
  [[nodiscard]] std::string title() const;
  /// How long one call may take; infinity for no limit.
  [[nodiscard]] double hang_ms() const;
  /// How often a call must be looked at to hold it to that.
  [[nodiscard]] double watch_interval_ms() const { return std::clamp(hang_ms() / 8, 1.0, 500.0); }

  /// Loads it anew, and throws unless it is what it was. While `is_loading`, this needs no lock.
  [[nodiscard]] Warmed reload();
  void enter_service(const Warmed& warmed);
  /// Sets the time of the next try. The pause doubles unless the device had worked for long.
  void leave_service(const Error& why);
  /// The same, for what `reload` has thrown.
  void fail_retry(const Error& why);

  /// With paths that outlast a change of the working directory.
  const Choice choice;
  /// As they are before the model loads.
  const Settings settings;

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

  double pause_ms = 0;
  Clock::time_point retry_at;
  /// Tries to bring it back while `is_loading`.
  std::thread loader;
  bool is_loading = false;
  /// Since it was last in service.
  bool has_failed_retry = false;
  /// The latest try failed for a cause that lasts as long as the process.
  bool is_beyond_retry = false;
};

}  // namespace foveal::engine
