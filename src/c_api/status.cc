#include "c_api/status.h"

#include <array>
#include <cstdio>
#include <new>

#include "foveal/version.h"

namespace foveal::c_api {
namespace {

/// Of a fixed size, so that running out of memory can be reported too.
thread_local std::array<char, 4'096> last_message;

foveal_status noting(foveal_status status, const char* message) noexcept {
  std::snprintf(last_message.data(), last_message.size(), "%s", message);
  return status;
}

constexpr foveal_status status_for(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_argument: return FOVEAL_BAD_ARGUMENT;
    case ErrorCode::bad_recipe: return FOVEAL_BAD_RECIPE;
    case ErrorCode::bad_image: return FOVEAL_BAD_IMAGE;
    case ErrorCode::bad_model: return FOVEAL_BAD_MODEL;
    case ErrorCode::bad_file: return FOVEAL_BAD_FILE;
    case ErrorCode::runtime_missing: return FOVEAL_RUNTIME_MISSING;
    case ErrorCode::device_missing: return FOVEAL_DEVICE_MISSING;
    case ErrorCode::busy: return FOVEAL_BUSY;
    case ErrorCode::dropped: return FOVEAL_DROPPED;
    case ErrorCode::timeout: return FOVEAL_TIMEOUT;
    case ErrorCode::runtime_failed: break;
  }
  return FOVEAL_RUNTIME_FAILED;
}

}  // namespace

foveal_status status_of(const Error& error) noexcept {
  return noting(status_for(error.code()), error.what());
}

foveal_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return status_of(error);
  } catch (const std::bad_alloc&) {
    return noting(FOVEAL_BUSY, "out of memory");
  } catch (const std::exception& error) {
    return noting(FOVEAL_RUNTIME_FAILED, error.what());
  } catch (...) {
    return noting(FOVEAL_RUNTIME_FAILED, "an exception of an unknown type was thrown");
  }
}

void refuse(const std::string& message) { throw Error(ErrorCode::bad_argument, message); }

void require_size(std::size_t stated, std::size_t known, const char* name) {
  constexpr std::size_t kLargest = 1'024;
  if (stated < known || stated > kLargest) {
    refuse(std::string(name) + " has a struct_size of " + std::to_string(stated) +
           "; set it to the struct's sizeof, which is " + std::to_string(known));
  }
}

}  // namespace foveal::c_api

const char* foveal_last_error() { return foveal::c_api::last_message.data(); }

// NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a whole literal.
const char* foveal_version() { return foveal::version().data(); }
