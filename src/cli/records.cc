#include "cli/records.h"

#include <fmt/ranges.h>
#include <algorithm>
#include <iterator>
#include <variant>
#include "api/digests.h"
#include "core/errors.h"
#include "core/fail.h"
#include "graph/model_digest.h"
#include "pipeline/cascade/keys.h"
#include "results/field.h"

namespace foveal::cli {
namespace {

std::string name_in_folder(const InputSpec& input) {
  return input.shown().substr(input.folder_length);
}

/// Label files go by their images' names, so no two images may share one.
void require_own_names(const InputList& inputs, bool has_yolo) {
  std::unordered_set<std::string> names;
  if (has_yolo) {
    names.insert("classes");
  }
  for (const InputSpec& input : inputs.all) {
    require(names.insert(has_yolo ? input.file_stem() : name_in_folder(input)).second,
            "the labels of {} would have the name of others; rename it, or run it apart",
            input.shown());
  }
}

}  // namespace

Records::Records(const RecordFlags& flags, const Description& recipe, const InputList& inputs,
                 bool is_raw, const std::function<std::string()>& identity) {
  const bool has_labels = !flags.yolo.empty() || !flags.coco.empty();
  if (!has_labels && flags.resume.empty()) {
    return;
  }
  require(
      inputs.videos == 0 && !is_raw && std::ranges::count(inputs.all, "-", &InputSpec::shown) == 0,
      "--yolo, --coco and --resume take image files and folders, and no video, pipe or --raw");
  require(!recipe.has_tracks || flags.resume.empty(),
          "--resume cannot go with [track], which needs every frame");
  if (has_labels) {
    require(has_field(recipe.fields, "boxes"),
            "--yolo and --coco need detections; for a segmenter, set decode.blobs");
    require_own_names(inputs, !flags.yolo.empty());
  }
  if (!flags.coco.empty()) {
    coco_.emplace(flags.coco, recipe.labels);
  }
  if (!flags.resume.empty()) {
    journal_.emplace(flags.resume, identity());
  }
  if (!flags.yolo.empty()) {
    yolo_.emplace(flags.yolo, recipe.labels);
  }
}

std::vector<bool> Records::take_over(const InputList& inputs) {
  std::vector<bool> were_ok;
  for (const InputSpec& input : inputs.all) {
    const bool may_be_done = journal_ && (!yolo_ || yolo_->has(input.file_stem()));
    if (const std::optional result =
            may_be_done ? journal_->find(input.shown(), stamp_of(input)) : std::nullopt) {
      done_.insert(&input);
      were_ok.push_back(result->verdict && result->verdict->ok);
      if (coco_) {
        coco_->add(name_in_folder(input), *result);
      }
    }
  }
  return were_ok;
}

std::string Records::stamp_of(const InputSpec& input) const {
  return journal_ ? Journal::stamp_of(input.shown()) : "";
}

void Records::save_labels(const InputSpec& input, const Result& result) {
  if (coco_) {
    coco_->add(name_in_folder(input), result);
  }
  if (yolo_) {
    yolo_->save(input.file_stem(), result);
  }
}

void Records::add(const InputSpec& input, const std::string& stamp, Answer& answer) {
  const auto attempt = [&](const std::function<void()>& write) {
    const std::optional error = error_of(write);
    answer.file_error = answer.file_error ? answer.file_error : error;
  };
  if (const auto* result = std::get_if<Result>(&answer.outcome);
      result != nullptr && (yolo_ || coco_)) {
    attempt([&] {
      if (answer.origin.frame) {
        fail(ErrorCode::bad_image, "{} holds several images, and labels are for one",
             input.shown());
      }
      save_labels(input, *result);
    });
  }
  if (journal_) {
    attempt([&] { journal_->add(answer, stamp); });
  }
  has_failures_ |= answer.file_error || !std::holds_alternative<Result>(answer.outcome);
}

void Records::finish(bool is_cut_short) const {
  if (!coco_) {
    return;
  }
  if (is_cut_short || (journal_ && has_failures_)) {
    warn("the COCO file is not written, since some images are not done");
  } else {
    coco_->save();
  }
}

std::string identity_of(const Recipe& recipe, const Description& loaded,
                        const std::vector<std::string>& others) {
  std::vector<std::string> words = others;
  words.insert(words.end(), loaded.labels.begin(), loaded.labels.end());
  for (const Entries& entries : all_choices(recipe.keys())) {
    for (const Entry& entry : entries) {
      if (entry.key != "run.threads" && entry.key != "run.streams" &&
          !entry.key.starts_with("engine.") && !entry.key.ends_with("model.path")) {
        words.push_back(fmt::format("{}={}", entry.key, entry.text));
      }
    }
    std::ranges::move(file_digests(entries), std::back_inserter(words));
  }
  return content_digest({}, fmt::to_string(fmt::join(words, "\n")));
}

}  // namespace foveal::cli
