#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "pipeline/model_source.h"
#include "pipeline/settings.h"

namespace foveal {

/// The first of a recipe and its fallbacks whose runtime and device are there.
struct OpenModel {
  Entries entries;
  /// With the threads and streams resolved.
  Settings settings;
  std::shared_ptr<Model> model;
  /// As in a Result.
  int fallback = 0;
  std::unique_ptr<const ModelSource> source;

  /// The session of the probe runs, until a stream takes it.
  struct SpareSession {
    std::mutex mutex;
    std::unique_ptr<Session> session;
  };
  std::unique_ptr<SpareSession> spare = std::make_unique<SpareSession>();
};

/// `load_model`, or a test's stand-in for it.
using ModelLoader =
    std::function<std::unique_ptr<Model>(const std::filesystem::path&, const RunOptions&)>;

/// The keys of the recipe's first choice, which is 0, or of a fallback.
Entries entries_of(const Recipe& recipe, int fallback);

/// The file that gives the outputs of each of a recipe's choices. Empty if it has no fallback.
std::vector<std::filesystem::path> models_of(const Recipe& recipe);

/// Loads the model of those keys and no other. A compiled one may be made from one of the recipe's
/// `other_models`.
OpenModel open_entries(Entries entries, int most_streams, const ModelLoader& load,
                       const std::vector<std::filesystem::path>& other_models = {});

/// Whether the error is one that a fallback is for, and not a mistake in the recipe or the model.
bool is_absence(const Error& error);

/// `most_streams` is how many frames the caller can have in flight. Each fallback taken is a
/// warning.
OpenModel open_model(const Recipe& recipe, int most_streams, bool record_placement = false);

/// Whether a main key holds for a fallback too. A provider, its options and the place of
/// preprocessing belong to one device, so a fallback that names a backend, a device or a provider
/// leaves them behind.
bool inherits(const Entries& fallback, std::string_view key);

/// The keys that a fallback inherits, and then its own.
Entries with_fallback(Entries entries, const Entries& fallback);

/// Adds what the model fixes to the settings, and checks them. A tool that `diagnoses` also takes a
/// model whose quantisation is known to lose objects.
void complete_settings(OpenModel& opened, bool diagnoses = false);

/// A model and its complete settings, which any number of streams share.
struct LoadedRecipe : OpenModel {
  LoadedRecipe(const Recipe& recipe, int most_streams);
  /// From settings that are complete already.
  explicit LoadedRecipe(OpenModel complete) : OpenModel(std::move(complete)) {}

  /// The outcome of Stream::prove_batch, which one stream finds for all. It is 0 until then.
  struct ProvenBatch {
    std::mutex mutex;
    int size = 0;
  };
  std::unique_ptr<ProvenBatch> proven_batch = std::make_unique<ProvenBatch>();
};

}  // namespace foveal
