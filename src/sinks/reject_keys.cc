#include "sinks/reject_keys.h"

#include <string>
#include <string_view>
#include <variant>

#include "core/fail.h"
#include "line/verdict_keys.h"

namespace foveal {
namespace {

/// An empty text turns the saving off.
bool assign_reject_folder(const Entry& entry, RejectOptions& options) {
  options.folder = values::Path::read(entry).value_or("");
  return !entry.is_list && std::holds_alternative<std::string>(entry.items.front());
}

}  // namespace

const Table<RejectOptions>& reject_table() {
  using namespace values;
  using R = RejectOptions;
  using T = Table<R>;
  static const T table({
      T::custom<&R::folder>("rejects.folder", "a path", "Save each NG frame here, with its result.",
                            assign_reject_folder)
          .with(&KeyInfo::is_needed, true)
          .with(&KeyInfo::is_path,
                [](const Entry&, std::string_view item) { return !item.empty(); }),
      T::key<&R::quota_mb>("rejects.quota_mb", kPositive,
                           "Beyond so many megabytes, the oldest are deleted."),
      T::key<&R::as_jpeg>("rejects.save_as", Choice<bool>{{"png", false}, {"jpeg", true}},
                          "Lossless, or smaller and quicker."),
      T::key<&R::when_slow>(
          "rejects.when_slow",
          Choice<WhenSlow>{
              {"auto", WhenSlow::automatic}, {"wait", WhenSlow::wait}, {"skip", WhenSlow::skip}},
          "Whether an NG waits to be saved. With auto, unless it is live or has a deadline."),
  });
  return table;
}

RejectOptions read_reject_options(const Entries& entries, bool has_verdicts) {
  const Stated<RejectOptions> stated = reject_table().read(entries);
  if (!stated.folder.empty() && !has_verdicts && !has_verdict_rules(entries)) {
    fail(ErrorCode::bad_recipe, "rejects.folder would stay empty without a [verdict] table");
  }
  if (has_table(entries, "rejects") && !stated.states_any(stated.folder)) {
    fail(ErrorCode::bad_recipe, "[rejects] does not say where to save them; set rejects.folder");
  }
  return has_verdicts ? RejectOptions(stated) : RejectOptions();
}

}  // namespace foveal
