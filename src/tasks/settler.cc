#include "tasks/settler.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "recipe/parser.h"
#include "tasks/activation.h"
#include "tasks/presets.h"

namespace foveal {
namespace {

constexpr int kProbeFrames = 3;

bool adds_up_to_one(std::span<const float> values, std::int64_t classes, std::int64_t step,
                    const TensorInfo& output) {
  // Quantising rounds each score by up to half a step, and all the small ones to zero.
  const double rounding = output.quantization ? output.quantization->scale / 2 : 0;
  const double tolerance = 0.01 + rounding * static_cast<double>(classes);
  for (std::int64_t group = 0; group < std::ssize(values) / classes; ++group) {
    const std::int64_t first = group / step * step * classes + group % step;
    double sum = 0;
    for (std::int64_t i = 0; i < classes; ++i) {
      sum += values[first + i * step];
    }
    if (std::abs(sum - 1) > tolerance) {
      return false;
    }
  }
  return true;
}

}  // namespace

Settler::Settler(Entries entries, std::vector<std::string> given_labels, const Evidence& known)
    : evidence(known),
      options(decode_table().read(entries)),
      labels(std::move(given_labels)),
      entries_(std::move(entries)) {
  if (const std::string preset = preset_named_in(entries_); !preset.empty()) {
    options.sources["type"] = "the preset " + preset;
  }
  for (const Entry* entry : entries_in(entries_, "decode")) {
    if (is_stated(last_word(entry->key))) {
      options.sources[std::string(last_word(entry->key))] = entry->origin;
    }
  }
}

bool Settler::is_stated(std::string_view key) const {
  const Entry* entry = find_entry(entries_, fmt::format("decode.{}", key));
  return entry != nullptr && !entry->is_preset && values::read_word(*entry) != "auto";
}

void Settler::imply(std::string_view toml, std::string_view source) {
  for (const Entry& entry : parse_keys(fmt::format("[decode]\n{}", toml), source)) {
    if (!entry.is_empty_table() && options.sources.emplace(last_word(entry.key), source).second) {
      decode_table().assign(entry, options);
    }
  }
}

void Settler::refuse_if(bool is_wrong, std::string_view key, std::string_view problem) const {
  if (is_wrong) {
    const auto source = options.sources.find(key);
    fail(ErrorCode::bad_recipe, "{}: decode.{} {}",
         source != options.sources.end() ? source->second : "the default", key, problem);
  }
}

void Settler::fail_ambiguous(std::size_t index, std::string_view question) const {
  const Shape& shape = probes_.empty() ? output(index).shape : probes_[0].outputs[index].shape();
  const std::string text = fmt::format("the model's output '{}' is {}, and {}", output(index).name,
                                       describe(shape), question);
  if (probe_failure_) {
    fail(probe_failure_->code(), "{}; without that made-up frame, {}", probe_failure_->what(),
         text);
  }
  throw Error(ErrorCode::bad_recipe, text);
}

const Probe& Settler::probe(int number) {
  while (std::ssize(probes_) <= number) {
    probes_.push_back(evidence.run_probe(static_cast<int>(probes_.size())));
  }
  return probes_[number];
}

bool Settler::declares_shape(std::size_t index) const {
  const Shape& shape = output(index).shape;
  return !shape.empty() && std::count(shape.begin() + 1, shape.end(), -1) == 0;
}

Shape Settler::shape_of(std::size_t index) {
  if (!declares_shape(index)) {
    return probe().outputs[index].shape();
  }
  Shape shape = output(index).shape;
  const Shape& image = input().shape;
  const bool is_batch = shape[0] < 0 || (image.size() == 4 && shape[0] == image[0]);
  shape[0] = is_batch ? 1 : shape[0];
  return shape;
}

Size Settler::input_for(std::size_t index) {
  return declares_shape(index) && evidence.input != Size{} ? evidence.input : probe().input;
}

void Settler::probe_values(std::size_t index,
                           const std::function<bool(const Shape&, std::span<const float>)>& use) {
  for (int number = 0; number < kProbeFrames && !probe_failure_; ++number) {
    try {
      probe(number);
    } catch (const Error& error) {
      probe_failure_ = error;
      return;
    }
    const Tensor& probed = probe(number).outputs[index];
    const std::vector<float> values = probed.to_floats();
    if (std::ranges::none_of(values, [](float value) { return std::isnan(value); }) &&
        use(probed.shape(), values)) {
      return;
    }
  }
}

ProbedValues Settler::probe_scores(std::size_t index, std::int64_t classes, std::int64_t step) {
  // A score that is computed, and not an activation's, may overshoot a little.
  constexpr float kLowest = -0.1F;
  constexpr float kHighest = 1.5F;
  bool has_large = false;
  int frames = 0;
  int distributions = 0;
  bool has_logits = false;
  probe_values(index, [&](const Shape& /*shape*/, std::span<const float> values) {
    ++frames;
    const bool adds_up = classes > 1 && !values.empty() && are_scores(values) &&
                         adds_up_to_one(values, classes, step, output(index));
    distributions += adds_up ? 1 : 0;
    has_large |= std::ranges::any_of(values, [](float value) { return value > kHighest; });
    return has_logits = std::ranges::any_of(values, [](float value) { return value < kLowest; });
  });
  if (has_logits || has_large) {
    return has_logits ? ProbedValues::logits : ProbedValues::large;
  }
  return frames > 0 && distributions == frames ? ProbedValues::distributions
                                               : ProbedValues::undecided;
}

std::string_view Settler::shows_probabilities(std::size_t index) const {
  const Ending ending = evidence.origin(index).ending;
  if (ending == Ending::sigmoid || ending == Ending::softmax) {
    return by_graph();
  }
  const TensorInfo& info = output(index);
  if (ending != Ending::unknown || !info.quantization || size_of(info.dtype) != 1) {
    return "";
  }
  const auto [scale, zero_point] = *info.quantization;
  const int lowest = info.dtype == DType::i8 ? -128 : 0;
  return zero_point == lowest && is_score(255 * scale) ? "the output's quantisation" : "";
}

void Settler::reconcile_multi_label() {
  if (options.activation == Activation::sigmoid || options.activation == Activation::softmax) {
    const bool is_sigmoid = options.activation == Activation::sigmoid;
    const MultiLabel implied = is_sigmoid ? MultiLabel::yes : MultiLabel::no;
    decide(implied, "the activation");
    refuse_if(options.multi_label != implied, "multi_label",
              fmt::format("must be {} with a {}", is_sigmoid, is_sigmoid ? "sigmoid" : "softmax"));
  }
}

void Settler::require_background_below(std::int64_t classes) const {
  refuse_if(classes > 0 && options.background >= classes, "background",
            fmt::format("must be below {}, the number of classes", classes));
}

}  // namespace foveal
