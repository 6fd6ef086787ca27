#pragma once

#include <string>
#include <string_view>

#include "core/fail.h"

namespace foveal::eval {

/// Gathers what is wrong with a set of labels, so that one run names more than one thing to mend.
class Faults {
 public:
  void add(std::string_view place, const Error& error) {
    code_ = count_ == 0 ? error.code() : code_;
    if (++count_ <= kMostShown) {
      text_ += fmt::format("\n  {}{}{}", place, place.empty() ? "" : ": ", error.what());
    }
  }

  void throw_if_any() const {
    if (count_ == 1) {
      throw Error(code_, text_.substr(3));
    }
    if (count_ > 1) {
      fail(code_, "the labels have {} faults:{}{}", count_, text_,
           count_ > kMostShown ? fmt::format("\n  and {} more", count_ - kMostShown) : "");
    }
  }

 private:
  static constexpr int kMostShown = 10;

  ErrorCode code_ = ErrorCode::bad_file;
  int count_ = 0;
  std::string text_;
};

}  // namespace foveal::eval
