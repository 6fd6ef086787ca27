#pragma once

// Work that may crash or hang, such as starting a driver, is an errand for another `foveal`
// process. That tells what it finds as it goes, so that the parent knows how far it got.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace foveal::doctor {

struct Errand {
  /// The program and its subcommand.
  std::vector<std::string> command;
  /// It comes before each word of the request.
  std::string flag;
  std::vector<std::string> request;
  double timeout_seconds = 0;
};

struct Account {
  struct Finding {
    std::string key;
    std::string value;
  };

  /// In the order in which they were told.
  std::vector<Finding> findings;
  bool is_complete = false;
  /// Such as "crashed (Segmentation fault)".
  std::string ending;
  /// ", after: " and the last line that the child printed, if it printed any.
  std::string last_words;
};

/// The child finds the runtimes that this process does.
Account send_on(const Errand& errand);

/// The child's side. `work` must not throw.
[[noreturn]] void carry_out(const std::function<void()>& work);
void tell(std::string_view key, std::string_view value);

}  // namespace foveal::doctor
