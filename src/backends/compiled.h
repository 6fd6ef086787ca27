#pragma once

// What the backends for compiled models share: such a model has one device and fixed shapes.

#include <initializer_list>
#include <type_traits>

#include "backends/backend.h"
#include "foveal/error.h"

/// A member that points to the function of its name in a SharedLibrary.
#define FOVEAL_IMPORT(library, name, ...) \
  std::add_pointer_t<__VA_ARGS__> name = (library).function<__VA_ARGS__>(#name)

namespace foveal {

/// Refuses any device but `device`, any option but `known`, providers and custom operators.
void refuse_unsupported(const RunOptions& options, std::string_view backend,
                        std::string_view device, std::initializer_list<std::string_view> known);

/// A value of run.options, if it is set. These throw `bad_recipe` for a wrong one.
std::optional<bool> flag_option(const RunOptions& options, const std::string& key);
std::optional<double> number_option(const RunOptions& options, const std::string& key, double low,
                                    double high);

/// Returns what `load` does, and puts `model`, which says what the file is, before its errors.
template <class Load>
auto loading(const std::string& model, Load load) {
  try {
    return load();
  } catch (const Error& error) {
    throw Error(error.code(), model + ": " + error.what());
  }
}

/// Dense, zeroed host memory for each of some tensors of fixed shapes.
struct HostBuffers {
  explicit HostBuffers(const std::vector<TensorInfo>& tensors);

  std::vector<Tensor> storage;
  std::vector<TensorView> views;
};

/// Session::input for buffers that cannot change their shape.
const TensorView& fixed_input(std::span<const TensorView> inputs, std::size_t index,
                              const Shape& shape);

}  // namespace foveal
