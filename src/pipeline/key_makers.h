#pragma once

// What the files that describe keys share.

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "pipeline/keys.h"
#include "pipeline/values.h"

namespace foveal::values {

inline constexpr Number kAny{-INFINITY, INFINITY};
inline constexpr Number kPositive{FLT_MIN, INFINITY};
inline constexpr Number kFraction{0, 1};
/// Up to a day.
inline constexpr Number kMilliseconds{0, 86'400'000};

template <class To, class From>
void store(To& to, const From& from) {
  if constexpr (std::is_assignable_v<To&, From>) {
    to = from;
  } else {
    if constexpr (requires { to.resize(0); }) {
      to.resize(from.size());
    }
    std::ranges::copy(from, to.begin());
  }
}

/// A key that `use(settings, value)` applies.
template <class Kind, class Use>
Key custom(std::string_view name, const Kind& kind, std::string_view help, Use use) {
  return {name, kind.expects(), help,
          [=](const Entry& entry, Settings& settings) {
            const auto value = kind.read(entry);
            if (value) {
              use(settings, *value);
            }
            return value.has_value();
          },
          std::is_same_v<Kind, Texts>};
}

/// A key that sets the member `path...` of Settings.
template <auto... kPath, class Kind>
Key key(std::string_view name, const Kind& kind, std::string_view help) {
  return custom(name, kind, help, [](Settings& settings, const auto& value) {
    store((settings.*....*kPath), value);
  });
}

std::vector<Key> general_keys();
// The groups of preprocess_keys.cc.
std::vector<Key> geometry_keys();
std::vector<Key> value_keys();
std::vector<Key> baked_keys();
// The groups of line_keys.cc.
std::vector<Key> engine_keys();
std::vector<Key> tile_keys();
std::vector<Key> verdict_keys();
std::vector<Key> reject_keys();
// That of stages.cc.
std::vector<Key> stage_keys();

}  // namespace foveal::values
