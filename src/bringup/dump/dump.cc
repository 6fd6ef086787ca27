#include "bringup/dump/dump.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "bringup/dump/runtime_files.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "io/bytes.h"
#include "io/files.h"
#include "io/folders.h"
#include "io/npy.h"
#include "pipeline/loading/no_model.h"
#include "pipeline/settings.h"
#include "results/field.h"

namespace foveal::dump {
namespace {

namespace fs = std::filesystem;

/// A header, the rest of a block, and a line of the index.
constexpr double kBytesForEachFile = 4096;
/// What a dump leaves free for the rest of the system.
constexpr double kSpareBytes = 100e6;

/// The end of a name, in letters that any file system and shell take.
std::string file_name_of(std::string name) {
  constexpr std::size_t kLongest = 80;
  std::ranges::replace_if(
      name, [](unsigned char c) { return c > 127 || (std::isalnum(c) == 0 && c != '-'); }, '_');
  return name.substr(name.size() - std::min(name.size(), kLongest));
}

void summarise(const Tensor& tensor, TensorFile& entry) {
  entry.dtype = tensor.dtype();
  entry.shape = tensor.shape();
  entry.quantization = tensor.view().quantization;
  std::vector<float> scratch;
  const std::span<const float> values = as_floats(tensor, scratch);
  float low = INFINITY;
  float high = -INFINITY;
  double sum = 0;
  for (const float value : values) {
    if (std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
      sum += value;
    } else {
      ++(std::isnan(value) ? entry.nan : entry.inf);
    }
  }
  const std::int64_t finite = std::ssize(values) - entry.nan - entry.inf;
  entry.min = finite > 0 ? low : NAN;
  entry.max = finite > 0 ? high : NAN;
  entry.mean = finite > 0 ? sum / static_cast<double>(finite) : NAN;
}

std::vector<fs::path> files_of(const Report& report) {
  std::vector<fs::path> files;
  for (const ImageFiles& image : report.images) {
    for (const std::string& file : image.runtime_files) {
      files.push_back(report.folder / file);
    }
    for (const TensorFile& tensor : image.tensors) {
      files.push_back(report.folder / tensor.file);
    }
    if (!image.mask_file.empty()) {
      files.push_back(report.folder / image.mask_file);
    }
  }
  return files;
}

/// And their folders, where nothing else is in them.
void remove_files(const std::vector<fs::path>& files) {
  std::error_code kept;
  for (const fs::path& file : files) {
    fs::remove(file, kept);
    if (!fs::is_symlink(file.parent_path(), kept)) {
      fs::remove(file.parent_path(), kept);
    }
  }
}

double free_bytes(const fs::path& folder) {
  fs::path existing = fs::absolute(folder);
  while (!fs::exists(existing)) {
    existing = existing.parent_path();
  }
  return static_cast<double>(fs::space(existing).available);
}

class Dumper {
 public:
  Dumper(Source& source, const Options& options, const Progress& progress)
      : source_(source), options_(options), progress_(progress) {
    report_ = {options.folder, source.about};
    if (fs::exists(options.folder / kIndexName)) {
      earlier_ = read_index(options.folder);
    }
    if (options.layers.empty() && options.types.empty()) {
      return;
    }
    if (source.has_runtime_dump) {
      asks_runtime_ = true;
      return;
    }
    if (source.layers.empty()) {
      warn(fmt::format("the backend {} cannot expose layers; dumping the input and the outputs",
                       source.about.backend));
      return;
    }
    layers_ = choose_layers(source.layers, options.layers, options.types);
    std::erase_if(layers_, [](const Layer& layer) { return layer.is_output; });
    if (!layers_.empty()) {
      warn(
          "exposing a layer can change how the runtime fuses operators, and so its values "
          "slightly; the outputs come from the model as it is");
    }
  }

