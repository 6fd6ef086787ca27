#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "decode/decoder.h"
#include "foveal/result.h"
#include "pipeline/entry.h"

namespace foveal {

struct Settings;

/// Both are allowed. `most` may be infinite.
struct Bounds {
  double least = 0;
  double most = 0;
};

/// What is asked of a class; docs/verdicts.md explains each member.
struct VerdictRule {
  std::optional<float> min_score;
  std::optional<float> min_size;
  std::optional<float> min_area;
  std::optional<Bounds> count;
  std::optional<Bounds> pixels;
  std::optional<float> max_score;
};

/// The recipe's [verdict] table.
struct VerdictOptions {
  /// Whether the recipe asks for verdicts.
  bool enabled = false;
  bool allow_blank = false;
  std::vector<std::string> accept;
  VerdictRule usual;
  /// By label. Once resolved, it has every class that can be found, and `usual` fills the gaps.
  std::map<std::string, VerdictRule> classes;
};

/// Completes the rules from `settings`, whose decoding and labels must be complete. Throws
/// `bad_recipe` for a rule that could never fire or never be met.
VerdictOptions resolve_verdict(const Entries& entries, const Settings& settings);

/// What may have kept the model from seeing a fault.
struct Doubts {
  bool is_blank = false;
  std::optional<FullList> full_list;
};

/// `settings` must be complete, and have rules.
Verdict judge_frame(const Result& result, const Settings& settings, const Doubts& doubts);

}  // namespace foveal
