#include "bringup/compare/compare.h"

#include <algorithm>
#include <map>

#include "bringup/compare/verdict.h"
#include "bringup/dump/dump.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/folders.h"

namespace foveal::compare {
namespace {

namespace fs = std::filesystem;
using dump::Capture;
using dump::Layer;
using dump::Source;

/// Indices and counts, between which a distance means nothing, or integers of an unknown scale.
bool is_plain_integer(const Tensor& tensor) {
  return name(tensor.dtype()).front() != 'f' && !tensor.view().quantization;
}

std::string coarser(const dump::About& a, const dump::About& b) {
  // Decoding a JPEG at another size changes an answer about as much as int8 does.
  if (a.precision == "int8" || b.precision == "int8" || a.reduce != b.reduce) {
    return "int8";
  }
  return a.precision == "f16" || b.precision == "f16" ? "f16" : "f32";
}

class Comparison {
 public:
  Comparison(Source& a, Source& b, const Options& options, const Progress& progress)
      : a_(a),
        b_(b),
        options_(options),
        progress_(progress),
        is_ranked_(a.about.ranks_outputs || b.about.ranks_outputs) {
    report_.limits = limits_for(options, coarser(a.about, b.about));
    if (a.about.reduce != b.about.reduce && options.precision.empty()) {
      note("the two decode JPEGs at different sizes, so the limits are those for int8");
    }
    pair_images();
    pair_layers();
  }

  Report run() {
    for (std::size_t image = 0; image < pairs_.size(); ++image) {
      compare_ends(image);
      progress_(image + 1, steps());
    }
    if (!input_) {
      throw report_.images.front().error.value_or(Error(ErrorCode::bad_image, "it is empty"));
    }
    input_->report_to(report_);
    compare_layers();
    progress_(steps(), steps());
    report_outputs();
    conclude(report_);
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::size_t steps() const { return pairs_.size() + layers_a_.size(); }

  void note(std::string text) {
    if (std::ranges::count(report_.notes, text) == 0) {
      report_.notes.push_back(std::move(text));
    }
  }

  /// By file name, since two dumps may come from two boxes.
  void pair_images() {
    std::multimap<fs::path, std::size_t> unpaired;
    for (std::size_t j = 0; j < b_.images.size(); ++j) {
      unpaired.emplace(fs::path(b_.images[j]).filename(), j);
    }
    for (std::size_t i = 0; i < a_.images.size(); ++i) {
      const auto [found, end] = unpaired.equal_range(fs::path(a_.images[i]).filename());
      if (found != end) {
        pairs_.emplace_back(i, found->second);
        unpaired.erase(found);
      }
    }
    if (pairs_.empty() && a_.images.size() == b_.images.size()) {
      note("the images have other names in A than in B, so they are paired in order");
      for (std::size_t i = 0; i < a_.images.size(); ++i) {
        pairs_.emplace_back(i, i);
      }
    }
    require(!pairs_.empty(), "the two have no image in common");
    if (const std::size_t alone = a_.images.size() + b_.images.size() - 2 * pairs_.size()) {
      note(fmt::format("left out: {} that only one side has", counted(alone, "image")));
    }
  }

  void pair_layers() {
    const bool is_chosen = !options_.layers.empty() || !options_.types.empty();
    if (options_.layer_images == 0) {
      return;
    }
    std::map<std::string_view, const Layer*> of_b;
    for (const Layer& layer : b_.layers) {
      if (!layer.is_output) {
        of_b[layer.name] = &layer;
      }
    }
    std::size_t wanted = 0;
    for (const Layer& layer : is_chosen && !a_.layers.empty()
                                  ? dump::choose_layers(a_.layers, options_.layers, options_.types)
                                  : a_.layers) {
      wanted += layer.is_output ? 0 : 1;
      if (!layer.is_output && of_b.contains(layer.name)) {
        layers_a_.push_back(layer);
        layers_b_.push_back(*of_b[layer.name]);
      }
    }
    if (wanted == 0 || of_b.empty()) {
      note(fmt::format("{} shows no layers, so only the input and the outputs are compared",
                       wanted == 0 ? 'A' : 'B'));
    } else if (layers_a_.size() < wanted) {
      note(fmt::format("left out: {} of A's {}, for which B has none of that name",
                       wanted - layers_a_.size(), counted(wanted, "layer")));
    }
  }

  void begin(const Capture& a, const Capture& b) {
    const Limits& limits = report_.limits;
    input_.emplace(Stage{.kind = StageKind::input, .name = a.input.name, .decides = false}, limits);
    output_pairs_ = pair_outputs(a.outputs, b.outputs);
    for (std::size_t i = 0; i < a.outputs.size(); ++i) {
      const auto& [output, tensor] = a.outputs[i];
      // The answers speak for a table whose rows may come in any order, and for a map of classes.
      const bool is_decoded = a.result && a.result->outputs.empty();
      outputs_.emplace_back(
          Stage{.kind = StageKind::output,
                .name = output,
                .type = a_.maker_of(output).type,
                .decides = !is_ranked_ && (!is_decoded || !is_plain_integer(tensor))},
          limits);
      if (output_pairs_[i] < 0) {
        note(fmt::format("left out: A's output '{}' {}, since B has none like it", output,
                         describe(tensor.shape())));
      }
    }
  }

  void add(Gauge& gauge, const NamedTensor& a, const Tensor& b, std::size_t image) {
    if (const std::optional pair = align(a.tensor, b)) {
      gauge.add(*pair, image);
    } else {
      note(fmt::format("left out: '{}', whose shapes differ", a.name));
    }
  }

  [[nodiscard]] Agreement judge(const Capture& a, const Capture& b) {
    if (!a.result || !b.result) {
      return {.pass = false,
              .difference = fmt::format("{} gives no answer: {}", a.result ? 'B' : 'A',
                                        a.result ? b.failure : a.failure),
              .disagreement = 2};
    }
    const AnswerLimits& limits = report_.limits.answers;
    if (a.result->outputs.empty() != b.result->outputs.empty()) {
      note("only one side decodes its outputs, so those stand for the answers");
      return agreement({.outputs = a.outputs}, {.outputs = b.outputs}, 0, limits);
    }
    return agreement(*a.result, *b.result, std::max(a_.about.threshold, b_.about.threshold), limits);
  }

  void compare_ends(std::size_t image) {
    ImageReport& entry = report_.images.emplace_back(a_.images[pairs_[image].first]);
    Capture a;
    Capture b;
    try {
      a = a_.capture(pairs_[image].first);
      b = b_.capture(pairs_[image].second);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_image) {
        throw;
      }
      entry.error = error;
      return;
    }
    if (!input_) {
      begin(a, b);
    }
    if (input_) {
      add(*input_, a.input, b.input.tensor, image);
    }
    for (std::size_t i = 0; i < std::min(outputs_.size(), a.outputs.size()); ++i) {
      if (const int j = output_pairs_[i]; j >= 0 && j < std::ssize(b.outputs)) {
        add(outputs_[i], a.outputs[i], b.outputs[j].tensor, image);
      }
    }
    entry.agreement = judge(a, b);
    entry.a = std::move(a.result);
    entry.b = std::move(b.result);
    keep_worst_results(image);
  }

