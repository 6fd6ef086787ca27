#include "recipe/stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <string>

namespace foveal {
namespace {

constexpr std::string_view kStagePrefix = "stage.";
constexpr int kMostStages = 99;

}  // namespace

int stage_number(std::string_view key) {
  if (!key.starts_with(kStagePrefix)) {
    return 0;
  }
  key.remove_prefix(kStagePrefix.size());
  int number = 0;
  std::from_chars(key.data(), key.data() + key.size(), number);
  return number > 0 && number <= kMostStages && key.starts_with(fmt::format("{}.", number)) ? number
                                                                                            : 0;
}

int count_stages(const Entries& entries) {
  int count = 0;
  for (const Entry& entry : entries) {
    count = std::max(count, stage_number(entry.key));
  }
  return count;
}

Entries entries_of_stage(const Entries& entries, int number) {
  Entries own;
  for (const Entry& entry : entries) {
    if (stage_number(entry.key) == number) {
      own.push_back(entry);
      own.back().key = key_within_stage(entry.key);
    }
  }
  return own;
}

std::string_view key_within_stage(std::string_view key) {
  return stage_number(key) > 0 ? key.substr(key.find('.', kStagePrefix.size()) + 1) : key;
}

bool is_first_stage_key(std::string_view key) {
  return key == "model.path" || key == "run.backend" || key == "run.device" ||
         key == "run.provider" || key == "run.precision" || key.starts_with("run.options.") ||
         key.starts_with("run.cuda.");
}

Entries fold_first_stage(Entries entries) {
  for (Entry& entry : entries) {
    if (stage_number(entry.key) == 1 && is_first_stage_key(key_within_stage(entry.key))) {
      entry.key = std::string(key_within_stage(entry.key));
    }
  }
  return entries;
}

Entries without_stages(Entries entries) {
  if (count_stages(entries) > 0) {
    std::erase_if(entries, [](const Entry& entry) {
      return stage_number(entry.key) > 0 || is_first_stage_key(entry.key);
    });
  }
  return entries;
}

}  // namespace foveal
