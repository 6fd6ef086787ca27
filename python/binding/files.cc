// Image files, label files and drawing.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/fail.h"
#include "foveal/recipe.h"
#include "images.h"
#include "io/codecs/codec.h"
#include "io/labels.h"
#include "results.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

nb::object read(nb::handle file, bool exif, int bits, bool keep_depth, double max_megapixels) {
  const Pixels pixels = frame_of(file, {}, {{exif, bits, keep_depth, max_megapixels}});
  if (!pixels.arrays.empty()) {
    raise_type_error("file must be a path or a file's bytes, not an image");
  }
  return to_numpy(pixels);
}

void write(const std::filesystem::path& path, nb::handle image, Format format) {
  const Pixels pixels = on_host(frame_of(image, format));
  without_gil([&] { write_image(path, pixels); });
}

nb::object draw_result(nb::handle result, nb::handle image, Format format, const Recipe* recipe) {
  const Pixels frame = on_host(
      frame_of(image, format, {recipe != nullptr ? recipe->read_options() : ReadOptions()}));
  const Size size{nb::cast<int>(result.attr("width")), nb::cast<int>(result.attr("height"))};
  require(frame.size() == size, "the result is for an image of {}x{}, not {}x{}", size.width,
          size.height, frame.width, frame.height);
  const Result findings = from_python(result);
  Image drawn;
  without_gil([&] { drawn = draw(frame, findings); });
  return to_numpy(drawn);
}

nb::bytes to_png(nb::handle rgb) {
  const Pixels pixels = on_host(frame_of(rgb, "rgb"));
  require(pixels.dtype == DType::u8, "the image must be uint8");
  std::vector<std::uint8_t> file;
  without_gil([&] { file = encode_png(pixels); });
  return nb::bytes(file.data(), file.size());
}

}  // namespace

void bind_files(nb::module_& module) {
  const ReadOptions usual;
  module.def("names_background", names_background, "label"_a);
  module.def(
      "read_image", read, "file"_a, nb::kw_only(), "exif"_a = usual.exif, "bits"_a = usual.bits,
      "keep_depth"_a = usual.keep_depth, "max_megapixels"_a = usual.max_megapixels,
      "A path or a file's bytes as an RGB (height, width, 3) or grey (height, width) array.");
  module.def("write_image", write, "path"_a, "image"_a, "format"_a = nb::none(),
             "Writes a PNG or a JPEG, whole or not at all.");
  module.def("read_labels", read_labels, "path"_a,
             "Class names from a file of names, of `id name` lines, or of CSV, JSON or YAML.");
  module.def("draw", draw_result, "result"_a, "image"_a, "format"_a.none(), "recipe"_a.none());
  module.def("to_json", [](nb::handle result) { return to_json(from_python(result)); }, "result"_a);
  module.def("encode_png", to_png, "rgb"_a);
}

}  // namespace foveal::python
