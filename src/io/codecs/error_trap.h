#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>
#include <string_view>

#include "io/codecs/codec.h"

namespace foveal {

/// Catches the errors of libjpeg and libpng, whose callbacks must not return and, being called
/// from C, must not throw.
class ErrorTrap {
 public:
  explicit ErrorTrap(std::string_view format) : format_(format) {}

  /// Whether `step` ran to its end. It must hold no object with a destructor while it is in the
  /// library, since an error jumps over its frame.
  template <class Step>
  [[nodiscard]] bool attempt(const Step& step) {
    if (setjmp(landing_) != 0) {  // NOLINT(modernize-avoid-setjmp-longjmp)
      return false;
    }
    step();
    return true;
  }

  /// As `attempt`, but an error becomes `bad_image`.
  template <class Step>
  void decode(const Step& step) {
    if (attempt(step)) {
      return;
    }
    if (cut_off_) {
      fail_cut_off(format_);
    }
    fail_damaged(format_, cause());
  }

  /// Ends the step that is running.
  [[noreturn]] void escape(const char* cause) {
    std::snprintf(cause_.data(), cause_.size(), "%s", cause);
    std::longjmp(landing_, 1);  // NOLINT(modernize-avoid-setjmp-longjmp)
  }

  [[noreturn]] void escape_cut_off() {
    cut_off_ = true;
    escape("");
  }

  [[nodiscard]] std::string_view cause() const { return cause_.data(); }

 private:
  std::string_view format_;
  std::jmp_buf landing_{};
  std::array<char, 256> cause_{};
  bool cut_off_ = false;
};

}  // namespace foveal
