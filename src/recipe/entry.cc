#include "recipe/entry.h"

#include <algorithm>

#include "core/fail.h"
#include "io/address.h"

namespace foveal {

void Entry::reject(std::string_view problem) const {
  // A message that quotes the value ends with it.
  const bool quotes = problem.ends_with(text);
  problem.remove_suffix(quotes ? text.size() : 0);
  fail(ErrorCode::bad_recipe, "{}: {} {}{}", origin, key, problem,
       quotes ? masking_urls(text) : "");
}

const Entry* find_entry(const Entries& entries, std::string_view key) {
  const auto found = std::ranges::find(entries.rbegin(), entries.rend(), key, &Entry::key);
  return found == entries.rend() ? nullptr : &*found;
}

bool has_table(const Entries& entries, std::string_view table) {
  return std::ranges::any_of(entries, [&](const Entry& entry) {
    return entry.key.starts_with(table) && entry.key[table.size()] == '.';
  });
}

std::vector<const Entry*> entries_in(const Entries& entries, std::string_view table) {
  std::vector<const Entry*> counting;
  for (const Entry& entry : entries) {
    if (entry.key.starts_with(table) && entry.key[table.size()] == '.' &&
        find_entry(entries, entry.key) == &entry) {
      counting.push_back(&entry);
    }
  }
  return counting;
}

}  // namespace foveal
