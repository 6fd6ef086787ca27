#include "bringup/eval/tally.h"
#include "bringup/eval/overlaps.h"
#include "bringup/eval/pixel_counts.h"
#include "core/fail.h"

#include <algorithm>
#include <ranges>

namespace foveal::eval {
namespace {

void add_to(Counts& sum, const Counts& more) {
  sum.labelled += more.labelled;
  sum.predicted += more.predicted;
  sum.correct += more.correct;
}

}  // namespace

std::string Tally::label(int class_id) const {
  return class_id < std::ssize(labels_) ? labels_[class_id] : std::to_string(class_id);
}

void Tally::add(const Sample& sample, const Result* result) {
  const Result nothing;
  const Result& answer = result != nullptr ? *result : nothing;
  Mistake mistake{sample.path};
  ImageCounts all;
  if (basis_ == Basis::classes) {
    all = add_classes(sample, answer);
  } else if (basis_ == Basis::pixels) {
    all = pixel_counts(sample, answer);
  } else {
    all = add_objects(sample, answer, basis_);
    if (basis_ != Basis::boxes) {
      add_objects(sample, answer, Basis::boxes);
    }
  }
  for (auto [id, counts] : all) {
    add_to(counts_[id], counts);
    add_to(total_, counts);
    if (basis_ == Basis::pixels) {
      // A class's pixels count as one object.
      counts = {std::min<std::size_t>(counts.labelled, 1),
                std::min<std::size_t>(counts.predicted, 1), counts.iou() >= 0.5 ? 1U : 0};
    }
    mistake.missed.insert(mistake.missed.end(), counts.labelled - counts.correct, label(id));
    mistake.spurious.insert(mistake.spurious.end(), counts.predicted - counts.correct, label(id));
  }
  if (result != nullptr && !(mistake.missed.empty() && mistake.spurious.empty())) {
    mistakes_.push_back(std::move(mistake));
  }
}

Tally::ImageCounts Tally::add_classes(const Sample& sample, const Result& result) {
  const int truth = sample.objects.front().class_id;
  ImageCounts counts{{truth, {.labelled = 1}}};
  if (!result.classes.empty()) {
    const int answer = result.classes.front().class_id;
    counts[answer].predicted = 1;
    counts[answer].correct = answer == truth ? 1 : 0;
  }
  in_top_five_ +=
      std::ranges::count(result.classes | std::views::take(5), truth, &Classification::class_id);
  return counts;
}

Tally::ImageCounts Tally::pixel_counts(const Sample& sample, const Result& result) const {
  const Size image = result.size;
  std::vector<Object> objects;
  for (const Object& object :
       image != Size{} ? std::span(sample.objects) : std::span<const Object>()) {
    Object& own = objects.emplace_back(prepared(object, basis_, image, dataset_.in_fractions));
    own.is_crowd |= !reporting_.reports(own.class_id) && own.class_id != reporting_.background;
  }
  return count_pixels(objects, image, result.mask, reporting_.background);
}

Tally::ImageCounts Tally::add_objects(const Sample& sample, const Result& result, Basis basis) {
  struct OfOneClass {
    std::vector<Object> objects;
    std::vector<Detection> found;
  };
  std::map<int, OfOneClass> classes;
  for (const Object& object : sample.objects) {
    if (reporting_.reports(object.class_id)) {
      classes[object.class_id].objects.push_back(
          prepared(object, basis, result.size, dataset_.in_fractions));
    }
  }
  for (const Detection& detection : result.detections) {
    if (!dataset_.covered || dataset_.covered->contains(detection.class_id)) {
      classes[detection.class_id].found.push_back(detection);
    }
  }
  ImageCounts counts;
  for (const auto& [id, one] : classes) {
    counts[id] = scores_[basis]
                     .try_emplace(id, thresholds_, basis)
                     .first->second.add(one.objects, one.found);
  }
  return counts;
}

std::vector<Figure> Tally::object_figures() {
  for (auto& [id, scores] : scores_ | std::views::values | std::views::join) {
    scores.rank();
  }
  using Measure = decltype(&BoxScores::average_precision);
  const auto mean = [&](Measure measure, const Selection& selection,
                        std::optional<Basis> basis = {}) {
    double sum = 0;
    int count = 0;
    for (const auto& [id, scores] : scores_[basis.value_or(basis_)]) {
      if (const std::optional value = (scores.*measure)(selection)) {
        sum += *value;
        ++count;
      }
    }
    return count > 0 ? std::optional(sum / count) : std::nullopt;
  };
  const Measure ap = &BoxScores::average_precision;
  const Measure ar = &BoxScores::average_recall;
  std::vector<Figure> figures{
      {"map", "mAP", mean(ap, {})},
      {"map50", "mAP at IoU 0.5", mean(ap, {.overlap = 0})},
      {"map75", "mAP at IoU 0.75", mean(ap, {.overlap = 5})},
      {"map_small", "mAP of small objects", mean(ap, {kSmall})},
      {"map_medium", "mAP of medium objects", mean(ap, {kMedium})},
      {"map_large", "mAP of large objects", mean(ap, {kLarge})},
      {"ar1", "average recall with 1 box", mean(ar, {.most = 1})},
      {"ar10", "average recall with 10 boxes", mean(ar, {.most = 10})},
      {"ar100", "average recall with 100 boxes", mean(ar, {})},
      {"ar_small", "average recall of small objects", mean(ar, {kSmall})},
      {"ar_medium", "average recall of medium objects", mean(ar, {kMedium})},
      {"ar_large", "average recall of large objects", mean(ar, {kLarge})},
      {"precision", "precision", total_.precision()},
      {"recall", "recall", total_.recall()}};
  if (basis_ != Basis::boxes) {
    figures.front().title = fmt::format("mAP of {}", name(basis_));
    figures.push_back({"box_map", "mAP of boxes", mean(ap, {}, Basis::boxes)});
    figures.push_back(
        {"box_map50", "mAP of boxes at IoU 0.5", mean(ap, {.overlap = 0}, Basis::boxes)});
  }
  return figures;
}

std::vector<Figure> Tally::pixel_figures() const {
  std::optional<double> mean;
  for (const auto& [id, counts] : counts_) {
    mean = mean.value_or(0) + counts.iou().value_or(0) / static_cast<double>(counts_.size());
  }
  return {{"miou", "mean IoU", mean}, {"pixel_accuracy", "pixel accuracy", total_.recall()}};
}

std::vector<Figure> Tally::figures() {
  if (basis_ != Basis::classes) {
    return basis_ == Basis::pixels ? pixel_figures() : object_figures();
  }
  const Counts top_five{.labelled = total_.labelled, .correct = in_top_five_};
  return {{"top1", "top-1", total_.recall()}, {"top5", "top-5", top_five.recall()}};
}

void Tally::describe(Report& report) {
  report.figures = figures();
  report.total = total_;
  for (const auto& [id, counts] : counts_) {
    ClassScore score{id, label(id), counts};
    if (const auto boxes = scores_[basis_].find(id); boxes != scores_[basis_].end()) {
      score.ap = boxes->second.average_precision({});
      score.ap50 = boxes->second.average_precision({.overlap = 0});
    }
    if (counts.labelled + counts.predicted > 0) {
      report.classes.push_back(std::move(score));
    }
  }
  report.mistakes = mistakes_;
  std::ranges::stable_sort(report.mistakes, std::greater(), [](const Mistake& mistake) {
    return mistake.missed.size() + mistake.spurious.size();
  });
}

}  // namespace foveal::eval
