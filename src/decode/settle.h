#pragma once

// Deciding, once, how a model's outputs are read.

#include <functional>
#include <set>

#include "decode/decoder.h"
#include "graph/endings.h"

namespace foveal {

/// The model's outputs for a made-up frame.
struct Probe {
  Size input;
  std::vector<Tensor> outputs;
};

/// What there is to go by after the recipe and the metadata. The functions are called only where
/// something is open.
struct Evidence {
  const ModelInfo& model;
  /// The tensor's size, or nothing if it follows the frame's.
  Size input;
  /// The last words of the keys that the user has stated.
  std::set<std::string, std::less<>> stated;
  /// Whether frames get a verdict, so that a wrong guess could pass a fault.
  bool is_judged = false;
  /// Whether that limits scores and accepts no best class, as suits a multi-label model.
  bool limits_scores = false;
  /// Whether its list of boxes is known to be padded to one length.
  bool pads_list = false;
  /// Of an output, by its index.
  std::function<OutputOrigin(std::size_t)> origin;
  /// Whether that is from another file, which the model is taken to be compiled from.
  bool is_origin_borrowed = false;
  /// Runs the model on one of its made-up frames, by number.
  std::function<Probe(int)> run_probe;
};

struct SettledDecoding {
  DecodeOptions options;
  /// Those that were given, and any that they imply.
  std::vector<std::string> labels;
  /// The last words of the keys that mean something for this model.
  std::vector<std::string_view> keys;
};

/// Fills in all that `options` leave automatic. What stays open is `bad_recipe`, and the error
/// names the key and its choices.
SettledDecoding settle_decoding(DecodeOptions options, std::vector<std::string> labels,
                                const Evidence& evidence);

}  // namespace foveal
