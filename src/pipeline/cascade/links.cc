#include "pipeline/cascade/links.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "core/fail.h"
#include "pipeline/cascade/later_model.h"

namespace foveal {
namespace {

void require_fit_for_crops(const Entry& entry, const Entries& parent, std::string_view name) {
  constexpr std::array kOfWholeFrames = std::to_array<std::string_view>(
      {"track.", "count.", "rejects.", "engine.", "source.", "modbus.", "mqtt.", "record.",
       "run.share", "run.batch_delay_ms", "preprocess.region", "baked.frame"});
  if (entry.key == "verdict.allow_blank" && values::Flag::read(entry) == false) {
    entry.reject(fmt::format(
        "cannot be false for then.{}, since only whole frames are checked for being blank", name));
  }
  const Entry* own = find_entry(parent, entry.key);
  const bool reads_otherwise =
      entry.key.starts_with("input.") && (own == nullptr || own->items != entry.items);
  if (reads_otherwise || std::ranges::any_of(kOfWholeFrames, [&](std::string_view start) {
        return entry.key.starts_with(start);
      })) {
    entry.reject(
        fmt::format("is for whole frames, and then.{} runs on crops; {}", name,
                    reads_otherwise ? "set it in the first recipe too" : "remove it there"));
  }
}

void require_suited(const LaterModel& later, const Resolved& first) {
  const Stated<ThenOptions>& options = later.options();
  const auto refuse_if = [&](bool is_wrong, std::string_view problem) {
    if (is_wrong) {
      fail(ErrorCode::bad_recipe, "then.{} {}", options.name, problem);
    }
  };
  refuse_if(!has_field(first.decoding.fields, "boxes"),
            "runs on detections, and this model gives none; for a segmenter, set decode.blobs");
  if (const Entry* on = options.entry_of(options.on)) {
    require_reported_labels(*on, options.on, first.decoding);
  }
  const Resolved& own = later.resolved();
  refuse_if(own.baked.frame.has_value(), "has a model that was baked to take whole frames");
  refuse_if(own.preprocess.keep_depth && !first.preprocess.keep_depth,
            "has preprocess.keep_depth, which needs that in the first recipe too");
  refuse_if(has_field(first.decoding.fields, "corners") &&
                (own.tile.enabled || own.preprocess.keep_depth),
            "gets oriented boxes, which go with neither [tile] nor preprocess.keep_depth");
}

std::string hint_at_labels(std::string_view unknown, const std::vector<std::string>& labels) {
  constexpr std::size_t kMostListed = 12;
  std::vector<std::string> lowered(labels.size());
  std::ranges::transform(labels, lowered.begin(), lowercase);
  const std::vector<std::string_view> candidates(lowered.begin(), lowered.end());
  if (const std::string_view near = nearest(unknown, candidates); !near.empty()) {
    return fmt::format("did you mean '{}'?",
                       labels[std::ranges::find(lowered, near) - lowered.begin()]);
  }
  return labels.size() > kMostListed
             ? "see model.labels"
             : "use " + alternatives(std::vector<std::string_view>(labels.begin(), labels.end()));
}

}  // namespace

LaterRecipe as_part_of(const Entries& parent, LaterRecipe later) {
  Entries& own = later.keys.main;
  for (const Entries& choice : all_choices({own, later.keys.fallbacks})) {
    for (const Entry& entry : choice) {
      require_fit_for_crops(entry, parent, later.options.name);
    }
  }
  for (const Entry& entry : parent) {
    if (entry.key.starts_with("input.") || entry.key == "run.threads" ||
        entry.key == "run.streams" || entry.key == "run.cpus" || entry.key == "run.timeout_ms" ||
        entry.key == "run.warmup") {
      own.insert(own.begin(), *find_entry(parent, entry.key));
    }
  }
  if (const Entry* verdicts = find_entry(parent, "verdict.enabled");
      verdicts != nullptr && values::Flag::read(*verdicts) == false) {
    own.push_back(*verdicts);
  }
  return later;
}

void link_later(const Entries& entries, const LaterModels& later, Resolved& resolved) {
  const auto add_field = [&](const char* name) {
    if (!has_field(resolved.fields, name)) {
      resolved.fields.push_back({name});
    }
  };
  const auto any_has = [&](const char* name) {
    return std::ranges::any_of(
        later, [&](const auto& model) { return has_field(model->resolved().fields, name); });
  };
  for (const auto& model : later) {
    require_suited(*model, resolved);
  }
  resolved.codes = read_codes(entries);
  resolved.fields = resolved.decoding.fields;
  if (any_has("text")) {
    add_field("texts");
    add_field("text");
  }
  if (!later.empty()) {
    add_field("then");
  }
  if (resolved.codes.enabled || any_has("codes")) {
    add_field("codes");
  }
  if (!later.empty() || resolved.codes.enabled) {
    resolved.reading.excerpt_for = nullptr;
    if (const Entry* reduce = find_entry(entries, "input.reduce");
        reduce != nullptr && resolved.reduce > 1) {
      reduce->reject("cannot go with [[then]] or [codes], which need all of the frame's pixels");
    }
  }
}

void require_reported_labels(const Entry& entry, std::span<const std::string> labels,
                             const Decoding& decoding) {
  const std::vector<std::string>& known = decoding.labels;
  if (labels.empty()) {
    entry.reject("names no class");
  }
  if (known.empty()) {
    entry.reject("names a class, but the model has no labels; set model.labels");
  }
  for (const std::string& label : labels) {
    const auto id = static_cast<int>(std::ranges::find(known, label) - known.begin());
    if (id == std::ssize(known)) {
      entry.reject(
          fmt::format("names '{}', which is no label; {}", label, hint_at_labels(label, known)));
    }
    if (id == decoding.reporting.background) {
      if (!decoding.reporting.reports_background) {
        entry.reject("is for the background, which is never reported");
      }
    } else if (!decoding.reporting.reports(id)) {
      entry.reject(fmt::format("names '{}', which decode.classes leaves out", label));
    }
  }
}

}  // namespace foveal
