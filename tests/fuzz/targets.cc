#include "fuzz/targets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <source_location>

#include "bringup/doctor/elf.h"
#include "core/formats.h"
#include "foveal/io.h"
#include "graph/compiled_model.h"
#include "graph/endings.h"
#include "graph/onnx.h"
#include "graph/onnx_cut.h"
#include "graph/tflite.h"
#include "io/image_reader.h"
#include "io/labels.h"
#include "io/memory_file.h"
#include "io/npy.h"
#include "io/orientation.h"
#include "io/raw.h"
#include "io/unicode.h"
#include "serve/request.h"

namespace foveal::fuzz {
namespace {

/// A larger image would be mapped, and so out of AddressSanitizer's sight.
constexpr double kFewMegapixels = 0.04;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) {
    std::fprintf(stderr, "%s:%u: this does not hold\n", where.file_name(), where.line());
    std::abort();
  }
}

/// For a step that may not refuse what an earlier one has accepted.
auto surely(const auto& step) {
  try {
    return step();
  } catch (const Error& error) {
    std::fprintf(stderr, "refused after all: %s\n", error.what());
    std::abort();
  }
}

/// Removes and returns the first line.
std::string_view take_line(Bytes& input) {
  const std::string_view line = text_of(input).substr(0, text_of(input).find('\n'));
  input = input.subspan(std::min(input.size(), line.size() + 1));
  return line;
}

/// Reads every pixel.
std::string pixels_of(const ImageView& image) {
  const Image packed = surely([&] { return Image::copy_of(image); });
  return std::string(text_of({packed.row(0), buffer_size(packed)}));
}

/// JSON alone, or JSON with its line end and then binary tensors.
void request(Bytes input) {
  const std::size_t line_end = text_of(input).find('\n');
  const std::optional json_size =
      line_end == std::string_view::npos ? std::nullopt : std::optional(line_end + 1);
  const serve::InferRequest parsed = serve::parse_request(text_of(input), json_size, 16);
  expect(parsed.images.empty() != parsed.tensors.empty());
  std::size_t elements = 0;
  for (const std::string& image : parsed.images) {
    elements += image.size();
  }
  for (const auto& [name, tensor] : parsed.tensors) {
    elements += Tensor::copy_of(tensor).view().element_count();
  }
  expect(elements <= input.size());
}

void npy(Bytes input) {
  const Tensor tensor = read_npy(MemoryFile(text_of(input)).path());
  expect(tensor.bytes().size() <= input.size());
  const Tensor again = surely([&] {
    const MemoryFile copy;
    write_npy(copy.path(), tensor);
    return read_npy(copy.path());
  });
  expect(again.view().dtype == tensor.view().dtype && again.view().shape == tensor.view().shape);
  expect(std::ranges::equal(again.bytes(), tensor.bytes()));
}

/// A description, a line end, and the frames.
void raw(Bytes input) {
  const std::string_view description = take_line(input);
  const RawFormat unsized = RawFormat::parse_unsized(description);
  const RawFormat format = RawFormat::parse(description);
  expect(format.spec == unsized.spec);
  RawReader reader(MemoryFile(text_of(input)).path(), format, kFewMegapixels);
  std::size_t used = 0;
  while (const std::optional<Image> frame = reader.next()) {
    const std::size_t size = pixels_of(*frame).size();
    used += format.packing == ops::Packing::none
                ? size
                : ops::packed_size(format.packing, format.spec.bits, size / 2);
    expect(used <= input.size());
  }
}

/// A pixel that the decoder leaves unwritten may differ between two runs.
void check_image(Bytes input, double max_megapixels) {
  const ReadOptions options{.keep_depth = input.size() % 2 == 0, .max_megapixels = max_megapixels};
  const Image image = decode_image(input, options);
  expect(image.format == PixelFormat::rgb || image.format == PixelFormat::gray);
  expect(pixels_of(image) == pixels_of(surely([&] { return decode_image(input, options); })));
}

void bmp(Bytes input) {
  if (text_of(input).starts_with("BM")) {
    // Only runs may give more pixels than the file has bits.
    const bool may_have_runs = input.size() > 30 && (input[30] == 1 || input[30] == 2);
    check_image(input, may_have_runs ? kFewMegapixels : ReadOptions().max_megapixels);
  }
}

void pnm(Bytes input) {
  if (text_of(input).starts_with('P')) {
    check_image(input, ReadOptions().max_megapixels);
  }
}

/// Our code around libtiff, libjpeg, libpng and libwebp, which are not instrumented themselves.
void codecs(Bytes input) { check_image(input, kFewMegapixels); }

/// Pages, frames and joined files. They must come to an end, and one alone must be read_image's.
void several(Bytes input) {
  const MemoryFile file(text_of(input));
  const ReadOptions options{.max_megapixels = kFewMegapixels};
  ImageReader reader(file.path(), options);
  std::vector<ImageReader::Decode> images;
  while (ImageReader::Decode decode = reader.next()) {
    images.push_back(std::move(decode));
    expect(images.size() <= input.size() + 1);
  }
  expect(!images.empty() && (images.size() == 1 || reader.has_several()));
  for (const ImageReader::Decode& decode : images) {
    const std::string pixels = pixels_of(decode({}).pixels);
    expect(reader.has_several() ||
           pixels == pixels_of(surely([&] { return decode_image(input, options); })));
  }
}

