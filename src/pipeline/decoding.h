#pragma once

// A recipe's [decode] table, completed for its model.

#include "pipeline/loaded.h"

namespace foveal {

/// Settles `settings.decode` and `settings.labels`; the preprocessing must be complete. Throws
/// `bad_recipe` for what stays open, and for a stated key that the decoder would not honour.
void resolve_decoding(OpenModel& opened);

/// Throws `bad_recipe` if a YOLO's scores are quantised so coarsely that objects would be lost.
void require_fine_scores(const DecodeOptions& decode, const ModelSource& source);

/// One thing that loading has settled.
struct Settled {
  /// The last word of a key, or the name of a fact.
  std::string subject;
  std::string value;
  std::string source;
};

std::vector<Settled> list_settled(const DecodeOptions& decode);

/// Adds to the main keys those that make a model with the same outputs, but no metadata and no
/// graph, be read alike. A fallback with a model of its own settles them anew.
Recipe::Keys with_settled_keys(Recipe::Keys keys, const DecodeOptions& decode);

/// The same for the first choice's model, which it loads on the CPU. If that does not load, or
/// leaves something open, there is a warning and no key is added.
Recipe with_settled_keys(const Recipe& recipe);

}  // namespace foveal
