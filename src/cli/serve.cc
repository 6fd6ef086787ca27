#include <cstdlib>
#include <memory>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/fail.h"
#include "io/files.h"
#include "io/json.h"
#include "io/unicode.h"
#include "pipeline/settings.h"
#include "serve/server.h"

namespace foveal::cli {
namespace {

struct ServeFlags {
  serve::Options options;
  RecipeFlags overrides;
  std::optional<std::string> token_file;
};

/// An empty one is an error, since a secret that failed to arrive must not leave the server open.
std::string token_for(const ServeFlags& flags) {
  const char* variable = std::getenv("FOVEAL_TOKEN");
  if (!flags.token_file && variable == nullptr) {
    return {};
  }
  const std::string text =
      flags.token_file ? read_text(*flags.token_file, ErrorCode::bad_file) : variable;
  require(!trim(text).empty(), "{} holds no token", flags.token_file.value_or("FOVEAL_TOKEN"));
  return std::string(trim(text));
}

void print_address(const serve::Started& started, bool json) {
  if (json) {
    Json line{{"url", started.url}, {"port", started.port}, {"models", started.models}};
    if (!started.modbus_ports.empty()) {
      line["modbus_ports"] = started.modbus_ports;
    }
    return console().print(json_text(line) + '\n');
  }
  std::string names;
  for (const std::string& name : started.models) {
    names += (names.empty() ? "" : ", ") + printable(name);
  }
  console().print(fmt::format("Serving {} at {}\n", names, started.url));
  for (const int port : started.modbus_ports) {
    console().print(fmt::format("Modbus TCP on port {}\n", port));
  }
}

int serve_recipes(const ServeFlags& flags, bool json) {
  serve::Options options = flags.options;
  options.token = token_for(flags);
  options.threads = read_settings(flags.overrides.load().keys().main).run.threads;
  options.load = [&flags](const std::string& path) {
    RecipeFlags recipe = flags.overrides;
    recipe.path = path;
    return recipe.load();
  };
  options.note = [](std::string_view line) { console().note(line); };
  return serve::serve(options,
                      [json](const serve::Started& started) { print_address(started, json); });
}

}  // namespace

Action declare_serve(Flags& flags) {
  const auto given = std::make_shared<ServeFlags>();
  serve::Options& options = given->options;
  const auto add = [&flags](const char* name, const char* value, auto& target, const char* help) {
    flags.add({name, value, &target, fmt::format("{}; default: {}", help, target)});
  };
  flags.add({"RECIPE", "", &options.recipes,
             "Recipes or bare model files, each served under its file's stem", kRequired});
  add("--port", "N", options.port, "The port, or 0 for any that is free");
  add("--host", "ADDRESS", options.host, "Where to listen, such as 0.0.0.0 for every network");
  flags.add({"--token-file", "FILE", [given](const std::string& path) { given->token_file = path; },
             "Holds a bearer token that callers must send; default: $FOVEAL_TOKEN, or none"});
  add("--max-body", "MB", options.max_body_mb, "The largest request, after inflating");
  flags.add({"--max-memory", "MB", &options.max_memory_mb,
             "For all bodies, frames and replies in flight; default: a quarter of the box's, up to "
             "2000"});
  add("--max-json-depth", "N", options.max_json_depth, "The deepest nesting in a request");
  add("--max-connections", "N", options.max_connections, "The most clients at once");
  add("--client-timeout", "SECONDS", options.client_timeout_s,
      "For a client to send a request, and to take its reply");
  flags.add_overrides(given->overrides);
  flags.add_thresholds(given->overrides);
  return [given](bool json) { return serve_recipes(*given, json); };
}

}  // namespace foveal::cli
