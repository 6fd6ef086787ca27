#pragma once

#include "pipeline/keys.h"

namespace foveal::values {

std::vector<Key> decode_keys();

/// The value of a key that loading may settle, by its last word, as a recipe would have it.
std::string decode_word(const DecodeOptions& options, std::string_view key);

}  // namespace foveal::values
