#include "results/parts.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"

namespace foveal {

void add_part_notes(std::span<const Part> parts, std::vector<Note>& notes) {
  for (const Part& part : parts) {
    std::string text = part.track > 0 ? fmt::format("#{} {}", part.track, part.label) : part.label;
    if (part.verdict) {
      text += part.verdict->ok ? " is OK" : " is NG";
    }
    notes.push_back({"(part)", fmt::format("{}, seen in {}", text, counted(part.frames, "frame"))});
    for (const std::string& reason : part.verdict.value_or(Verdict()).reasons) {
      notes.push_back({"", "because " + reason});
    }
    if (const Reject fate = part.reject.value_or(Reject{.saved = true}); !fate.saved) {
      notes.push_back({"(unsaved)", fate.reason});
    }
  }
}

std::string describe(const Count& count) {
  return fmt::format("{}: {} in, {} out", count.name, count.total.in, count.total.out);
}

void PartTotals::add(std::span<const Part> parts) {
  all += parts.size();
  ok += std::ranges::count_if(parts,
                              [](const Part& part) { return part.verdict && part.verdict->ok; });
}

std::string PartTotals::text(bool has_verdicts) const {
  return counted(all, "part") + (has_verdicts ? fmt::format(", {} OK, {} NG", ok, all - ok) : "");
}

}  // namespace foveal
