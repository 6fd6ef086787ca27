#pragma once

// Deciding, once, how a model's outputs are read. With presets.h and metadata.h, this is all that
// the layers above may include of tasks/, and none of them tells which task a model has.

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/backend.h"
#include "graph/endings.h"
#include "graph/model_format.h"
#include "recipe/keys.h"
#include "results/field.h"

namespace foveal {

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
};

/// The model's outputs for a made-up frame.
struct Probe {
  Size input;
  std::vector<Tensor> outputs;
};

/// What is known of a model beside its recipe, to tell what its outputs mean. The functions are
/// called only where something is open.
struct Evidence {
  const ModelInfo& model;
  /// Of the model's file, if Foveal knows it.
  std::optional<ModelFormat> format;
  /// The tensor's size, or nothing if it follows the frame's.
  Size input;
  /// Whether the model is fed BGR only because a preset says so.
  bool assumes_bgr = false;
  /// Whether frames get a verdict, so that a wrong guess could pass a fault.
  bool is_judged = false;
  /// Whether that limits scores and accepts no best class, as suits a multi-label model.
  bool limits_scores = false;
  /// Whether to take a model whose quantisation is known to lose objects, as a diagnosis must.
  bool allows_coarse_scores = false;
  /// Whether the outputs stay in a GPU's memory.
  bool keeps_outputs = false;
  /// What further inputs tell it of the frame, so that it gives boxes in the frame's pixels.
  struct Told {
    bool frame_size = false;
    bool scale = false;
  } told;
  /// Of an output, by its index.
  std::function<OutputOrigin(std::size_t)> origin;
  /// Whether that is from another file, which the model is taken to be compiled from.
  bool is_origin_borrowed = false;
  /// Runs the model on one of its made-up frames, by number.
  std::function<Probe(int)> run_probe;
  /// How much the model is shown at a time of a frame of that size: the recipe's region, or a tile.
  std::function<Size(Size frame)> area_in;
  /// Its outputs for a frame of that size, in which the picture fills that area.
  std::function<std::vector<Tensor>(const ImageView& picture, Size frame)> run_picture;
  /// Those that one decoder may use.
  int threads = 1;
};

/// One thing that loading has settled.
struct Settled {
  /// The last word of a key, or the name of a fact.
  std::string subject;
  std::string value;
  std::string source;
};

/// How a model's outputs are read, and all that the layers above may know of that.
struct Decoding {
  /// Those that were given, and any that they imply.
  std::vector<std::string> labels;
  /// Those that the decoder fills.
  std::vector<FieldInfo> fields;
  Reporting reporting;
  /// The names in `decode.outputs`.
  std::vector<std::string> named_outputs;
  std::vector<Settled> settled;

  /// Which row of an output holds an object depends on the scores, as in SSD or DETR.
  bool has_ranked_rows = false;
  /// One output holds the boxes of all the images of a batch.
  bool mixes_batch = false;
  /// One table holds both boxes and scores, which then share a quantisation.
  bool joins_boxes_and_scores = false;
  /// That table is a YOLO's head, which can be cut before its box decoding.
  bool can_split_head = false;

  /// Any thread may call it. This must outlive the decoder.
  std::function<std::unique_ptr<Decoder>()> make_decoder;
};

/// Appends the keys of [decode]: the shared ones, and each task's own.
void list_decode_keys(std::vector<KeyInfo>& keys);

/// Whether the entries say what the outputs mean, by a preset or by a type.
bool names_decoder(const Entries& entries);

/// Whether their decoder gives verdicts with no [verdict] table.
bool is_judged_by_default(const Entries& entries);

/// The file that a taught recipe's answers depend on beside its model. Empty for any other.
std::filesystem::path bank_of(const Entries& entries);

/// Fills in all that the entries leave open. `labels` are those of the recipe or the model. Throws
/// `bad_recipe` for what stays open, and for a stated key that the decoder would not honour.
Decoding settle_decoding(const Entries& entries, std::vector<std::string> labels,
                         const Evidence& evidence);

/// Adds to the main keys those that make a model with the same outputs, but no metadata and no
/// graph, be read alike. A fallback with a model of its own settles them anew. A model that
/// `is_compiled` may also have its channels moved, which their number then tells.
Recipe::Keys with_settled_keys(Recipe::Keys keys, const Decoding& decoding, bool is_compiled);

}  // namespace foveal
