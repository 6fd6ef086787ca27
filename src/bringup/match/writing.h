#pragma once

// From options back to a recipe's keys.

#include "bringup/match/match.h"
#include "recipe/entry.h"

namespace foveal::match {

/// The [preprocess] keys that have an effect under these options, in the manual's order.
std::vector<Setting> settings_of(const PreprocessOptions& options);

/// The keys that have an effect in both and differ.
std::vector<Difference> differences(const PreprocessOptions& given, const PreprocessOptions& found);

/// Counts those, and the keys that have an effect in only one.
std::size_t distance(const PreprocessOptions& one, const PreprocessOptions& other);

/// The settings that give these options over any preset. Steps are not among them. A stride of 0
/// needs stating only against a model's metadata.
std::vector<Setting> settings_to_write(const PreprocessOptions& options, bool states_stride);

/// `keys` with these settings in place of all that it says about the pixels, but for `kept`.
Recipe rewrite(Recipe::Keys keys, std::span<const Setting> settings,
               std::span<const std::string_view> kept);

}  // namespace foveal::match
