// What the Python classes Recipe, Preprocessor and Pipeline are built on.

#include "foveal/pipeline.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "api/keys.h"
#include "arguments.h"
#include "bringup/settled_recipe.h"
#include "io/address.h"
#include "io/files.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "pipeline/preprocessing/reading.h"
#include "pipeline/settings.h"
#include "recipe/keys.h"
#include "results.h"
#include "tasks/decoding.h"

namespace foveal::python {
namespace {

using namespace nb::literals;
using nb::handle;

void bind_recipe(nb::module_& module) {
  nb::class_<Recipe>(module, "Recipe")
      .def(nb::init<>())
      .def_static("load", Recipe::load, "path"_a)
      .def_static("parse", Recipe::parse, "toml"_a)
      .def(
          "with_key",
          [](Recipe recipe, Word key, Word value) {
            return Recipe(recipe.set(key, value, "Python"));
          },
          "key"_a, "toml"_a)
      .def("without_fallbacks",
           [](const Recipe& recipe) { return Recipe(Recipe::Keys{recipe.keys().main}); })
      .def("settled",
           [](const Recipe& recipe) {
             Recipe settled;
             without_gil([&] { settled = with_settled_keys(recipe); });
             return settled;
           })
      .def("to_toml", [](const Recipe& recipe) { return to_str(recipe.to_toml()); })
      .def("to_masked_toml",
           [](const Recipe& recipe) { return to_str(masking_each_line(recipe.to_toml())); })
      .def("save", &Recipe::save, "path"_a);
  module.def("key_names", [] {
    std::vector<Word> names(all_keys().size());
    std::ranges::transform(all_keys(), names.begin(), &KeyInfo::name);
    return names;
  });
}

template <Box (Geometry::*kMap)(const Box&) const>
nb::object map_boxes(const Geometry& geometry, handle boxes) {
  const std::vector all = to_boxes(boxes);
  const Tensor mapped(DType::f32, {std::ssize(all), 4});
  std::ranges::transform(all, static_cast<Box*>(mapped.view().data),
                         [&](const Box& box) { return (geometry.*kMap)(box); });
  return to_numpy(mapped);
}

using GeometryState = std::tuple<std::array<int, 6>, std::array<int, 4>, std::array<int, 4>, double,
                                 double, Homography>;

void bind_geometry_class(nb::module_& module) {
  using G = const Geometry&;
  nb::class_<Geometry>(module, "Geometry", "How a frame was placed in a tensor.")
      .def_prop_ro("frame", [](G g) { return std::pair(g.frame.width, g.frame.height); })
      .def_prop_ro("tensor", [](G g) { return std::pair(g.tensor.width, g.tensor.height); })
      .def_prop_ro("resized", [](G g) { return std::pair(g.placed.width, g.placed.height); })
      .def_prop_ro("offset", [](G g) { return std::pair(g.placed.x, g.placed.y); })
      .def("to_frame", map_boxes<&Geometry::to_frame>, "boxes"_a,
           "Maps (n, 4) boxes from the tensor's pixels to the frame's, without clipping them.")
      .def("to_tensor", map_boxes<&Geometry::to_tensor>, "boxes"_a)
      .def("__getstate__",
           [](G g) {
             return GeometryState{{g.frame.width, g.frame.height, g.tensor.width, g.tensor.height,
                                   g.picture.width, g.picture.height},
                                  {g.placed.x, g.placed.y, g.placed.width, g.placed.height},
                                  {g.region.x, g.region.y, g.region.width, g.region.height},
                                  g.scale_x,
                                  g.scale_y,
                                  g.frame_to_picture};
           })
      .def("__setstate__",
           [](Geometry& unset, const GeometryState& state) {
             const auto& [sizes, placed, region, scale_x, scale_y, matrix] = state;
             new (&unset) Geometry{{sizes[0], sizes[1]},
                                   {sizes[2], sizes[3]},
                                   std::bit_cast<Rect>(placed),
                                   scale_x,
                                   scale_y,
                                   std::bit_cast<Rect>(region),
                                   {sizes[4], sizes[5]},
                                   matrix};
           })
      .def("__repr__", [](G g) {
        return fmt::format(
            "Geometry(frame=({}, {}), tensor=({}, {}), resized=({}, {}), offset=({}, {}))",
            g.frame.width, g.frame.height, g.tensor.width, g.tensor.height, g.placed.width,
            g.placed.height, g.placed.x, g.placed.y);
      });
}

/// Lends each concurrent caller a worker of its own, and keeps it for the next.
template <class Worker>
class Pool {
 public:
  /// `arguments` make another worker if all are busy.
  template <class... Arguments>
  auto borrow(const Arguments&... arguments) {
    std::unique_ptr<Worker> worker;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      worker = std::move(idle_.back());
      idle_.pop_back();
    }
    const auto give_back = [this](Worker* used) {
      const std::scoped_lock lock(mutex_);
      idle_.emplace_back(used);
    };
    return std::unique_ptr<Worker, decltype(give_back)>(
        worker ? worker.release() : new Worker(arguments...), give_back);
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

/// A Preprocessor that any number of threads may call.
class SharedPreprocessor {
 public:
  SharedPreprocessor(const Recipe& recipe, int threads)
      : reading_(recipe.read_options()),
        reduce_(read_settings(recipe.keys().main).input.reduce),
        threads_(threads) {
    without_gil([&] {
      options_ = recipe.preprocess_options();
      workers_.borrow(options_, threads_);
    });
  }

