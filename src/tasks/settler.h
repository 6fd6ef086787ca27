#pragma once

// The toolkit with which a task decides, at load, how a model's outputs are read.

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/error.h"
#include "tasks/decode_context.h"
#include "tasks/decoding.h"

namespace foveal {

inline constexpr std::string_view kByConvention = "the family's convention";
inline constexpr std::string_view kByLabels = "the labels";
inline constexpr std::string_view kByShape = "the output's shape";
inline constexpr std::string_view kByProbe = "probe runs";

/// What the values of an output show on made-up frames.
enum class ProbedValues {
  /// Some are well below 0.
  logits,
  /// None is, but some are well above 1.
  large,
  /// From 0 to 1, and those of one image, box or pixel add up to 1.
  distributions,
  /// Small logits would look the same.
  undecided,
};

/// What a task works on while it settles its options.
class Settler {
 public:
  /// `entries` are the recipe's, with those of its preset.
  Settler(Entries entries, std::vector<std::string> given_labels, const Evidence& known);

  /// The task's own keys, as the recipe states them.
  template <class Options>
  [[nodiscard]] Options read(const Table<Options>& table) const {
    return table.read(entries_);
  }
  /// Whether the user has given a key, by its last word, another value than auto.
  [[nodiscard]] bool is_stated(std::string_view key) const;
  /// Sets those of the shared keys in this TOML for [decode] that have no source yet.
  void imply(std::string_view toml, std::string_view source);

  [[nodiscard]] DecodeContext context() const { return {options, evidence.model.outputs, labels}; }
  [[nodiscard]] const TensorInfo& input() const {
    return evidence.model.inputs[image_index(evidence.model)];
  }
  [[nodiscard]] const TensorInfo& output(std::size_t index) const {
    return evidence.model.outputs[index];
  }
  [[nodiscard]] std::string_view by_graph() const {
    return evidence.is_origin_borrowed ? "the fallback's graph" : "the graph";
  }

  /// Sets a member that is still automatic.
  template <class Value>
  void decide(std::string_view key, Value DecodeOptions::* member, const Value& value,
              std::string_view source) {
    if (options.*member == Value()) {
      options.*member = value;
      options.sources[std::string(key)] = source;
    }
  }
  void decide(OutputLayout layout, std::string_view source) {
    decide("layout", &DecodeOptions::layout, layout, source);
  }
  void decide(Activation activation, std::string_view source) {
    decide("activation", &DecodeOptions::activation, activation, source);
  }
  void decide(MultiLabel multi_label, std::string_view source) {
    decide("multi_label", &DecodeOptions::multi_label, multi_label, source);
  }
  void decide(Coordinates coordinates, std::string_view source) {
    decide("coordinates", &DecodeOptions::coordinates, coordinates, source);
  }
  void decide(BoxOrder order, std::string_view source) {
    decide("boxes", &DecodeOptions::boxes, order, source);
  }
  void decide_background(int class_id, std::string_view source) {
    decide("background", &DecodeOptions::background, std::optional(class_id), source);
  }

  /// Notes keys that the decoder honours.
  void accept_keys(std::initializer_list<std::string_view> words) {
    keys.insert(keys.end(), words);
  }

  /// Notes a field that the decoder fills.
  void declare_field(std::string field, std::vector<TensorInfo> arrays = {}) {
    fields.push_back({std::move(field), std::move(arrays)});
  }

  /// Throws `bad_recipe` if a key's value `is_wrong`. `problem` follows the key's name.
  void refuse_if(bool is_wrong, std::string_view key, std::string_view problem) const;
  /// Throws `bad_recipe`: "the model's output 'x' is [1,2], and " `question`.
  [[noreturn]] void fail_ambiguous(std::size_t index, std::string_view question) const;

  /// Each frame runs only once.
  const Probe& probe(int number = 0);
  /// As the model declares it if that fixes all but the batch, and otherwise from a probe.
  Shape shape_of(std::size_t index);
  /// The tensor's size that those shapes go with.
  Size input_for(std::size_t index);
  /// An output's values on each frame that gave no NaN, until `use` returns true. A model may
  /// fail on such frames, which then show nothing.
  void probe_values(std::size_t index,
                    const std::function<bool(const Shape&, std::span<const float>)>& use);
  /// The values lie in groups of `classes`, each `step` after the last of its group.
  ProbedValues probe_scores(std::size_t index, std::int64_t classes, std::int64_t step = 1);

  /// Whether the graph ends in a sigmoid or a softmax, or the output is quantised to 0 to 1.
  /// Returns the source, or nothing.
  [[nodiscard]] std::string_view shows_probabilities(std::size_t index) const;
  /// Sets `multi_label` where the activation implies it.
  void reconcile_multi_label();
  void require_background_below(std::int64_t classes) const;

  const Evidence& evidence;
  DecodeOptions options;
  std::vector<std::string> labels;
  /// The last words of the keys that mean something for this model.
  std::vector<std::string_view> keys{"type", "outputs"};
  std::vector<FieldInfo> fields;
  /// The most rows of a result, where that is not `decode.max_detections`.
  std::optional<int> max_rows;
  /// The values that the task has settled for keys of its own.
  std::vector<Settled> own_keys;

 private:
  [[nodiscard]] bool declares_shape(std::size_t index) const;

  Entries entries_;
  std::deque<Probe> probes_;
  std::optional<Error> probe_failure_;
};

}  // namespace foveal