  void keep_worst_results(std::size_t image) {
    const auto disagreement = [&](std::size_t i) { return report_.images[i].agreement.disagreement; };
    kept_.insert(std::ranges::upper_bound(kept_, disagreement(image), std::greater(), disagreement),
                 image);
    if (std::ssize(kept_) > options_.kept_results) {
      report_.images[kept_.back()].a = report_.images[kept_.back()].b = std::nullopt;
      kept_.pop_back();
    }
  }

  struct Inputs {
    std::size_t image;
    Tensor a;
    Tensor b;
  };

  void compare_layers() {
    if (layers_a_.empty()) {
      return;
    }
    std::vector<Inputs> inputs;
    for (const std::size_t image : report_.worst_images(options_.layer_images)) {
      inputs.push_back({image, a_.capture(pairs_[image].first).input.tensor,
                        b_.capture(pairs_[image].second).input.tensor});
    }
    const Inputs& largest =
        *std::ranges::max_element(inputs, {}, [](const Inputs& one) { return one.a.bytes().size(); });
    a_.measure(layers_a_, largest.a);
    b_.measure(layers_b_, largest.b);
    for (std::size_t first = 0, count = 0; first < layers_a_.size(); first += count) {
      count = std::min(dump::group_size(std::span(layers_a_).subspan(first), options_.memory_bytes / 2),
                       dump::group_size(std::span(layers_b_).subspan(first), options_.memory_bytes / 2));
      compare_group(inputs, first, count);
      progress_(pairs_.size() + first + count, steps());
    }
    if (unlike_layers_ > 0) {
      note(fmt::format("left out: {} of integers or of other shapes in B",
                       counted(unlike_layers_, "layer")));
    }
  }

  void compare_group(std::span<const Inputs> inputs, std::size_t first, std::size_t count) {
    const std::span group = std::span(layers_a_).subspan(first, count);
    a_.expose(group);
    b_.expose(std::span(layers_b_).subspan(first, count));
    // In a sound f16 or int8 model, some layers stray far and the next ones recover.
    const bool decides = report_.limits.precision == "f32" && !is_ranked_;
    std::vector<Gauge> gauges;
    for (const Layer& layer : group) {
      gauges.emplace_back(Stage{.name = layer.name, .type = layer.type, .decides = decides},
                          report_.limits);
    }
    for (const Inputs& one : inputs) {
      const Source::LayerReader read_a = a_.read_layers(pairs_[one.image].first, one.a);
      const Source::LayerReader read_b = b_.read_layers(pairs_[one.image].second, one.b);
      for (std::size_t i = 0; i < count; ++i) {
        const Tensor a = read_a(i);
        const Tensor b = read_b(i);
        if (const auto pair = is_plain_integer(a) || is_plain_integer(b) ? std::nullopt : align(a, b)) {
          gauges[i].add(*pair, one.image);
        }
      }
    }
    const std::size_t before = report_.stages.size();
    for (const Gauge& gauge : gauges) {
      gauge.report_to(report_);
    }
    unlike_layers_ += count - (report_.stages.size() - before);
  }

