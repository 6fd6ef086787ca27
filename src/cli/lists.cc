#include "api/keys.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "core/fail.h"
#include "foveal/simd.h"
#include "io/json.h"
#include "recipe/keys.h"
#include "tasks/presets.h"

namespace foveal::cli {
namespace {

int list_keys(bool json) {
  Json all;
  std::string text;
  for (const KeyInfo& key : all_keys()) {
    all["keys"].push_back({{"name", key.name}, {"expects", key.expects}, {"help", key.help}});
    text += fmt::format("{:<26}{}\n{:<26}{}\n", key.name, key.help, "", key.expects);
  }
  for (const Preset& preset : all_presets()) {
    all["presets"].push_back(
        {{"name", preset.name}, {"summary", preset.summary}, {"toml", preset.toml}});
    text += fmt::format("\npreset {}: {}\n", preset.name, preset.summary);
    for (const Entry& entry : preset.entries()) {
      text += fmt::format("  {} = {}\n", entry.key, entry.text);
    }
  }
  console().print(json ? json_text(all) + '\n' : text);
  return 0;
}

int list_simd_targets(bool json) {
  std::string text;
  for (const std::string_view target : simd_targets()) {
    text += fmt::format("{}{}\n", target, target == simd_target() ? " (in use)" : "");
  }
  console().print(json ? json_text({{"targets", simd_targets()}, {"chosen", simd_target()}}) + '\n'
                       : text);
  return 0;
}

}  // namespace

Action declare_keys(Flags& /*flags*/) { return list_keys; }
Action declare_simd(Flags& /*flags*/) { return list_simd_targets; }

}  // namespace foveal::cli
