#pragma once

// A recipe that only reads codes, and so needs no model.

#include <optional>

#include "pipeline/loading/open_model.h"

namespace foveal {

/// Nothing unless the entries are of such a recipe. Throws for a key that needs a model.
std::optional<OpenModel> open_without_model(const Entries& entries, int max_streams);

/// That, or else as `open_entries`.
OpenModel open_for_running(const Entries& entries, int max_streams, const ModelLoader& load,
                           const std::vector<std::filesystem::path>& other_models);

bool has_model(const Model& model);

/// For what cannot do without one.
[[noreturn]] void fail_for_no_model();

}  // namespace foveal
