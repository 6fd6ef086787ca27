#pragma once

// Learning what a good part looks like, from a folder of good parts.

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "bringup/progress.h"
#include "bringup/rates.h"
#include "foveal/image.h"
#include "foveal/recipe.h"

namespace foveal::teach {

struct Options {
  /// Images and folders.
  std::vector<std::string> good;
  std::vector<std::string> bad;
  /// The recipe to write. The bank and the backbone's layers go beside it.
  std::filesystem::path output;
  /// Empty: beside the recipe too.
  std::filesystem::path page;
  /// An ONNX image model, or a taught recipe whose model is to be kept. Unset: the default, which
  /// `python` fetches once.
  std::optional<Recipe> backbone;
  std::string python;
  /// They override the backbone's, and go into the new recipe.
  Recipe keys;
  double false_reject = 0.01;
  /// The bank's, for each view.
  int patches = 2048;
  /// Images of different sizes are meant, as crops are.
  bool any_size = false;
};

struct ScoredImage {
  std::string source;
  double score = 0;
  /// It is unlike the other good parts, and has no say in the threshold.
  bool is_unlike = false;
  /// Set for a bad part that escapes.
  bool is_ok = false;
  /// With its heat map, for the few that the page shows.
  Image drawing;
};

struct Report {
  std::filesystem::path recipe;
  std::filesystem::path model;
  std::filesystem::path bank;
  std::filesystem::path page;
  std::string toml;

  std::filesystem::path backbone;
  /// Their shapes, such as "[1,128,40,40]".
  std::vector<std::string> layers;
  /// The first image, what the model is shown of it at a time, and the model's input.
  Size frame;
  Size area;
  Size input;
  std::size_t bank_bytes = 0;

  /// Those in the bank, each with its score by a bank made without it. The worst first.
  std::vector<ScoredImage> good;
  /// Those that look like bad parts, and were not learnt. The worst first.
  std::vector<ScoredImage> left_out;
  /// The least unusual first.
  std::vector<ScoredImage> bad;
  /// Copies of an earlier file, and further shots of the part before. They are not learnt.
  std::size_t copies = 0;

  double threshold = 0.5;
  /// The false-reject rate that was asked for, and the one to expect.
  double asked = 0;
  double expected = 0;
  /// The same if the unlike images are good parts, whose kin are then rejected.
  double expected_with_unlike = 0;
  /// It holds whatever the unlike images are.
  Interval interval;
  std::vector<std::string> warnings;

  /// Those that were left out, and then those of `good`.
  [[nodiscard]] std::vector<ScoredImage> unlike() const;
  /// Such as "expect 1 %".
  [[nodiscard]] std::string expectation() const;
  [[nodiscard]] PartScores scores() const;
  /// For `bad`: this threshold, some others for higher rates, and one that lets nothing escape.
  [[nodiscard]] std::vector<Tradeoff> tradeoffs() const;
};

/// Nothing is written unless it succeeds.
Report teach(const Options& options, const Progress& progress = {});

struct UpdateReport {
  struct Part {
    std::string source;
    double before = 0;
    double after = 0;
  };

  std::filesystem::path bank;
  double threshold = 0.5;
  std::vector<Part> parts;
  std::size_t added_patches = 0;

  [[nodiscard]] bool passes() const;
};

/// Adds to a taught recipe's bank what it lacks to pass these images. The threshold stays.
UpdateReport update(const Recipe& recipe, const std::vector<std::string>& inputs,
                    bool any_size = false, const Progress& progress = {});

struct Undone {
  std::filesystem::path bank;
  /// As it was with the update.
  std::vector<std::uint8_t> content;
};

/// Takes back the latest update that is not yet undone.
Undone undo_update(const Recipe& recipe);
void redo_update(const Undone& undone);

/// One line of JSON, without its line end.
std::string to_json(const Report& report);
std::string to_json(const UpdateReport& report);

std::string to_html(const Report& report);

}  // namespace foveal::teach
