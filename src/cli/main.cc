#include <CLI/CLI.hpp>
#include <algorithm>
#include <new>
#include <span>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/json.h"
#include "core/text.h"
#include "foveal/simd.h"
#include "pipeline/presets.h"

namespace foveal::cli {
namespace {

void add_recipe_flags(CLI::App& command, RecipeFlags& flags, const std::string& device_key) {
  const auto shortcut = [&](const char* flag, const char* type, const std::string& key,
                            const std::string& help) {
    const auto note = [&flags, key](const std::string& value) {
      flags.shortcuts.emplace_back(key, value);
    };
    command.add_option_function<std::string>(flag, note, help)->type_name(type);
  };
  shortcut("--preset", "NAME", "preset", alternatives(preset_names()));
  shortcut("--labels", "FILE", "model.labels", "Class names");
  shortcut("--threads", "N", "run.threads", "Threads in all; default: all that it may use");
  shortcut("--backend", "NAME", "run.backend", "The runtime; default: by the model's format");
  shortcut("--device", "NAME", device_key, "The hardware; default: cpu");
  command.add_option("--set", flags.overrides, "Set any recipe key; `foveal keys` lists them")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
  command.add_option_function<std::string>("--simd", set_simd_target, "Force one of `foveal simd`")
      ->type_name("NAME");
}

void add_raw_flag(CLI::App& command, std::string& raw) {
  command
      .add_option("--raw", raw,
                  "Inputs are headerless frames: FORMAT:WxH[:stride=BYTES][:rows=N]"
                  "[:matrix=bt601|bt709][:range=limited|full]")
      ->type_name("SPEC");
}

void declare(CLI::App& app, RunCommand& command) {
  app.add_option("RECIPE", command.recipe.path, "A recipe, or a bare model file")->required();
  app.add_option("INPUT", command.inputs, "Images, folders, or - for standard input")->required();
  app.add_option("--draw", command.draw, "Save each image with its result drawn on it")
      ->type_name("DIR");
  app.add_option("-o,--output", command.output,
                 "Save masks as PNG and raw outputs as .npy; default: the --draw folder")
      ->type_name("DIR");
  add_raw_flag(app, command.raw);
  add_recipe_flags(app, command.recipe, "run.device");
}

void declare(CLI::App& app, PreprocessCommand& command) {
  app.add_option("INPUT", command.input, "An image, or - for standard input")->required();
  app.add_option("-o,--output", command.output, "A .npy for the tensor, or a .png to look at")
      ->type_name("FILE")
      ->required();
  app.add_option("--recipe", command.recipe.path, "A recipe, or a bare model file")
      ->type_name("FILE");
  app.add_option("--repeat", command.repeat, "Rerun the kernel and print its median time")
      ->check(CLI::Range(1, 10'000'000).description(""))
      ->type_name("N");
  add_raw_flag(app, command.raw);
  add_recipe_flags(app, command.recipe, "preprocess.device");
}

void declare(CLI::App& app, DoctorCommand& command) {
  app.add_option("--sysroot", command.options.sysroot, "Read this tree instead, and load nothing")
      ->check([](const std::string& folder) { return folder.empty() ? "names no folder" : ""; })
      ->type_name("DIR");
  app.add_option("--timeout", command.options.timeout_seconds,
                 "How long a library may take to load and run its test; default: 30")
      ->type_name("SECONDS");
  app.add_option("--probe", command.probe)->expected(3)->group("");
}

int dispatch(int argc, char** argv, bool json) {
  if (argc > 1 && std::string_view(argv[1]) == "export") {
    run_in_python({argv + 1, argv + argc});
  }
  CLI::App app("Runs vision models with the preprocessing that they were trained with.", "foveal");
  app.set_version_flag("--version", "foveal " FOVEAL_VERSION);
  const auto add = [&](const char* name, const char* help) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    command->add_flag("--json", "Print a line of JSON for each result");
    return *command;
  };
  RunCommand run_command;
  PreprocessCommand preprocess_command;
  declare(add("run", "What is in these images?"), run_command);
  declare(add("preprocess", "What does the model see?"), preprocess_command);
  DoctorCommand doctor_command;
  declare(add("doctor", "What can this box run, and what is missing?"), doctor_command);
  RecipeFlags inspected;
  CLI::App& inspect_command = add("inspect", "What is this model, and which operators run where?");
  inspect_command.add_option("RECIPE", inspected.path, "A recipe, or a bare model file")
      ->required();
  add_recipe_flags(inspect_command, inspected, "run.device");
  add("export", "Bring a PyTorch model over, with its labels and its recipe");
  add("keys", "Which keys and presets can a recipe have?");
  add("simd", "Which SIMD targets can this CPU run?");
  app.require_subcommand(0, 1);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(ErrorCode::bad_argument, std::string(error.what()) + "; see --help");
  }
  if (app.got_subcommand("run")) {
    return run(run_command, json);
  }
  if (app.got_subcommand("preprocess")) {
    return preprocess(preprocess_command, json);
  }
  if (app.got_subcommand("doctor")) {
    return diagnose(doctor_command, json);
  }
  if (app.got_subcommand("inspect")) {
    return inspect_model(inspected, json);
  }
  if (app.got_subcommand("keys")) {
    return list_keys(json);
  }
  if (app.got_subcommand("simd")) {
    return list_simd_targets(json);
  }
  std::cerr << app.help();
  return exit_status(ErrorCode::bad_argument);
}

int report(const Error& error, bool json) {
  console().note(std::string("error: ") + error.what());
  if (json) {
    console().print(to_line({{"error", to_json(error)}}));
  }
  return exit_status(error.code());
}

int run_main(int argc, char** argv) {
  const bool json = std::ranges::count(std::span(argv, argc), std::string_view("--json")) > 0;
  set_warning_handler(
      [](std::string_view text) { console().note("warning: " + std::string(text)); });
  try {
    const int status = dispatch(argc, argv, json);
    console().check();
    return status;
  } catch (const Error& error) {
    return report(error, json);
  } catch (const std::bad_alloc&) {
    return report({ErrorCode::runtime_failed, "there is not enough memory"}, json);
  } catch (const std::filesystem::filesystem_error& error) {
    return report({ErrorCode::bad_file, error.what()}, json);
  } catch (const std::exception& error) {
    return report({ErrorCode::runtime_failed, error.what()}, json);
  }
}

}  // namespace

int exit_status(ErrorCode code) {
  switch (code) {
    case ErrorCode::bad_argument:
    case ErrorCode::bad_recipe: return 2;
    case ErrorCode::bad_image:
    case ErrorCode::bad_model:
    case ErrorCode::bad_file: return 3;
    case ErrorCode::runtime_missing:
    case ErrorCode::device_missing:
    case ErrorCode::runtime_failed: break;
  }
  return 4;
}

}  // namespace foveal::cli

int main(int argc, char** argv) {
  try {
    return foveal::cli::run_main(argc, argv);
  } catch (...) {
    // Reporting an error has itself failed.
    return foveal::cli::exit_status(foveal::ErrorCode::runtime_failed);
  }
}
