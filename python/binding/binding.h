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

}  // namespace foveal::python
