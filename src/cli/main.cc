#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <span>

#include "cli/commands.h"
#include "cli/console.h"
#include "core/memory_budget.h"
#include "core/stop.h"
#include "io/json.h"

namespace foveal::cli {
namespace {

constexpr std::array kCommands = std::to_array<Command>({
    {"run", "What is in these images?", declare_run},
    {"preprocess", "What does the model see?", declare_preprocess},
    {"teach", "Learn what a good part looks like", declare_teach},
    {"check", "Is it fit to ship on this box?", declare_check},
    {"doctor", "What can this box run, and what is missing?", declare_doctor},
    {"selftest", "Do the kernels and the runtimes work on this box's devices?", declare_selftest},
    {"inspect", "What is this model, and which operators run where?", declare_inspect},
    {"match", "Which preprocessing made this tensor?", declare_match},
    {"dump", "What does each layer hold?", declare_dump},
    {"compare", "Where do two tensors, dumps or recipes diverge?", declare_compare},
    {"eval", "How accurate is it?", declare_eval},
    {"profile", "Where does the time go?", declare_profile},
    {"tune", "What is the fastest setting that keeps the answers?", declare_tune},
    {"bake", "Move preprocessing into the model's own graph", declare_bake},
    {"split", "Cut an ONNX model in two, to run its parts on different devices", declare_split},
    {"serve", "Answer requests over HTTP, and run a station with its live page", declare_serve},
    {"record", "What became of each part at a station? As CSV", declare_record},
    {"export", "Bring a PyTorch model over, with its labels and its recipe", nullptr},
    {"quantize", "Make an ONNX model int8 or f16, and compare the two", nullptr},
    {"convert", "Compile a model for an NPU, with its maker's compiler", nullptr},
    {"keys", "Which keys and presets can a recipe have?", declare_keys},
    {"simd", "Which SIMD targets can this CPU run?", declare_simd},
});

int report(const Error& error, bool json) {
  console().note(std::string("error: ") + error.what());
  if (json) {
    console().print(json_text({{"error", json_of(error)}}) + '\n');
  }
  return exit_status(error.code());
}

int run_main(int argc, char** argv) {
  const bool json = std::ranges::count(std::span(argv, argc), std::string_view("--json")) > 0;
  set_warning_handler(
      [](std::string_view text) { console().note("warning: " + std::string(text)); });
  try {
    const int status = parse_command_line(kCommands, argc, argv)(json);
    console().check();
    return status;
  } catch (const Error& error) {
    return report(error, json);
  } catch (const std::bad_alloc&) {
    return report(out_of_memory(), json);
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
    case ErrorCode::runtime_failed:
    case ErrorCode::busy:
    case ErrorCode::dropped:
    case ErrorCode::timeout: break;
  }
  return 4;
}

}  // namespace foveal::cli

int main(int argc, char** argv) {
  try {
    const int status = foveal::cli::run_main(argc, argv);
    if (foveal::stop::in_flight().has_hung_call) {
      std::_Exit(status);
    }
    return status;
  } catch (...) {
    // Reporting an error has itself failed.
    return foveal::cli::exit_status(foveal::ErrorCode::runtime_failed);
  }
}
