#pragma once

// Where tensors come from: a recipe that is run, or a dump that is read.

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>

#include "backends/backend.h"
#include "bringup/dump/layers.h"
#include "foveal/recipe.h"
#include "foveal/result.h"

namespace foveal::dump {

/// What two runs must know of each other to be compared.
struct About {
  std::string model;
  std::string backend;
  std::string device;
  /// The coarsest that the model or its device computes in: "f32", "f16" or "int8".
  std::string precision;
  /// The recipe's `input.reduce`.
  int reduce = 1;
  /// The decoder's.
  double threshold = 0;
  /// Which row of an output holds an object depends on the scores, as in SSD or DETR.
  bool ranks_outputs = false;
  /// The model takes whole frames, and resizes them in its graph.
  bool is_baked = false;
  std::vector<std::string> labels;
};

/// One image's way through a model, as a batch of one.
struct Capture {
  NamedTensor input;
  std::vector<NamedTensor> outputs;
  /// Unset if the outputs could not be decoded, as when they hold NaN. `failure` then says why.
  std::optional<Result> result;
  std::string failure;
};

class Source {
 public:
  struct LayerReader {
    /// Gives one of the exposed layers by its place among them.
    std::function<Tensor(std::size_t)> layer;
    /// What the model gives while they are exposed. A dump has none.
    std::vector<Tensor> outputs;
  };

  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// From the model as it is, with no layer exposed. An image that cannot be read is `bad_image`.
  virtual Capture capture(std::size_t image) = 0;
  /// Sets the layers' `bytes` for this input.
  virtual void measure(std::span<Layer> chosen, const Tensor& input) = 0;
  /// Takes the place of the group before. `group` must outlive its use.
  virtual void expose(std::span<const Layer> group) = 0;
  /// `input` is the image's from `capture`. The reader is valid until the next call.
  virtual LayerReader read_layers(std::size_t image, const Tensor& input) = 0;
  /// Runs the model once with its runtime's own dump on. Only for `has_runtime_dump`.
  virtual void let_runtime_dump(const Tensor& /*input*/, const std::filesystem::path& /*folder*/) {}

  /// The layer of this name, or an empty one.
  [[nodiscard]] Layer maker_of(const std::string& output) const {
    const auto found = std::ranges::find(layers, output, &Layer::name);
    return found != layers.end() ? *found : Layer();
  }

  About about;
  std::vector<std::string> images;
  /// Empty where the backend can expose none.
  std::vector<Layer> layers;
  bool has_runtime_dump = false;
};

std::unique_ptr<Source> open_runner(const Recipe& recipe, std::vector<std::string> images,
                                    const ModelLoader& load = {});

/// Takes a dump's folder or its index. It holds one tensor at a time.
std::unique_ptr<Source> open_dump(const std::filesystem::path& path);

}  // namespace foveal::dump