  void report_outputs() {
    const std::size_t before = report_.stages.size();
    Tally all;
    for (const Gauge& output : outputs_) {
      output.report_to(report_);
      all.add(output.tally());
    }
    if (report_.stages.size() > before) {
      report_.overall = all.difference();
    } else if (std::ranges::none_of(report_.images, [](const ImageReport& image) {
                 return image.agreement.tells_something();
               })) {
      report_.reasons.emplace_back("nothing shows that they agree: their outputs are unlike, and "
                                   "neither finds anything in these images");
    }
    if (is_ranked_) {
      note("the outputs' rows come in the order of their scores, so the answers decide");
    }
  }

  Source& a_;
  Source& b_;
  const Options& options_;
  const Progress& progress_;
  bool is_ranked_;
  /// For each of the report's images, its index in A and in B.
  std::vector<std::pair<std::size_t, std::size_t>> pairs_;
  /// Counterparts have one index.
  std::vector<Layer> layers_a_;
  std::vector<Layer> layers_b_;
  std::size_t unlike_layers_ = 0;
  std::optional<Gauge> input_;
  std::vector<Gauge> outputs_;
  std::vector<int> output_pairs_;
  /// The images that still have their results, worst first.
  std::vector<std::size_t> kept_;
  Report report_;
};

SideReport side_of(const Subject& subject, const dump::About& about) {
  const auto* folder = std::get_if<fs::path>(&subject);
  return {folder != nullptr ? folder->string() : about.model, about.backend, about.device,
          about.precision};
}

}  // namespace

Report compare(const Subject& a, const Subject& b, const std::vector<std::string>& inputs,
               const Options& options, const Progress& progress) {
  require(options.layer_images >= 0 && options.kept_results >= 0 && options.memory_bytes > 0,
          "a count of images cannot be negative, and the memory must be above 0");
  const auto stored = [](const Subject& subject) {
    const auto* folder = std::get_if<fs::path>(&subject);
    return folder != nullptr ? dump::open_dump(*folder) : nullptr;
  };
  std::unique_ptr<Source> first = stored(a);
  std::unique_ptr<Source> second = stored(b);
  require(!first || !second || inputs.empty(), "two dumps have their images; name no others");
  require(first || second || !inputs.empty(), "two recipes need images to be compared on");
  const std::vector<std::string> images =
      inputs.empty() ? (first ? first : second)->images : list_images(inputs);
  first = first ? std::move(first) : dump::open_runner(std::get<Recipe>(a), images);
  second = second ? std::move(second) : dump::open_runner(std::get<Recipe>(b), images);
  Report report = Comparison(*first, *second, options, progress).run();
  report.a = side_of(a, first->about);
  report.b = side_of(b, second->about);
  return report;
}

Report compare(const TensorView& a, const TensorView& b, const Options& options) {
  Report report{.a = {"A"}, .b = {"B"}, .limits = limits_for(options, "unknown")};
  const std::string shapes = fmt::format("A is {} and B is {}", describe(a.shape), describe(b.shape));
  const std::optional pair = align(a, b);
  if (!pair || pair->a.empty()) {
    report.reasons.push_back(pair ? "both are empty" : "the shapes differ: " + shapes);
    conclude(report);
    return report;
  }
  Gauge gauge({.kind = StageKind::tensor}, report.limits);
  gauge.add(*pair, 0);
  gauge.report_to(report);
  Stage& whole = report.stages.front();
  report.overall = whole.difference;
  if (a.shape != b.shape) {
    report.notes.push_back(fmt::format("{}, so they are compared {}", shapes,
                                       pair->is_transposed ? "after a transpose" : "in order"));
  }
  if (pair->is_transposed && whole.pass && !options.any_layout) {
    whole.pass = false;
    whole.breach = "the axes are in another order";
    report.causes.push_back({CauseKind::layout, 0,
                             "they hold the same values, but one is NCHW and the other NHWC",
                             "transpose one, or pass --any-layout if that is as it should be"});
  }
  conclude(report);
  return report;
}

bool is_dump(const fs::path& path) {
  return fs::is_directory(path) || path.filename() == dump::kIndexName;
}

bool is_npy(const fs::path& path) {
  std::array<std::uint8_t, 6> head{};
  if (fs::is_regular_file(path)) {
    InputFile(path, ErrorCode::bad_file).read(head);
  }
  return text_of(head) == "\x93NUMPY" || lowercase(path.extension().string()).starts_with(".np");
}

}  // namespace foveal::compare
