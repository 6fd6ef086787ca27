// The operators that take or give boxes, tensors and regions.

#include <algorithm>
#include <array>

#include "arguments.h"

namespace foveal::python {
namespace {

using namespace nb::literals;
using nb::handle;

nb::object box_iou(handle a, handle b, handle out) {
  const std::vector first = to_boxes(a, "a");
  const std::vector second = to_boxes(b, "b");
  const Array result = output_array(out, DType::f32, {std::ssize(first), std::ssize(second)});
  require(result.is_dense() && !result.gpu, "out must be contiguous, and in the CPU's memory");
  without_gil([&] { ops::box_iou(first, second, elements<float>(result)); });
  return result.object;
}

nb::object nms(handle boxes, handle scores, float iou, handle classes,
               std::optional<std::size_t> most) {
  const std::vector all = to_boxes(boxes);
  const Array values = small_array(scores, "scores", DType::f32, {std::ssize(all)});
  const Array ids = classes.is_none()
                        ? Array{TensorView::dense(nullptr, DType::i32, {0})}
                        : small_array(classes, "classes", DType::i32, {std::ssize(all)});
  std::vector<int> kept;
  without_gil([&] {
    kept = ops::nms(all, elements<float>(values), iou, elements<int>(ids), most.value_or(SIZE_MAX));
  });
  const Tensor indices(DType::i64, {std::ssize(kept)});
  std::ranges::copy(kept, elements<std::int64_t>(indices).begin());
  return to_numpy(indices);
}

nb::object connected_components(handle image, int connectivity) {
  const Pixels in = on_host(pixels_of(image));
  const Tensor labels(DType::i32, {in.height, in.width});
  std::vector<ops::Component> found;
  without_gil(
      [&] { found = ops::connected_components(in, elements<std::int32_t>(labels), connectivity); });
  const Tensor stats(DType::i64, {std::ssize(found), 5});
  const Tensor centroids(DType::f64, {std::ssize(found), 2});
  for (std::size_t i = 0; const auto& [box, pixels, x, y] : found) {
    std::ranges::copy(std::array<std::int64_t, 5>{box.x, box.y, box.width, box.height, pixels},
                      &elements<std::int64_t>(stats)[5 * i]);
    std::ranges::copy(std::array{x, y}, &elements<double>(centroids)[2 * i++]);
  }
  return nb::make_tuple(to_numpy(labels), to_numpy(stats), to_numpy(centroids));
}

nb::list find_contours(handle image) {
  const Pixels in = on_host(pixels_of(image));
  std::vector<ops::Contour> contours;
  without_gil([&] { contours = ops::find_contours(in); });
  nb::list arrays;
  for (ops::Contour& contour : contours) {
    arrays.append(to_numpy(
        Tensor::copy_of(TensorView::dense(contour.data(), DType::i32, {std::ssize(contour), 2}))));
  }
  return arrays;
}

nb::object roi_align(handle features, handle boxes, const Sides& size, float spatial_scale,
                     int sampling_ratio, bool aligned, handle out, int threads, DeviceName device) {
  const Array in = view_array(features, "features");
  require(in.shape.size() == 3, "features must have the shape (channels, height, width), not {}",
          tuple_text(in.shape));
  const std::vector all = to_boxes(boxes);
  const auto [width, height] = to_size(size);
  const Array result = output_array(out, in.dtype, {std::ssize(all), in.shape[0], height, width});
  without_gil([&] {
    ops::roi_align(in, all, result, {spatial_scale, sampling_ratio, aligned},
                   Effort{threads, device}.work(in.gpu, result.gpu));
  });
  return result.object;
}

nb::object crop_and_resize(handle image, handle boxes, const Sides& size, Word interpolation,
                           Word border, const Fill& value, handle out, int threads,
                           DeviceName device) {
  const Pixels in = pixels_of(image);
  const std::vector all = to_boxes(boxes);
  const auto [width, height] = to_size(size);
  const ImageSpec spec{in.format, width, height, in.dtype};
  Shape shape = array_shape(spec);
  shape.insert(shape.begin(), std::ssize(all));
  const Array result = output_array(out, in.dtype, shape, in.gpu());
  TensorView one{
      result.data, in.dtype, array_shape(spec), {result.strides.begin() + 1, result.strides.end()}};
  one.memory = result.memory;
  std::vector<MutableImageView> views(all.size());
  for (MutableImageView& view : views) {
    view = image_over(one, spec, "out");
    one.data = static_cast<std::byte*>(one.data) + result.strides[0];
  }
  const ops::Sampling sampling{to_interpolation(interpolation), to_border(border, value)};
  without_gil([&] {
    ops::crop_and_resize(in, all, views, sampling,
                         Effort{threads, device}.work(in.gpu(), result.gpu));
  });
  return result.object;
}

nb::object grid_sample(handle input, handle grid, Word interpolation, Word padding,
                       bool align_corners, handle out, int threads, DeviceName device) {
  using enum ops::GridPadding;
  const Array in = view_array(input, "input");
  const Array points = view_array(grid, "grid");
  require(
      in.shape.size() == 4 && points.shape.size() == 4,
      "input must have the shape (n, channels, height, width) and grid (n, h, w, 2), not {} and {}",
      tuple_text(in.shape), tuple_text(points.shape));
  const ops::GridSample options{
      to_interpolation(interpolation),
      choose<ops::GridPadding>("padding", padding,
                               {{"zeros", zeros}, {"border", border}, {"reflection", reflection}}),
      align_corners};
  const Array result =
      output_array(out, in.dtype, {in.shape[0], in.shape[1], points.shape[1], points.shape[2]});
  without_gil([&] {
    ops::grid_sample(in, points, result, options, Effort{threads, device}.work(in.gpu, result.gpu));
  });
  return result.object;
}

}  // namespace

void bind_detection_ops(nb::module_& module) {
  module.def("box_iou", box_iou, "a"_a, "b"_a, nb::kw_only(), "out"_a = nb::none(),
             "The intersection over union of each box of `a` with each of `b`.");
  module.def("nms", nms, "boxes"_a, "scores"_a, "iou"_a, "classes"_a = nb::none(), nb::kw_only(),
             "most"_a = nb::none(),
             "The indices, best first, of the boxes that no better one of their class overlaps.");
  module.def("connected_components", connected_components, "image"_a, "connectivity"_a = 8,
             "Each pixel's label from 1; each component's x, y, width, height and pixels; and its "
             "centroid.");
  module.def("find_contours", find_contours, "image"_a,
             "The outer contour of each component, as rows of x and y.");
  define(module, "roi_align", "From (channels, height, width) to (boxes, channels, h, w).",
         roi_align, "features"_a, "boxes"_a, "size"_a, nb::kw_only(), "spatial_scale"_a = 1.0,
         "sampling_ratio"_a = 0, "aligned"_a = false);
  define(module, "crop_and_resize", "A batch with an image of (width, height) for each box.",
         crop_and_resize, "image"_a, "boxes"_a, "size"_a, nb::kw_only(),
         "interpolation"_a = "linear", "border"_a = "replicate", "value"_a = 0.0);
  define(module, "grid_sample", "As PyTorch's grid_sample, in two dimensions.", grid_sample,
         "input"_a, "grid"_a, nb::kw_only(), "interpolation"_a = "linear", "padding"_a = "zeros",
         "align_corners"_a = false);
}

}  // namespace foveal::python
