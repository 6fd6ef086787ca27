// Reading videos, and tracking through them.

#include "foveal/video.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include <algorithm>
#include <mutex>

#include "arguments.h"
#include "foveal/ops.h"
#include "foveal/tracker.h"

namespace foveal::python {
namespace {

using namespace nb::literals;

/// Python's threads take turns at it.
template <class Object>
struct Guarded {
  template <class... Arguments>
  explicit Guarded(const Arguments&... arguments) : object(arguments...) {}

  template <class Work>
  void use(const Work& work) {
    without_gil([&] {
      const std::scoped_lock lock(mutex);
      work(object);
    });
  }

  Object object;
  std::mutex mutex;
};

nb::object frame_as_rgb(const VideoFrame& frame) {
  const Image rgb({PixelFormat::rgb, frame.pixels.width, frame.pixels.height});
  without_gil([&] { ops::cvt_color(frame.pixels, rgb); });
  return to_numpy(rgb);
}

void bind_video_frame(nb::module_& module) {
  using F = const VideoFrame&;
  nb::class_<VideoFrame>(module, "VideoFrame",
                         "A frame as it was decoded, which any image argument takes.")
      .def_prop_ro("source", [](F frame) { return to_str(frame.origin.source); })
      .def_prop_ro(
          "number", [](F frame) { return frame.origin.frame; }, "From 0.")
      .def_prop_ro(
          "time", [](F frame) { return frame.origin.time; }, "Seconds from the start.")
      .def_prop_ro("width", [](F frame) { return frame.pixels.width; })
      .def_prop_ro("height", [](F frame) { return frame.pixels.height; })
      .def("rgb", frame_as_rgb, "A new (height, width, 3) array.")
      .def("__repr__", [](F frame) {
        return fmt::format("<VideoFrame {} of {}x{} at {:.3f} s>", frame.origin.frame.value_or(0),
                           frame.pixels.width, frame.pixels.height, frame.origin.time.value_or(0));
      });
}

nb::object update_tracker(Guarded<Tracker>& tracker, nb::handle boxes, nb::handle scores,
                          nb::handle class_ids, std::optional<double> time,
                          const std::optional<Sides>& size) {
  const std::vector all = to_boxes(boxes);
  const Array of_scores =
      scores.is_none() ? Array() : small_array(scores, "scores", DType::f32, {std::ssize(all)});
  const Array of_classes = class_ids.is_none()
                               ? Array()
                               : small_array(class_ids, "class_ids", DType::i32, {std::ssize(all)});
  const Size frame = size ? to_size(*size) : Size{};
  const Tensor ids(DType::i64, {std::ssize(all)});
  const auto values = [&]<class T>(const Array& array, T /*type*/) {
    return std::span(static_cast<const T*>(array.data), array.data != nullptr ? all.size() : 0);
  };
  tracker.use([&](Tracker& own) {
    std::ranges::copy(own.update(all, values(of_scores, 0.F), values(of_classes, 0), time, frame),
                      static_cast<std::int64_t*>(ids.view().data));
  });
  return to_numpy(ids);
}

}  // namespace

void bind_video(nb::module_& module) {
  bind_video_frame(module);
  using Reader = Guarded<VideoReader>;
  nb::class_<Reader>(
      module, "Video",
      "The frames of a video file, an rtsp:// address or a /dev/videoN, once through.")
      .def(
          "__init__",
          [](Reader* unset, const std::filesystem::path& source, bool exif, int bits,
             double max_megapixels) {
            new (unset)
                Reader(source.string(),
                       ReadOptions{.exif = exif, .bits = bits, .max_megapixels = max_megapixels});
          },
          "source"_a, nb::kw_only(), "exif"_a = true, "bits"_a = 0,
          "max_megapixels"_a = ReadOptions().max_megapixels)
      .def("__iter__", [](nb::object self) { return self; })
      .def("__next__", [](Reader& reader) {
        std::optional<VideoFrame> frame;
        reader.use([&](VideoReader& own) { frame = own.next(); });
        if (!frame) {
          throw nb::stop_iteration();
        }
        return *std::move(frame);
      });

  const TrackOptions usual;
  nb::class_<Guarded<Tracker>>(module, "Tracker",
                               "Gives each object one id through the frames of one source.")
      .def(
          "__init__",
          [](Guarded<Tracker>* unset, double frame_rate, float start_score, int min_frames,
             double max_age) {
            new (unset)
                Guarded<Tracker>(TrackOptions{frame_rate, start_score, min_frames, max_age});
          },
          "frame_rate"_a = usual.frame_rate, nb::kw_only(), "start_score"_a = usual.start_score,
          "min_frames"_a = usual.min_frames, "max_age"_a = usual.max_age)
      .def("update", update_tracker, "boxes"_a, "scores"_a = nb::none(), "class_ids"_a = nb::none(),
           nb::kw_only(), "time"_a = nb::none(), "size"_a = nb::none(),
           "An id for each of (n, 4) boxes, or 0 where there is no confirmed track.");
}

}  // namespace foveal::python
