#include "line/track_keys.h"

#include <algorithm>
#include <climits>

#include "core/fail.h"
#include "core/formats.h"
#include "line/rules.h"
#include "pipeline/cascade/links.h"
#include "recipe/named.h"

namespace foveal {
namespace {

struct Points {
  [[nodiscard]] std::string expects() const {
    return is_line ? "two points, as in [[320, 0], [320, 720]]"
                   : "three or more points [x, y] around an area";
  }
  [[nodiscard]] std::optional<ops::Polygon> read(const Entry& entry) const {
    constexpr std::size_t kMostPoints = 1'000;
    const std::vector all =
        values::Numbers{{-kMaxSide, kMaxSide}}.read(entry).value_or(std::vector<double>());
    ops::Polygon points;
    for (std::size_t i = 0; i + 1 < all.size(); i += 2) {
      points.push_back({all[i], all[i + 1]});
    }
    const bool is_sound = is_line ? points.size() == 2 && points[0] != points[1]
                                  : points.size() > 2 && points.size() <= kMostPoints &&
                                        ops::area_inside(points) != 0;
    return is_sound && all.size() % 2 == 0 ? std::optional(points) : std::nullopt;
  }

  bool is_line;
};

void require_outline_within(const Stated<CountOptions>& count, const Box& view,
                            std::string_view what) {
  const Entry* entry = count.entry_of(count.line.empty() ? count.zone : count.line);
  for (const auto& [x, y] : count.outline()) {
    if (x < view.x1 || y < view.y1 || x > view.x2 || y > view.y2) {
      entry->reject(fmt::format("of '{}' has the point ({}, {}), which is outside {}", count.name,
                                x, y, what));
    }
  }
}

Stated<CountOptions> resolve_count(const Entries& entries, const std::string& name,
                                   const TrackPlan& plan, const Resolved& resolved) {
  Stated<CountOptions> count =
      count_table().read(entries_named(entries, "count", name), {.name = name});
  if (count.line.empty() == count.zone.empty()) {
    fail(ErrorCode::bad_recipe, "count.{} needs either a line or a zone", name);
  }
  if (const Entry* on = count.entry_of(count.on)) {
    require_reported_labels(*on, count.on, resolved.decoding);
    if (!std::ranges::all_of(count.on,
                             [&](const std::string& label) { return plan.follows(label); })) {
      on->reject("names a class that track.classes leaves out");
    }
  }
  const bool has_region = plan.region != Rect{};
  require_outline_within(count, box_of(has_region ? plan.region : Rect{0, 0, kMaxSide, kMaxSide}),
                         has_region ? "preprocess.region" : "the frame");
  return count;
}

void require_known_parts(const Entries& entries, const TrackPlan& plan, const Resolved& resolved) {
  const auto& stated = plan.settings;
  if (!has_field(resolved.decoding.fields, "boxes")) {
    fail(ErrorCode::bad_recipe,
         "[track] and [[count]] need detections, and this model gives none; for a segmenter, set "
         "decode.blobs");
  }
  if (const Entry* classes = stated.entry_of(stated.classes)) {
    require_reported_labels(*classes, stated.classes, resolved.decoding);
  } else if (plan.has_verdicts && plan.labels.size() != 1) {
    fail(ErrorCode::bad_recipe,
         "[track] with verdicts needs to know which classes are parts, and not things on them; "
         "set track.classes");
  }
  for (const Entry* entry :
       {stated.entry_of(stated.max_ng_share), stated.entry_of(stated.max_lost_frames),
        stated.entry_of(stated.allow_inside), stated.entry_of(stated.allow_unfinished)}) {
    if (entry != nullptr && !plan.has_verdicts &&
        find_entry(entries, "verdict.enabled") == nullptr) {
      entry->reject("has no effect without verdicts");
    }
  }
}

}  // namespace

const Table<TrackSettings>& track_table() {
  using namespace values;
  using S = TrackSettings;
  using T = Table<S>;
  static const T table({
      T::key<&S::enabled>(
          "track.enabled", Flag(),
          "Follow objects from frame to frame. Default: with [track] or [[count]]."),
      T::key<&S::classes>("track.classes", Texts(), "The labels of the parts. Default: all."),
      T::key<&S::frame_rate>("track.frame_rate", Number{0.001, 1e6},
                             "For frames that come with no time. Default: 25."),
      T::key<&S::start_score>(
          "track.start_score", kFraction,
          "A weaker box can only carry on a track. Default: any box starts one."),
      T::key<&S::min_frames>("track.min_frames", whole(1, 1'000),
                             "An object gets its id in the frame of this number. Default: 2."),
      T::key<&S::max_age>("track.max_age", Number{0, 3'600},
                          "The seconds for which a track may go unseen. Default: 1."),
      T::key<&S::max_ng_share>(
          "track.max_ng_share", Number{0, 0.5},
          "A good part may break a rule in this share of its frames. Default: 0."),
      T::key<&S::max_lost_frames>(
          "track.max_lost_frames", whole(0, 1e6),
          "So many frames may be lost while a good part is in view. Default: 0."),
      T::key<&S::allow_cut>("track.allow_cut", Flag(),
                            "Judge a part that touches the frame's edge as if it were whole."),
      T::key<&S::allow_inside>("track.allow_inside", Flag(),
                               "Let a part pass that appears or vanishes far from the edge."),
      T::key<&S::allow_unfinished>("track.allow_unfinished", Flag(),
                                   "Let a part pass that is still in view when its source ends."),
  });
  return table;
}

const Table<CountOptions>& count_table() {
  using C = CountOptions;
  using T = Table<C>;
  static const T table({
      T::key<&C::name>("count.name", values::Text(),
                       "A counter's name in results, and in keys such as count.NAME.on."),
      T::key<&C::line>(
          "count.line", Points{true},
          "Count the tracks that cross it. Across a line that points down, in is to the right."),
      T::key<&C::zone>("count.zone", Points{false}, "Or count those that enter and leave this."),
      T::key<&C::on>("count.on", values::Texts(),
                     "Count only these labels. Default: all that are tracked."),
  });
  return table;
}

bool TrackPlan::follows(const std::string& label) const {
  return settings.classes.empty() || std::ranges::count(settings.classes, label) > 0;
}

Box TrackPlan::view_in(const Result& result) const {
  return result.seen.value_or(
      box_of(region != Rect{} ? region : Rect{0, 0, result.size.width, result.size.height}));
}

void TrackPlan::require_within(Size frame) const {
  for (const Stated<CountOptions>& count : counts) {
    require_outline_within(count, box_of({0, 0, frame.width, frame.height}),
                           fmt::format("the {}x{} frame", frame.width, frame.height));
  }
}

std::optional<TrackPlan> plan_tracks(const Entries& entries, const Resolved& resolved,
                                     bool has_verdicts) {
  const std::vector<std::string> counters = names_in(entries, "count");
  TrackSettings usual{{.start_score = 0}, has_table(entries, "track") || !counters.empty()};
  TrackPlan plan{.settings = track_table().read(entries, std::move(usual)),
                 .region = resolved.preprocess.region,
                 .has_verdicts = has_verdicts};
  if (const Entry* off = plan.settings.entry_of(plan.settings.enabled); !plan.settings.enabled) {
    if (off != nullptr && !counters.empty()) {
      off->reject("cannot be false with [[count]], which counts tracks");
    }
    return std::nullopt;
  }
  std::ranges::copy_if(reported_labels(resolved.decoding), std::back_inserter(plan.labels),
                       [&](const std::string& label) { return plan.follows(label); });
  require_known_parts(entries, plan, resolved);
  for (const std::string& name : counters) {
    plan.counts.push_back(resolve_count(entries, name, plan, resolved));
  }
  if (resolved.baked.frame) {
    plan.require_within(resolved.baked.frame->size());
  }
  return plan;
}

}  // namespace foveal