/// An XMP packet, a line end, and an EXIF block.
void exif(Bytes input) {
  const std::string_view xmp = take_line(input);
  const int orientation = find_orientation(input, xmp);
  const Image stored = decode_image(bytes_of("P5 3 2 255 abcdef"));
  const int back = orientation == 6 || orientation == 8 ? 14 - orientation : orientation;
  expect(pixels_of(turn_upright(turn_upright(stored, orientation), back)) == "abcdef");
}

void labels(Bytes input) {
  const std::vector<std::string> names = parse_labels(text_of(input), "labels");
  expect(!names.empty());
  for (const std::string& name : std::span(names).first(std::min(names.size(), input.size()))) {
    expect(!name.empty() && decode_utf8(name));
  }
}

/// What the users of a Graph rely on.
void check_graph(const Graph& graph) {
  const auto are_tensors = [&](const std::vector<int>& indices) {
    return std::ranges::all_of(indices, [&](std::size_t i) { return i < graph.tensors.size(); });
  };
  expect(are_tensors(graph.inputs) && are_tensors(graph.outputs));
  for (const GraphNode& node : graph.nodes) {
    expect(are_tensors(node.inputs) && are_tensors(node.outputs));
  }
  for (const GraphTensor& tensor : graph.tensors) {
    expect(std::ranges::all_of(tensor.shape.value_or(Shape()), [](auto n) { return n >= -1; }));
    expect(!tensor.quantization || std::isfinite(tensor.quantization->scale));
  }
  if (!graph.outputs.empty()) {
    const OutputOrigin origin = trace_output(graph, graph.outputs.front());
    expect(!origin.quantization || std::isfinite(origin.quantization->scale));
  }
}

void onnx(Bytes input) {
  const MemoryFile file(text_of(input));
  const Graph graph = read_onnx_graph(file.path());
  check_graph(graph);
  const std::string name = graph.tensors.empty() ? "absent" : graph.tensors.back().name;
  const std::array added{name, shape_output(name)};
  const Graph changed = surely(
      [&] { return read_onnx_graph(MemoryFile(instrument_onnx(file.path(), added)).path()); });
  expect(changed.outputs.size() == graph.outputs.size() + added.size());
  expect(changed.tensors[changed.outputs.back()].name == added.back());
  expect(changed.nodes.size() > graph.nodes.size());
  for (int i = 0; i < std::ssize(graph.nodes); ++i) {
    expect(changed.nodes[i].type == graph.nodes[i].type);
    expect(instrumented_index(changed.nodes[i].name) == i);
  }
}

/// What `bake`, `split` and `convert` do to a model.
void onnx_edit(Bytes input) {
  const auto write_and_read = [](const OnnxDocument& document) {
    return surely([&] { return OnnxDocument::read(MemoryFile(document.encode()).path()); });
  };
  const OnnxDocument whole = OnnxDocument::read(MemoryFile(text_of(input)).path());
  expect(write_and_read(whole).encode() == whole.encode());
  expect(!whole.files().empty());
  if (whole.nodes.size() < 2) {
    return;
  }
  const OnnxCut cut = cut_onnx(whole, whole.nodes[whole.nodes.size() / 2 - 1].outputs);
  const OnnxDocument first = write_and_read(cut.first);
  const OnnxDocument second = write_and_read(cut.second);
  expect(first.outputs.size() == cut.crossing.size());
  expect(second.outputs.size() == whole.outputs.size());
  for (std::size_t i = 0; i < cut.crossing.size(); ++i) {
    expect(first.outputs[i].name == second.inputs.at(i).name);
  }
}

void tflite(Bytes input) {
  const MemoryFile file(text_of(input));
  const Graph graph = read_tflite_graph(file.path());
  check_graph(graph);
  const std::vector copy = instrument_tflite(file.path(), std::array{std::string("#0")});
  const Graph changed = surely([&] { return read_tflite_graph(MemoryFile(text_of(copy)).path()); });
  std::vector outputs = graph.outputs;
  outputs.push_back(0);
  expect(changed.outputs == outputs && changed.inputs == graph.inputs);
  expect(std::ranges::equal(changed.nodes, graph.nodes, {}, &GraphNode::type, &GraphNode::type));
}

void compiled(Bytes input) {
  const MemoryFile file(text_of(input));
  check_graph(read_compiled_model(file.path(), detect_model_format(file.path())).interface);
}

void elf(Bytes input) {
  const doctor::Elf library = doctor::read_elf(MemoryFile(text_of(input)).path());
  if (!library.fault.empty()) {
    throw Error(ErrorCode::bad_file, library.fault);
  }
  expect(!library.architecture.empty() && (library.rpath.empty() || library.runpath.empty()));
}

using Target = std::pair<std::string_view, void (*)(Bytes)>;
constexpr std::array kTargets = std::to_array<Target>({
    {"request", request},
    {"npy", npy},
    {"raw", raw},
    {"bmp", bmp},
    {"pnm", pnm},
    {"codecs", codecs},
    {"several", several},
    {"exif", exif},
    {"labels", labels},
    {"onnx", onnx},
    {"onnx_edit", onnx_edit},
    {"tflite", tflite},
    {"compiled", compiled},
    {"elf", elf},
});

}  // namespace

bool run_target(std::string_view name, Bytes input) {
  const auto* target = std::ranges::find(kTargets, name, &Target::first);
  expect(target != kTargets.end());
  try {
    target->second(input);
    return true;
  } catch (const Error& error) {
    expect(*error.what() != '\0');
    return false;
  }
}

}  // namespace foveal::fuzz