  Report dump() {
    try {
      for (std::size_t image = 0; image < source_.images.size(); ++image) {
        dump_ends(image);
        progress_(image + 1, steps());
      }
      if (largest_input_.bytes().empty()) {
        throw report_.images.front().error.value_or(Error(ErrorCode::bad_image, "it is empty"));
      }
      dump_layers();
      write_file(options_.folder / kIndexName, bytes_of(to_json(report_) + '\n'));
    } catch (...) {
      remove_files(written_);
      throw;
    }
    return std::move(report_);
  }

 private:
  [[nodiscard]] std::size_t steps() const { return source_.images.size() * (1 + layers_.size()); }

  void require_room(double bytes, std::string_view verb) const {
    constexpr std::string_view kRemedy = "choose fewer images or layers";
    if (bytes > room_) {
      fail(ErrorCode::bad_file, "the dump {} {}, and {} has room for {}; {}, or another disk", verb,
           size_text(bytes), options_.folder.string(), size_text(std::max(room_, 0.0)), kRemedy);
    }
    require(bytes <= options_.max_bytes,
            "the dump {} {}, and the cap is {}; {}, or raise --max-size", verb, size_text(bytes),
            size_text(options_.max_bytes), kRemedy);
  }

  /// Judges by the first image, before anything is written or removed.
  void begin(const Capture& first, std::size_t images_left) {
    source_.measure(layers_, first.input.tensor);
    double each = first.input.tensor.bytes().size() + kBytesForEachFile;
    for (const NamedTensor& output : first.outputs) {
      each += output.tensor.bytes().size() + kBytesForEachFile;
    }
    for (const Layer& layer : layers_) {
      each += layer.bytes + kBytesForEachFile;
    }
    if (first.result) {
      each += static_cast<double>(first.result->mask.width) * first.result->mask.height;
    }
    report_.estimated_bytes = each * images_left;
    room_ = free_bytes(options_.folder) + (earlier_ ? earlier_->bytes : 0) - kSpareBytes;
    require_room(report_.estimated_bytes, "would take about");
    if (earlier_ && asks_runtime_) {
      // Only its files tell whether the layers that were chosen exist.
      const ScratchFolder trial;
      dump_by_runtime(source_, first.input.tensor, options_, trial.path() / kRuntimeFolder);
    }
    if (earlier_) {
      fs::remove(options_.folder / kIndexName);
      remove_files(files_of(*earlier_));
    }
  }

  std::string write(std::size_t image, const std::string& stem, const TensorView& tensor) {
    const double bytes = tensor.element_count() * size_of(tensor.dtype);
    // Later images may be larger than the first.
    require_room(report_.bytes += bytes, "has grown to");
    std::string file =
        fmt::format("{:04}-{}/{}.npy", image + 1,
                    file_name_of(fs::path(source_.images[image]).stem().string()), stem);
    const fs::path path = options_.folder / file;
    if (fs::exists(fs::symlink_status(path))) {
      fail(ErrorCode::bad_file, "{} is there already, and no index lists it; choose another folder",
           path.string());
    }
    written_.push_back(path);
    write_npy(path, tensor);
    return file;
  }

  void add(std::size_t image, TensorFile entry, const std::string& stem, const Tensor& tensor) {
    entry.file = write(image, stem, tensor);
    summarise(tensor, entry);
    std::vector<TensorFile>& tensors = report_.images[image].tensors;
    tensors.insert(std::ranges::upper_bound(tensors, entry.kind, {}, &TensorFile::kind), entry);
  }

  void add_result(std::size_t image, Result result) {
    if (const Image& mask = result.mask; mask.width > 0) {
      report_.images[image].mask_file = write(image, "mask", numbers_of(mask));
    }
    result.mask = {};
    if (result.anomaly) {
      result.anomaly->map = {};
    }
    for (NamedTensor& output : result.outputs) {
      output.tensor = {};
    }
    report_.images[image].result = std::move(result);
  }

