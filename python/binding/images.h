#pragma once

// Between Python's images and Foveal's.

#include <optional>
#include <string_view>
#include <vector>

#include "arrays.h"
#include "foveal/description.h"
#include "foveal/io.h"
#include "foveal/preprocess.h"
#include "foveal/request.h"

namespace foveal::python {

/// A format as `--raw` takes it, where the size may be left out.
using Format = std::optional<std::string_view>;

/// An image that stays valid while this lives.
struct Pixels : Image {
  /// None for a decoded file.
  std::vector<Array> arrays;
  /// Set for a decoded file, of whose image this may be only a part.
  std::optional<Frame> file;

  /// Whether it is grey in the shape (height, width, 1), which an operator's result keeps.
  [[nodiscard]] bool has_lone_channel() const;
  /// Set for CUDA memory.
  [[nodiscard]] std::optional<int> gpu() const;
  /// It shares the pixels, which stay valid only while this lives.
  [[nodiscard]] Frame as_frame() const;
};

/// From a path, a file's bytes, a Pillow image, an array, or a tuple of planes. A colour array must
/// name its format.
Pixels frame_of(nb::handle image, Format format);
/// The same, read and checked as the options say.
Pixels frame_of(nb::handle image, Format format, const ReadPlan& reading);

/// For a Pipeline, which itself checks the samples against their depth.
Pixels unchecked_frame_of(nb::handle image, Format format, const ReadPlan& reading);

/// As they are, or a download of those in CUDA memory.
Pixels on_host(Pixels pixels);

/// Refuses a frame in CUDA memory unless the recipe preprocesses it with CUDA.
void require_reachable(const ImageView& frame, const PreprocessOptions& options);

/// As frame_of, for an engine. The request holds no Python object: a file is read by a worker, and
/// bytes and pixels are copied, on the GPU if they are there.
Request request_for(nb::handle image, Format format, const Description& recipe);

/// From a tuple of the source, the frame's number and its time.
Origin origin_from(nb::handle given);

/// As frame_of, where the channels' order does not matter.
Pixels pixels_of(nb::handle image, const char* name = "image");

ImageSpec parse_spec(std::string_view format);

/// The shape of the one array that holds such an image, as in OpenCV.
Shape array_shape(const ImageSpec& spec);
/// Lays `spec` over an array of that shape, whose rows may be padded.
MutableImageView image_over(const TensorView& array, const ImageSpec& spec, const char* name);

/// For an image of one plane.
nb::object to_numpy(const Image& image);

}  // namespace foveal::python
