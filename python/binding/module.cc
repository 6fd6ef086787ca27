// The module foveal._core: errors, warnings, and what the other files bind.

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <string>

#include "binding.h"
#include "core/shared_library.h"
#include "foveal/error.h"
#include "foveal/simd.h"
#include "foveal/version.h"

namespace foveal::python {
namespace {

/// A warning may come from any thread, and none of Foveal's may wait for the GIL.
struct PendingWarnings {
  std::mutex mutex;
  std::vector<std::string> messages;
  std::atomic<bool> any = false;
};

PendingWarnings& pending() {
  static PendingWarnings instance;
  return instance;
}

void hold_warning(std::string_view message) {
  const std::scoped_lock lock(pending().mutex);
  pending().messages.emplace_back(message);
  pending().any = true;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A fallback's warning says why the first choice failed.
    issue_warnings();
    const nb::object exception = to_exception(error);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

}  // namespace

void issue_warnings() {
  if (!pending().any) [[likely]] {
    return;
  }
  std::vector<std::string> messages;
  {
    const std::scoped_lock lock(pending().mutex);
    messages.swap(pending().messages);
    pending().any = false;
  }
  for (const std::string& message : messages) {
    nb::module_::import_("foveal.errors").attr("_warn")(to_str(message));
  }
}

nb::object to_exception(const Error& error) {
  return nb::module_::import_("foveal.errors")
      .attr("_from_native")(name(error.code()), to_str(error.what()), error.system_error());
}

nb::str to_str(std::string_view text) {
  return nb::borrow<nb::str>(
      nb::bytes(text.data(), text.size()).attr("decode")("utf-8", "replace"));
}

nb::list to_strs(const std::vector<std::string>& texts) {
  nb::list all;
  for (const std::string& text : texts) {
    all.append(to_str(text));
  }
  return all;
}

}  // namespace foveal::python

NB_MODULE(_core, module) {
  using namespace foveal;
  using namespace nanobind::literals;
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(python::translate);
  set_warning_handler(python::hold_warning);

  module.attr("VERSION") = std::string(foveal::version()).c_str();
  module.def("detain_other_threads", python::detain_other_threads);
  module.def("set_package_path", set_package_path, "folders"_a);
  module.def("simd_targets", simd_targets,
             "The instruction sets that this CPU can use, best first.");
  module.def("simd_target", simd_target, "The instruction set in use.");
  module.def("set_simd_target", set_simd_target, "name"_a,
             "Chooses one of simd_targets() for the whole process.");
  python::bind_cuda_array(module);
  python::bind_files(module);
  python::bind_pipeline(module);
  python::bind_engine(module);
  python::bind_video(module);
  python::bind_tools(module);
  python::bind_converting(module);
  nanobind::module_ ops = module.def_submodule("ops");
  python::bind_ops(ops);
  python::bind_detection_ops(ops);
}
