// The keys for running on a line: [tile], [verdict], [rejects] and [engine].

#include "core/fail.h"
#include "core/formats.h"
#include "pipeline/key_makers.h"

namespace foveal::values {
namespace {

/// A number, [least, most] with inf for no limit, or "any".
struct Amounts {
  static std::string expects() { return R"(a whole number, [least, most] or "any")"; }

  static std::optional<Bounds> read(const Entry& entry) {
    if (read_word(entry) == "any") {
      return Bounds{0, INFINITY};
    }
    if (entry.items.size() != (entry.is_list ? 2U : 1U)) {
      return std::nullopt;
    }
    const auto* least = std::get_if<double>(&entry.items.front());
    const auto* most = std::get_if<double>(&entry.items.back());
    const auto is_whole = [](const double* value) {
      return value != nullptr && *value >= 0 && *value == std::trunc(*value);
    };
    if (!is_whole(least) || !is_whole(most) || *least > *most || std::isinf(*least)) {
      return std::nullopt;
    }
    return Bounds{*least, *most};
  }
};

/// The rule that a key such as verdict.count or verdict.classes.screw.count sets.
VerdictRule& rule_of(const Entry& entry, Settings& settings) {
  const std::optional label = label_in(entry.key);
  return label ? settings.verdict.classes[std::string(*label)] : settings.verdict.usual;
}

template <auto kMember, class Kind>
Key rule_key(std::string_view name, const Kind& kind, std::string_view help) {
  return {name, kind.expects(), help, [kind](const Entry& entry, Settings& settings) {
            const auto value = kind.read(entry);
            rule_of(entry, settings).*kMember = value;
            return value.has_value();
          }};
}

/// Those that each class may have for itself.
const std::vector<Key>& rule_keys() {
  using R = VerdictRule;
  static const std::vector<Key> keys{
      rule_key<&R::min_score>("verdict.min_score", kFraction,
                              "Count only boxes, and accept only classes, that score this much."),
      rule_key<&R::min_size>("verdict.min_size", Number{0, kMaxSide},
                             "Count only boxes whose longer side has this many pixels."),
      rule_key<&R::min_area>("verdict.min_area", Number{0, 1e12},
                             "Count only boxes that cover this many pixels."),
      rule_key<&R::count>("verdict.count", Amounts(),
                          "How many boxes of each class a good frame has. Default: 0."),
      rule_key<&R::pixels>("verdict.pixels", Amounts(),
                           "Segment: how many pixels each class may cover. Default: 0."),
      rule_key<&R::max_score>("verdict.max_score", kFraction,
                              "Classify: a class that is not accepted may score at most this."),
  };
  return keys;
}

bool assign_class_rule(const Entry& entry, Settings& settings) {
  std::vector<std::string_view> names;
  for (const Key& rule : rule_keys()) {
    names.push_back(last_word(rule.name));
    if (label_in(entry.key) && names.back() == last_word(entry.key)) {
      if (!rule.assign(entry, settings)) {
        entry.reject(fmt::format("must be {}, not {}", rule.expects, entry.text));
      }
      return true;
    }
  }
  entry.reject(fmt::format("is not a rule; [{}.LABEL] takes {}", kClassRules, alternatives(names)));
}

bool assign_overlap(const Entry& entry, Settings& settings) {
  const double overlap = Number{0, kMaxSide}.read(entry).value_or(0);
  settings.tile.overlap = overlap;
  return overlap > 0 && (overlap < 1 || overlap == std::trunc(overlap));
}

bool assign_reject_folder(const Entry& entry, Settings& settings) {
  settings.rejects.folder = Path::read(entry).value_or("");
  return !entry.is_list && std::holds_alternative<std::string>(entry.items.front());
}

}  // namespace

std::vector<Key> tile_keys() {
  using T = TileOptions;
  return {
      key<&Settings::tile, &T::enabled>(
          "tile.enabled", Flag(), "Run frames as tiles. Default: if there is a [tile] table."),
      key<&Settings::tile, &T::size>("tile.size", Dimensions(),
                                     "A tile's size in the frame. Default: the model's input's."),
      {"tile.overlap", "a whole number of pixels, or a fraction above 0 and below 1",
       "The least that neighbouring tiles share. Default: 0.2.", assign_overlap},
      key<&Settings::tile, &T::whole_frame>(
          "tile.whole_frame", Flag(), "Also run the whole frame, for objects larger than a tile."),
  };
}

std::vector<Key> verdict_keys() {
  using V = VerdictOptions;
  std::vector<Key> keys{
      key<&Settings::verdict, &V::enabled>(
          "verdict.enabled", Flag(),
          "Judge frames OK or NG. Default: if there is a [verdict] table."),
      key<&Settings::verdict, &V::allow_blank>(
          "verdict.allow_blank", Flag(),
          "Let a frame of one even colour pass, as in a dark field."),
      key<&Settings::verdict, &V::accept>("verdict.accept", Texts(),
                                          "Classify: the best class must be one of these."),
  };
  keys.insert(keys.end(), rule_keys().begin(), rule_keys().end());
  keys.push_back({.name = kClassRules,
                  .expects = "a table of rules for each label",
                  .help = "A class's own rules, as in verdict.classes.screw.count = 4.",
                  .assign = assign_class_rule,
                  .is_table = true});
  return keys;
}

std::vector<Key> reject_keys() {
  using R = RejectOptions;
  return {
      {"rejects.folder", "a path", "Save each NG frame here, with its result.",
       assign_reject_folder},
      key<&Settings::rejects, &R::quota_mb>("rejects.quota_mb", kPositive,
                                            "Beyond so many megabytes, the oldest are deleted."),
      key<&Settings::rejects, &R::as_jpeg>("rejects.save_as",
                                           Choice<bool>{{"png", false}, {"jpeg", true}},
                                           "Lossless, or smaller and quicker."),
      key<&Settings::rejects, &R::when_slow>(
          "rejects.when_slow",
          Choice<WhenSlow>{
              {"auto", WhenSlow::automatic}, {"wait", WhenSlow::wait}, {"skip", WhenSlow::skip}},
          "Whether an NG waits to be saved. With auto, unless it is live or has a deadline."),
  };
}

std::vector<Key> engine_keys() {
  using E = EngineOptions;
  constexpr Number kPause{1, kMilliseconds.high};
  return {
      key<&Settings::engine, &E::queue>("engine.queue", whole(1, 100'000),
                                        "The most requests that may wait."),
      key<&Settings::engine, &E::when_full>(
          "engine.when_full",
          Choice<WhenFull>{{"wait", WhenFull::wait},
                           {"refuse", WhenFull::refuse},
                           {"drop-oldest", WhenFull::drop_oldest}},
          "What becomes of one more."),
      key<&Settings::engine, &E::deadline_ms>("engine.deadline_ms", kMilliseconds,
                                              "The time from a request to its answer; 0 is any."),
      key<&Settings::engine, &E::retry_ms>(
          "engine.retry_ms", kPause, "The first pause before a failed device is tried again."),
      key<&Settings::engine, &E::max_retry_ms>("engine.max_retry_ms", kPause,
                                               "Each pause doubles, up to this."),
  };
}

}  // namespace foveal::values
