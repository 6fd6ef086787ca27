#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace foveal {

/// Whose fault a failure is, and so what can be done about it.
enum class ErrorCode {
  bad_argument,     ///< A call or a command line is wrong.
  bad_recipe,       ///< A recipe is wrong, incomplete, or does not fit its model.
  bad_image,        ///< An image is missing, cut off, unsupported or too large.
  bad_model,        ///< A model is missing, damaged or too new for its runtime.
  bad_file,         ///< Another file could not be read or written.
  runtime_missing,  ///< An inference runtime could not be loaded.
  device_missing,   ///< The hardware that was asked for is not there.
  runtime_failed,   ///< A runtime or a device failed while it ran.
  busy,             ///< An engine refused a request: it is full, or could not answer in time.
  dropped,          ///< A waiting frame gave way to a newer one.
  timeout,          ///< A deadline passed, or the device hung.
};

/// The code as JSON output spells it, such as "bad-image".
std::string_view name(ErrorCode code);

/// The one exception that Foveal throws. Its message names the cause and, if any, the remedy.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message, int system_error = 0)
      : std::runtime_error(message), code_(code), system_error_(system_error) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }
  /// The errno of a file that could not be read, or 0.
  [[nodiscard]] int system_error() const noexcept { return system_error_; }

 private:
  ErrorCode code_;
  int system_error_;
};

/// Sends warnings to `handler`; an empty one restores the default, which is standard error.
/// Any thread may call the handler, but only one at a time.
void set_warning_handler(std::function<void(std::string_view)> handler);

}  // namespace foveal
#pragma GCC visibility pop
