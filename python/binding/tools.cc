// The bring-up tools. Each returns its command's JSON, and foveal/tools.py gives it its keywords.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "bringup/bake/bake.h"
#include "bringup/check/check.h"
#include "bringup/dump/dump.h"
#include "bringup/match/match.h"
#include "bringup/split/split.h"
#include "bringup/teach/teach.h"
#include "bringup/tune/tune.h"
#include "images.h"
#include "io/files.h"
#include "io/folders.h"
#include "io/npy.h"
#include "ops/cuda/transfer.h"

namespace foveal::python {
namespace {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;
/// The most escapes and false rejects.
using Ceilings = std::pair<std::optional<double>, std::optional<double>>;

std::vector<std::string> as_strings(const Paths& paths) { return {paths.begin(), paths.end()}; }

/// Runs `tool(progress)`, which Ctrl-C can end, and returns its JSON.
template <class Tool>
nb::str run_tool(const Tool& tool) {
  const Progress interrupts{[](std::size_t /*done*/, std::size_t /*total*/) {
    const GilHeld held;
    if (PyErr_CheckSignals() != 0) {
      throw nb::python_error();
    }
  }};
  std::string json;
  without_gil([&] { json = tool(interrupts); });
  return to_str(json);
}

/// From a .npy file or an array.
Tensor tensor_of(nb::handle tensor) {
  Path path;
  return !nb::ndarray_check(tensor) && nb::try_cast(tensor, path)
             ? read_npy(path)
             : ops::cuda::to_host(view_array(tensor, "tensor"));
}

nb::str match_tensor(nb::handle image, Format format, nb::handle tensor,
                     const std::optional<Recipe>& recipe, const Path& output) {
  if (!output.empty()) {
    require_output(output, ".toml");
    match::require_replaceable(output, {recipe});
  }
  const Tensor target = tensor_of(tensor);
  Path file;
  const bool is_file = !nb::ndarray_check(image) && nb::try_cast(image, file);
  const Pixels pixels = is_file ? Pixels() : on_host(frame_of(image, format));
  return run_tool([&](const Progress& progress) {
    const match::Report report = is_file ? match::match(file, target, {recipe}, progress)
                                         : match::match(pixels, target, {recipe}, progress);
    const bool saves = !output.empty() && report.verdict != match::Verdict::far;
    if (saves) {
      report.recipe.save(output);
    }
    return to_json(report, saves ? output : Path());
  });
}

void bind_comparing(nb::module_& module) {
  using C = compare::Options;
  nb::class_<C>(module, "Limits")
      .def(nb::init<>())
      .def_rw("precision", &C::precision)
      .def_rw("min_cosine", &C::min_cosine)
      .def_rw("max_relative", &C::max_relative)
      .def_rw("max_abs", &C::max_abs)
      .def_rw("mean_abs", &C::mean_abs)
      .def_rw("min_iou", &C::min_iou)
      .def_rw("max_score", &C::max_score)
      .def_rw("margin", &C::margin)
      .def_rw("min_mask_iou", &C::min_mask_iou)
      .def_rw("min_agreeing", &C::min_agreeing)
      .def_rw("layers", &C::layers)
      .def_rw("types", &C::types)
      .def_rw("layer_images", &C::layer_images)
      .def_rw("memory_bytes", &C::memory_bytes)
      .def_rw("any_layout", &C::any_layout);
  module.def("is_dump", compare::is_dump);
  module.def("compare_tensors", [](nb::handle a, nb::handle b, const C& limits) {
    const Tensor first = tensor_of(a);
    const Tensor second = tensor_of(b);
    return run_tool([&](const Progress&) {
      return to_json(compare::compare(first.view(), second.view(), limits));
    });
  });
  module.def("compare", [](const compare::Subject& a, const compare::Subject& b,
                           const Paths& inputs, const C& limits) {
    return run_tool([&](const Progress& progress) {
      return to_json(compare::compare(a, b, as_strings(inputs), limits, progress));
    });
  });
  module.def("dump", [](const Recipe& recipe, const Paths& inputs, const Path& folder,
                        const std::vector<std::string>& layers,
                        const std::vector<std::string>& types, std::optional<double> max_bytes) {
    dump::Options options{folder, layers, types};
    options.max_bytes = max_bytes.value_or(options.max_bytes);
    return run_tool([&](const Progress& progress) {
      return to_json(dump::dump(recipe, as_strings(inputs), options, progress));
    });
  });
  module.def("evaluate",
             [](const Recipe& recipe, const Path& data, const Path& images, const Path& classes,
                const std::map<std::string, std::string>& map, std::optional<int> offset,
                std::optional<double> score, const std::map<std::string, double>& floors,
                const std::string& split, double false_reject, const Ceilings& ceilings) {
               eval::Options options{images, classes, map, offset};
               options.false_reject = false_reject;
               std::tie(options.max_escapes, options.max_false_rejects) = ceilings;
               options.split = split;
               options.score = score.value_or(options.score);
               for (const auto& [figure, least] : floors) {
                 options.floors.push_back({figure, least});
               }
               return run_tool([&](const Progress& progress) {
                 return to_json(eval::evaluate(recipe, data, options, progress));
               });
             });
}

void bind_timing(nb::module_& module) {
  using P = profile::Options;
  using Number = std::optional<double>;
  nb::class_<P>(module, "Timing")
      .def("__init__", [](P* unset, const Paths& inputs, const std::string& raw, double rate,
                          Number budget, int frames, Number seconds, const Path& trace) {
        new (unset) P{std::vector<Address>(inputs.begin(), inputs.end()),
                      raw,
                      rate,
                      budget,
                      frames,
                      seconds,
                      trace};
      });
  module.def("profile", [](const Recipe& recipe, const P& timing) {
    return run_tool([&](const Progress& progress) {
      return to_json(profile::profile(recipe, timing, progress));
    });
  });
  module.def("tune", [](const Recipe& recipe, const Paths& inputs, const std::string& raw,
                        std::string_view goal, double seconds, const compare::Options& limits,
                        const Path& output, const std::string& python) {
    const tune::Options options{
        as_strings(inputs), raw, tune::goal_named(goal), seconds, limits, output, python};
    return run_tool(
        [&](const Progress& progress) { return to_json(tune::tune(recipe, options, progress)); });
  });
  module.def("load_reference", check::load_reference);
  module.def("check", [](const Recipe& recipe, const Path& title, const Paths& inputs,
                         const std::optional<Recipe>& reference, const compare::Options& limits,
                         const P& timing, const Path& data, Number min_accuracy, const Path& report,
                         const Ceilings& ceilings, const Path& baseline) {
    check::Options options{title.filename(), as_strings(inputs),
                           reference,        limits,
                           timing,           data,
                           min_accuracy,     report};
    std::tie(options.max_escapes, options.max_false_rejects) = ceilings;
    options.baseline = baseline;
    return run_tool(
        [&](const Progress& progress) { return to_json(check::check(recipe, options, progress)); });
  });
}

void bind_teaching(nb::module_& module) {
  module.def("teach", [](const Paths& good, const Paths& bad, const Path& output, const Path& page,
                         const std::optional<Recipe>& backbone, const std::string& python,
                         const Recipe& keys, double false_reject, int patches, bool any_size) {
    const teach::Options options{as_strings(good), as_strings(bad), output, page,
                                 backbone,         python,          keys,   false_reject,
                                 patches,          any_size};
    return run_tool(
        [&](const Progress& progress) { return to_json(teach::teach(options, progress)); });
  });
  module.def("update", [](const Recipe& recipe, const Paths& good, bool any_size) {
    return run_tool([&](const Progress& progress) {
      return to_json(teach::update(recipe, as_strings(good), any_size, progress));
    });
  });
}

}  // namespace

void bind_tools(nb::module_& module) {
  module.def("doctor", [](const Path& sysroot) {
    return run_tool([&](const Progress&) { return to_json(doctor::diagnose({sysroot})); });
  });
  module.def("inspect", [](const Recipe& recipe) {
    return run_tool([&](const Progress&) { return to_json(inspect::inspect(recipe)); });
  });
  module.def("split", [](const Recipe& recipe, const std::vector<std::string>& at,
                         const Path& output) {
    return run_tool([&](const Progress&) { return to_json(split::split(recipe, {at, output})); });
  });
  module.def("require_no_secret",
             [](const Path& argument) { require_no_secret(Address(argument)); });
  module.def("list_images", [](const Paths& inputs) {
    const std::vector<std::string> images = list_images(as_strings(inputs));
    return Paths(images.begin(), images.end());
  });
  module.def("match", match_tensor);
  module.def("bake", [](const Recipe& recipe, const Paths& inputs, const Path& output,
                        const std::string& raw, bool normalize_only) {
    const bake::Options options{output, raw, normalize_only, as_strings(inputs)};
    return run_tool(
        [&](const Progress& progress) { return to_json(bake::bake(recipe, options, progress)); });
  });
  bind_comparing(module);
  bind_timing(module);
  bind_teaching(module);
}

}  // namespace foveal::python