  void dump_ends(std::size_t image) {
    ImageFiles& files = report_.images.emplace_back(source_.images[image]);
    Capture capture;
    try {
      capture = source_.capture(image);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_image) {
        throw;
      }
      files.error = error;
      return;
    }
    const Tensor& input = capture.input.tensor;
    if (written_.empty()) {
      begin(capture, source_.images.size() - image);
      largest_input_ = input;
    } else if (input.bytes().size() > largest_input_.bytes().size()) {
      largest_input_ = input;
      is_measured_ = false;
    }
    add(image, {Kind::input, capture.input.name}, "input", input);
    for (std::size_t i = 0; i < capture.outputs.size(); ++i) {
      const auto& [output, tensor] = capture.outputs[i];
      const Layer maker = source_.maker_of(output);
      add(image, {Kind::output, output, maker.type, maker.node},
          fmt::format("output-{}-{}", i, file_name_of(output)), tensor);
    }
    files.failure = capture.failure;
    if (capture.result) {
      add_result(image, std::move(*capture.result));
    }
    if (asks_runtime_) {
      add_runtime_files(files, input);
    }
  }

  /// Nothing tells their size before they are written.
  void add_runtime_files(ImageFiles& image, const Tensor& input) {
    const fs::path folder = fs::path(image.tensors.front().file).replace_filename(kRuntimeFolder);
    const std::vector files = dump_by_runtime(source_, input, options_, options_.folder / folder);
    // Ahead of the others, so that their folder is gone when its parent's turn comes.
    written_.insert(written_.begin(), files.begin(), files.end());
    for (const fs::path& file : files) {
      image.runtime_files.push_back(folder / file.filename());
      require_room(report_.bytes += fs::file_size(file), "has grown to");
    }
  }

  void dump_layers() {
    if (!is_measured_) {
      source_.measure(layers_, largest_input_);
    }
    const std::size_t images = report_.images.size();
    for (std::size_t first = 0, count = 0; first < layers_.size(); first += count) {
      count = group_size(std::span(layers_).subspan(first), options_.memory_bytes);
      source_.expose(std::span(layers_).subspan(first, count));
      for (std::size_t image = 0; image < images; ++image) {
        if (!report_.images[image].error) {
          dump_group(image, first, count);
        }
        progress_(images * (1 + first) + (image + 1) * count, steps());
      }
    }
  }

  void dump_group(std::size_t image, std::size_t first, std::size_t count) {
    const Tensor input = read_npy(options_.folder / report_.images[image].tensors.front().file);
    const Source::LayerReader reader = source_.read_layers(image, input);
    for (std::size_t i = 0; i < count; ++i) {
      const Layer& layer = layers_[first + i];
      add(image, {Kind::layer, layer.name, layer.type, layer.node},
          fmt::format("layer-{:04}-{}", first + i, file_name_of(layer.name)), reader.layer(i));
    }
  }

  Source& source_;
  const Options& options_;
  const Progress& progress_;
  std::vector<Layer> layers_;
  bool asks_runtime_ = false;
  std::optional<Report> earlier_;
  double room_ = 0;
  Tensor largest_input_;
  /// The layers' sizes are those for the largest input.
  bool is_measured_ = true;
  std::vector<fs::path> written_;
  Report report_;
};

}  // namespace

Report dump(const Recipe& recipe, const std::vector<std::string>& inputs, const Options& options,
            const Progress& progress) {
  require(!options.folder.empty(), "a dump needs a folder");
  require(options.max_bytes > 0 && options.memory_bytes > 0, "a size must be above 0");
  const std::unique_ptr<Source> source = open_runner(recipe, list_images(inputs), options.load);
  return Dumper(*source, options, progress).dump();
}

std::vector<Layer> list_layers(const Recipe& recipe, const Options& options) {
  const fs::path model = read_settings(recipe.keys().main).model.path;
  if (model.empty()) {
    fail_for_no_model();
  }
  const std::vector<Layer> layers = list_layers(read_graph(model));
  require(!layers.empty(), "{} shows no layers; only ONNX and TFLite models do", model.string());
  return options.layers.empty() && options.types.empty()
             ? layers
             : choose_layers(layers, options.layers, options.types);
}

}  // namespace foveal::dump
