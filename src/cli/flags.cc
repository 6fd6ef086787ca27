#include "cli/flags.h"

#include <CLI/CLI.hpp>
#include <cstring>

#include "cli/commands.h"
#include "foveal/version.h"

namespace foveal::cli {
namespace {

/// The arguments that have a password. The parser, and all that follows it, gets their masked
/// forms, so nothing can print what it was never given.
class Secrets {
 public:
  /// Also masks them where `ps` shows them.
  explicit Secrets(std::span<char*> arguments) {
    for (char* argument : arguments) {
      // As in --video-option=KEY=VALUE.
      const std::string_view whole = argument;
      const std::size_t start = whole.starts_with("--") ? whole.find('=') + 1 : 0;
      const Address address{std::string(whole.substr(start))};
      masked_.push_back(std::string(whole.substr(0, start)) + address.shown());
      if (address.has_secret()) {
        unclaimed_.push_back(address);
        std::strncpy(argument, masked_.back().c_str(), whole.size());
      }
    }
  }

  [[nodiscard]] const std::vector<std::string>& masked() const { return masked_; }

  /// Two that look alike are claimed in their order.
  Address claim(const std::string& shown) {
    const auto found = std::ranges::find(unclaimed_, shown, &Address::shown);
    if (found == unclaimed_.end()) {
      return Address(shown);
    }
    Address address = std::move(*found);
    unclaimed_.erase(found);
    return address;
  }

  void require_all_claimed() const { std::ranges::for_each(unclaimed_, require_no_secret); }

 private:
  std::vector<std::string> masked_;
  std::vector<Address> unclaimed_;
};

CLI::Option* add_to(CLI::App& app, const Flag& flag, Secrets& secrets) {
  return std::visit(
      [&]<class Target>(const Target& target) {
        if constexpr (std::is_same_v<Target, bool*>) {
          return app.add_flag(flag.names, *target, flag.help);
        } else if constexpr (std::is_same_v<Target, std::vector<Address>*>) {
          const auto claim_each = [target, &secrets](const std::vector<std::string>& values) {
            for (const std::string& value : values) {
              target->push_back(secrets.claim(value));
            }
          };
          return app.add_option_function<std::vector<std::string>>(flag.names, claim_each,
                                                                   flag.help);
        } else if constexpr (std::is_pointer_v<Target>) {
          return app.add_option(flag.names, *target, flag.help);
        } else {
          return app.add_option_function<std::string>(flag.names, target, flag.help);
        }
      },
      flag.target);
}

void declare(CLI::App& app, const Flags& flags, Secrets& secrets) {
  app.add_flag("--json", "Print a line of JSON for each result");
  for (const Flag& flag : flags) {
    CLI::Option* option =
        add_to(app, flag, secrets)->type_name(flag.value)->required(flag.required);
    if (option->nonpositional()) {
      option->allow_extra_args(flag.takes_several);
    }
    if (flag.help.empty()) {
      option->group("");
    }
  }
}

}  // namespace

Action parse_command_line(std::span<const Command> commands, int argc, char** argv) {
  CLI::App app("Runs vision models with the preprocessing that they were trained with.", "foveal");
  app.set_version_flag("--version", "foveal " + std::string(version()));
  app.require_subcommand(0, 1);
  Secrets secrets({argv + 1, argv + argc});
  std::map<std::string, Action> actions;
  for (const Command& command : commands) {
    if (command.declare == nullptr && argc > 1 && std::string_view(argv[1]) == command.name) {
      secrets.require_all_claimed();
      run_in_python({argv + 1, argv + argc});
    }
    Flags flags;
    actions[command.name] = command.declare != nullptr ? command.declare(flags) : Action();
    declare(*app.add_subcommand(command.name, command.help), flags, secrets);
  }
  try {
    // CLI11 takes them from the back.
    app.parse(std::vector(secrets.masked().rbegin(), secrets.masked().rend()));
    secrets.require_all_claimed();
  } catch (const CLI::Success& request) {
    return [status = app.exit(request)](bool) { return status; };
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorCode::bad_argument, std::string(error.what()) + "; see --help");
  }
  if (!app.get_subcommands().empty() && actions[app.get_subcommands().front()->get_name()]) {
    return actions[app.get_subcommands().front()->get_name()];
  }
  std::cerr << app.help();
  return [](bool) { return exit_status(ErrorCode::bad_argument); };
}

}  // namespace foveal::cli
