#pragma once

// Telling whether a model and its preprocessing are those that a bank was made with. A digest would
// not do, since a backbone stays itself when it is quantised, baked or compiled.

#include <vector>

#include "bank/features.h"

namespace foveal::bank {

inline constexpr int kWitnessCells = 64;

/// `area` is what the model is shown of the frame.
Witness make_witness(const ImageView& frame, Rect area);
Image picture_of(const Witness& witness);

/// What a Layer keeps of the witness's features.
std::vector<float> witness_cells(const Features& features, std::size_t layer);

/// How far the witness's features have moved since the bank was made, where they have most.
struct Drift {
  /// Relative to their size. Unrelated features are about 1 apart.
  float relative = 0;
  /// In spreads: about what it adds to a good part's excess.
  float excess = 0;
};

Drift drift_of(const Bank& bank, const Features& features);

}  // namespace foveal::bank
