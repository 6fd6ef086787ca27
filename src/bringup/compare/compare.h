#pragma once

// Where two tensors, dumps or recipes part. A is the reference, and B the one under test.
// Names from a model or a file may hold any bytes.

#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bringup/progress.h"
#include "foveal/recipe.h"
#include "results/agreement.h"

namespace foveal::compare {

/// A limit that is unset follows from the precision of the two sides; docs/guides/accuracy.md has
/// the table.
struct Options {
  /// "f32", "f16" or "int8". Empty: the coarser of what the two sides compute in.
  std::string precision;
  /// As in TensorLimits.
  std::optional<double> min_cosine;
  std::optional<double> max_relative;
  std::optional<double> max_abs;
  std::optional<double> mean_abs;
  /// As in AnswerLimits.
  std::optional<double> min_iou;
  std::optional<double> max_score;
  std::optional<double> margin;
  std::optional<double> min_mask_iou;
  /// The share of the images whose answers must agree.
  std::optional<double> min_agreeing;

  /// Layers by name or pattern, and by operator. With neither, all that both sides have.
  std::vector<std::string> layers;
  std::vector<std::string> types;
  /// Layers are compared on this many images, those that disagree most. 0 leaves them out.
  int layer_images = 3;
  /// Layers are taken in groups of about this size.
  double memory_bytes = 256e6;
  /// For this many images, those that disagree most, the report keeps both results.
  int kept_results = 6;
  /// Lets two bare tensors pass although one is NCHW and the other NHWC, as two models may.
  bool any_layout = false;
};

struct Limits {
  /// Whose defaults these are: "f32", "f16", "int8", or "unknown" for bare tensors.
  std::string precision;
  TensorLimits tensors;
  /// Its `tensors` are the same.
  AnswerLimits answers;
  double min_agreeing = 1;
};

/// `boxes` and `scores` are the two parts of a detector's one output, and follow it.
enum class StageKind { input, layer, output, boxes, scores, tensor };
std::string_view name(StageKind kind);

/// One tensor on both sides, over all the images that it was compared on.
struct Stage {
  StageKind kind = StageKind::layer;
  /// A's name for the tensor, and the operator that makes it, if that is known.
  std::string name;
  std::string type;
  Shape shape;
  /// Its `worst_image` is an index into Report::images.
  Difference difference;
  bool pass = true;
  /// The limit that it breaks.
  std::string breach;
  /// Whether it can fail the verdict. One that cannot still shows where the two part.
  bool decides = true;

  /// Such as "layer 'conv3' (Conv)" or "the scores of 'output0'".
  [[nodiscard]] std::string title() const;
};

enum class CauseKind {
  swapped_channels,
  layout,
  scale_255,
  normalization,
  f16_overflow,
  saturation,
  coarse_scores,
  fusion,
};
/// As JSON spells it, such as "swapped-channels".
std::string_view name(CauseKind kind);

struct Cause {
  CauseKind kind = CauseKind::swapped_channels;
  /// An index into Report::stages.
  std::size_t stage = 0;
  /// What was seen, and what to do about it.
  std::string finding;
  std::string cure;
};

struct ImageReport {
  std::string path;
  Agreement agreement;
  /// Set for the Options::kept_results that disagree most, where the side gave a result.
  std::optional<Result> a;
  std::optional<Result> b;
  /// Why it could not be read. It then has no agreement, and fails the verdict.
  std::optional<Error> error;
};

struct SideReport {
  /// The model, the dump or the .npy file.
  std::string name;
  /// These are empty for a bare tensor.
  std::string backend;
  std::string device;
  std::string precision;
};

struct Report {
  bool pass = true;
  /// Why it fails, a sentence each.
  std::vector<std::string> reasons;
  /// What could not be compared, and what differs without failing it.
  std::vector<std::string> notes;
  /// Those of the notes that may mean a wrong recipe, although the model is sound.
  std::vector<std::string> doubts;

  SideReport a;
  SideReport b;
  Limits limits;
  /// Of all the outputs taken together. Unset if none could be compared.
  std::optional<Difference> overall;
  /// The input, the layers in the graph's order, and the outputs.
  std::vector<Stage> stages;
  /// The index of the stage at which the two part. Unset if it passes, or if only the answers do.
  std::optional<std::size_t> first;
  std::vector<Cause> causes;
  /// In the order given.
  std::vector<ImageReport> images;

  /// Over all the answers in all the images.
  [[nodiscard]] Loss loss() const;
  /// Indices into `images`, of those that disagree most first.
  [[nodiscard]] std::vector<std::size_t> worst_images(std::size_t most) const;
};

/// A recipe to run, or the folder of a dump.
using Subject = std::variant<Recipe, std::filesystem::path>;

/// `inputs` are images and folders of them. Two dumps need none, and a dump and a recipe take the
/// dump's by default.
Report compare(const Subject& a, const Subject& b, const std::vector<std::string>& inputs,
               const Options& options = {}, const Progress& progress = {});

Report compare(const TensorView& a, const TensorView& b, const Options& options = {});

/// Whether `path` is a dump's folder or its index, and whether it is a .npy file.
bool is_dump(const std::filesystem::path& path);
bool is_npy(const std::filesystem::path& path);

/// One line of JSON, without its line end.
std::string to_json(const Report& report);

}  // namespace foveal::compare
