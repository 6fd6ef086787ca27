#include "pipeline/loading/threads.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "core/fail.h"
#include "core/threads.h"

namespace foveal {
namespace {

/// "big", "all", or the kernel's notation for a list of numbers and ranges.
struct CpuChoice {
  static std::string expects() { return R"("big", "all", or CPUs such as "4-7" or [0, 2])"; }

  static std::optional<std::string> read(const Entry& entry) {
    if (std::string word = values::read_word(entry); word == "big" || word == "all") {
      return word;
    }
    std::string list;
    for (const Scalar& item : entry.items) {
      const auto* number = std::get_if<double>(&item);
      const auto* text = std::get_if<std::string>(&item);
      list += list.empty() ? "" : ",";
      if (number != nullptr) {
        list += fmt::format("{}", *number);
      } else if (text != nullptr) {
        list += *text;
      } else {
        return std::nullopt;
      }
    }
    return parse_cpus(list) ? std::optional(list) : std::nullopt;
  }
};

Cpus wanted_cpus(const Settings& settings) {
  return parse_cpus(settings.cpus).value_or(settings.cpus == "all" ? allowed_cpus() : big_cpus());
}

}  // namespace

const Table<CpuSettings>& cpu_table() {
  static const Table<CpuSettings> table({Table<CpuSettings>::key<&CpuSettings::cpus>(
      "run.cpus", CpuChoice(), "The CPUs that compute. Default: the big cores.")});
  return table;
}

Cpus cpus_to_pin(const Settings& settings) {
  const Cpus allowed = allowed_cpus();
  const Cpus wanted = wanted_cpus(settings);
  if (!std::ranges::includes(allowed, wanted)) {
    fail(ErrorCode::bad_recipe, "run.cpus is {}, but this process may use only the CPUs {}",
         cpus_text(wanted), cpus_text(allowed));
  }
  return wanted == allowed && big_cpus() == allowed ? Cpus() : wanted;
}

int resolve_threads(const Settings& settings) {
  const Pinning pinning(cpus_to_pin(settings));
  return resolve_threads(settings.run.threads);
}

int share_of_threads(std::span<const Settings> sharing, std::size_t index) {
  const Settings& own = sharing[index];
  const Cpus cpus = wanted_cpus(own);
  const auto competes = [&](const Settings& other) {
    return own.run.threads > 0 ||
           std::ranges::find_first_of(cpus, wanted_cpus(other)) != cpus.end();
  };
  return share_of_threads(resolve_threads(own),
                          static_cast<int>(std::ranges::count_if(sharing, competes)),
                          static_cast<int>(std::ranges::count_if(sharing.first(index), competes)));
}

}  // namespace foveal
