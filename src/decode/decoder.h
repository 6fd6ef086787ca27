#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "decode/options.h"
#include "foveal/preprocess.h"
#include "foveal/result.h"

namespace foveal {

/// A list of boxes that was full, and so may have lost some.
struct FullList {
  /// No lost box scored more.
  float score;
  /// What limited it, such as "decode.max_detections = 300".
  std::string limit;
};

/// Set if the result has `most` boxes.
std::optional<FullList> cut_at_most(const Result& result, int most);

/// The one that may have lost the higher score.
inline std::optional<FullList> fuller(const std::optional<FullList>& a,
                                      const std::optional<FullList>& b) {
  return !b || (a && a->score >= b->score) ? a : b;
}

/// Turns a model's outputs into a result, for one thread. How it reads them was settled at load,
/// and no frame's values change that.
class Decoder {
 public:
  Decoder() = default;
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  virtual ~Decoder() = default;

  /// `outputs` are all of the model's, for one image. Outputs that contradict the options are
  /// `bad_recipe`, and the error names the likely key.
  virtual void decode(std::span<const TensorView> outputs, const Geometry& geometry,
                      Result& result) = 0;

  /// Of the last frame.
  [[nodiscard]] virtual std::optional<FullList> full_list() const { return std::nullopt; }
};

/// What a decoder is made from. All of it must outlive the decoder.
struct DecodeContext {
  const DecodeOptions& options;
  const std::vector<TensorInfo>& outputs;
  const std::vector<std::string>& labels;

  [[nodiscard]] std::string label(int class_id) const;
  /// Whether the labels, if there are any, are for this many classes.
  [[nodiscard]] bool allows_classes(std::int64_t count) const;
  void require_classes(std::int64_t count) const;
  /// Throws `bad_recipe` if there are labels, and none for this class.
  void require_label(int class_id) const;
};

/// The class whose label says that it stands for nothing.
std::optional<int> named_background(const std::vector<std::string>& labels);

/// The options must be settled.
std::unique_ptr<Decoder> make_decoder(const DecodeContext& context);

}  // namespace foveal
