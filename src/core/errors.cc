#include "core/errors.h"

#include <string>

#include "core/memory_budget.h"

namespace foveal {

Error with_source(std::string_view source, const Error& error) {
  return std::string_view(error.what()).starts_with(source)
             ? error
             : Error(error.code(), std::string(source) + ": " + error.what());
}

std::optional<Error> error_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::exception& error) {
    return Error(ErrorCode::runtime_failed, error.what());
  } catch (...) {
    return Error(ErrorCode::runtime_failed, "an exception of an unknown type was thrown");
  }
}

}  // namespace foveal