  [[nodiscard]] Geometry geometry(const Sides& size) const {
    return ops::fit_frame(options_, to_size(size), options_.region);
  }

  nb::object run(handle image, Format format, handle out) {
    const Pixels frame = frame_of(image, format, {reading_, reduction_for(options_, reduce_)});
    require_reachable(frame, options_);
    const Array result =
        output_array(out, options_.dtype, shape(1, frame.size(), options_.region), frame.gpu());
    without_gil([&] { workers_.borrow(options_, threads_)->run(frame, result); });
    return result.object;
  }

  nb::tuple regions(handle image, handle boxes, Format format, handle out) {
    const Pixels frame = frame_of(image, format, {reading_});
    require_reachable(frame, options_);
    const std::vector all = to_boxes(boxes);
    const Rect first = all.empty() ? Rect{} : ops::region_around(all.front(), frame.size());
    const Array result =
        output_array(out, options_.dtype, shape(std::ssize(all), frame.size(), first), frame.gpu());
    std::vector<Geometry> geometries;
    without_gil([&] { geometries = workers_.borrow(options_, threads_)->run(frame, all, result); });
    return nb::make_tuple(result.object, geometries);
  }

 private:
  [[nodiscard]] Shape shape(std::int64_t batch, Size frame, Rect region) const {
    const std::array axes =
        ops::shape_for(options_, ops::fit_frame(options_, frame, region).tensor);
    return {batch, axes[1], axes[2], axes[3]};
  }

  ReadOptions reading_;
  int reduce_;
  PreprocessOptions options_;
  int threads_;
  Pool<Preprocessor> workers_;
};

class NativePipeline {
 public:
  explicit NativePipeline(const Recipe& recipe) {
    without_gil([&] { pipeline_ = std::make_unique<Pipeline>(recipe); });
  }
  NativePipeline(const NativePipeline&) = delete;
  NativePipeline& operator=(const NativePipeline&) = delete;

  ~NativePipeline() {
    if (is_inherited()) {
      std::ignore = pipeline_.release();
    }
  }

  /// A forked child has none of the runtime's threads, and would wait for them for ever.
  [[nodiscard]] bool is_inherited() const { return getpid() != process_; }

  nb::list run(const nb::list& images, Format format, const nb::list& given_origins) {
    const Description& recipe = pipeline_->description();
    std::vector<Pixels> pixels;
    std::vector<Frame> frames;
    for (const handle image : images) {
      require_reachable(pixels.emplace_back(unchecked_frame_of(image, format, recipe.reading)),
                        recipe.preprocess);
      frames.push_back(pixels.back().as_frame());
    }
    std::vector<Origin> origins;
    for (const handle origin : given_origins) {
      origins.push_back(origin_from(origin));
    }
    std::vector<Result> results;
    without_gil([&] { results = pipeline_->run_batch(frames, origins); });
    return to_list(results);
  }

  nb::list finish(const std::optional<std::string>& source) {
    std::vector<SourceEnd> endings;
    without_gil([&] { endings = pipeline_->finish(source); });
    return to_python(endings);
  }

  [[nodiscard]] bool has_tracks() const { return pipeline_->description().has_tracks; }

  nb::list regions(handle image, handle boxes, Format format) {
    const Description& recipe = pipeline_->description();
    const Pixels frame = unchecked_frame_of(image, format, {recipe.reading.options});
    require_reachable(frame, recipe.preprocess);
    const std::vector all = to_boxes(boxes);
    std::vector<Result> results;
    without_gil([&] { results = pipeline_->run(frame, all); });
    for (Result& result : results) {
      result.ms.read = frame.as_frame().read_ms;
    }
    return to_list(results);
  }

  [[nodiscard]] nb::list labels() const { return to_strs(pipeline_->labels()); }

 private:
  static nb::list to_list(const std::vector<Result>& results) {
    nb::list list;
    for (const Result& result : results) {
      list.append(to_python(result));
    }
    return list;
  }

  pid_t process_ = getpid();
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_recipe(module);
  bind_geometry_class(module);
  nb::class_<SharedPreprocessor>(module, "Preprocessor")
      .def(nb::init<const Recipe&, int>(), "recipe"_a, "threads"_a)
      .def("__call__", &SharedPreprocessor::run, "image"_a.none(), "format"_a = nb::none(),
           nb::kw_only(), "out"_a = nb::none(),
           "The model's input for an image, as a batch of one.")
      .def("regions", &SharedPreprocessor::regions, "image"_a, "boxes"_a, "format"_a = nb::none(),
           nb::kw_only(), "out"_a = nb::none(),
           "A batch with an input for each of (n, 4) boxes, and the Geometry of each.")
      .def("geometry", &SharedPreprocessor::geometry, "size"_a,
           "Where an image of (width, height) is placed.");
  nb::class_<NativePipeline>(module, "Pipeline")
      .def(nb::init<const Recipe&>(), "recipe"_a)
      .def("run", &NativePipeline::run, "images"_a, "format"_a.none(), "origins"_a)
      .def("finish", &NativePipeline::finish, "source"_a.none())
      .def("has_tracks", &NativePipeline::has_tracks)
      .def("regions", &NativePipeline::regions, "image"_a.none(), "boxes"_a, "format"_a.none())
      .def("is_inherited", &NativePipeline::is_inherited)
      .def("labels", &NativePipeline::labels);
}

}  // namespace foveal::python
