#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "foveal/error.h"
#include "gil.h"

namespace foveal::python {

namespace nb = nanobind;

void bind_cuda_array(nb::module_& module);
void bind_files(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_detection_ops(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_engine(nb::module_& module);
void bind_video(nb::module_& module);
void bind_tools(nb::module_& module);
void bind_converting(nb::module_& module);

/// Hands the warnings that have gathered to Python's `warnings`, which may raise.
void issue_warnings();

template <class Work>
void without_gil(const Work& work) {
  {
    const GilReleased released;
    work();
  }
  issue_warnings();
}

/// The Python exception for an error.
nb::object to_exception(const Error& error);

/// Bytes that are not UTF-8 become U+FFFD.
nb::str to_str(std::string_view text);
nb::list to_strs(const std::vector<std::string>& texts);

}  // namespace foveal::python
