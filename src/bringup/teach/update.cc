// Adding good parts to a bank, without the images that it was made from.

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cmath>

#include "bank/scorer.h"
#include "bringup/teach/feature_reader.h"
#include "bringup/teach/images.h"
#include "bringup/teach/inspector.h"
#include "bringup/teach/taught_keys.h"
#include "bringup/teach/teach.h"
#include "core/descriptor.h"
#include "core/fail.h"
#include "graph/model_digest.h"
#include "io/bytes.h"
#include "io/files.h"

namespace foveal::teach {
namespace {

/// So that of two updates at once, neither is lost. The bank itself is replaced, and cannot hold
/// it.
Descriptor lock_folder_of(const std::filesystem::path& file) {
  const std::filesystem::path folder = std::filesystem::canonical(file).parent_path();
  Descriptor lock(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (flock(lock.get(), LOCK_EX) != 0) {
    throw Error(ErrorCode::bad_file, folder.string() + " cannot be locked for the update", errno);
  }
  return lock;
}

/// Where the bank is kept that this one was updated from. The name follows this one's content, so a
/// bank that was taught anew has none.
std::filesystem::path predecessor_of(const std::filesystem::path& bank, Bytes content) {
  return std::filesystem::path(bank.string() + ".earlier") / content_digest({}, text_of(content));
}

void forget_oldest_predecessors(const std::filesystem::path& folder) {
  constexpr std::size_t kMostKept = 20;
  std::vector<std::filesystem::directory_entry> kept(std::filesystem::directory_iterator(folder),
                                                     {});
  std::ranges::sort(kept, std::greater(), [](const auto& file) { return file.last_write_time(); });
  for (std::size_t i = kMostKept; i < kept.size(); ++i) {
    std::filesystem::remove(kept[i]);
  }
}

/// Neither a full disk nor a power cut leaves an update that cannot be undone.
void replace_bank(const std::filesystem::path& path, Bytes next) {
  const std::filesystem::path kept = predecessor_of(path, next);
  write_file(kept, read_file(path, ErrorCode::bad_file));
  write_file(path, next);
  forget_oldest_predecessors(kept.parent_path());
}

std::filesystem::path bank_to_update(const Recipe& recipe) {
  std::filesystem::path bank = bank_of(recipe.keys().main);
  require(!bank.empty(),
          "only a recipe from `foveal teach` can be updated; this has no decode.bank");
  return bank;
}

/// Adds the farthest patch until none is farther than a good part's worst usually are. Returns how
/// many that took.
std::size_t add_far_patches(const bank::Features& features, std::span<const float> distances,
                            bank::View& view) {
  const std::vector values = features.whitened(view);
  const ops::Points patches{values, view.dimensions()};
  std::vector<float> gaps(distances.begin(), distances.end());
  for (std::size_t added = 0;; ++added) {
    const std::size_t farthest = std::ranges::max_element(gaps) - gaps.begin();
    if (gaps[farthest] <= view.usual) {
      return added;
    }
    require(std::cmp_less(view.points().size(), bank::kMostPatches),
            "the bank is full at {} patches; teach again from all the good parts",
            bank::kMostPatches);
    std::ranges::copy(patches[farthest], std::back_inserter(view.patches));
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      gaps[i] = std::min(gaps[i], std::sqrt(ops::squared_distance(patches[i], patches[farthest])));
    }
  }
}

std::size_t absorb(const bank::Features& features, bank::IndexedBank& bank) {
  bank::Scorer scorer;
  scorer.measure(bank, features);
  std::size_t all = 0;
  for (std::size_t i = 0; i < bank.views.size(); ++i) {
    if (const std::size_t added = add_far_patches(features, scorer.distances(i), bank.views[i])) {
      bank.indices[i] = ops::NeighbourIndex(bank.views[i].points());
      all += added;
    }
  }
  return all;
}

}  // namespace

bool UpdateReport::passes() const {
  return std::ranges::all_of(parts, [&](const Part& part) { return part.after <= threshold; });
}

UpdateReport update(const Recipe& recipe, const std::vector<std::string>& inputs, bool any_size,
                    const Progress& progress) {
  UpdateReport report{.bank = bank_to_update(recipe)};
  const std::vector paths = list_good_images(inputs, /*are_picked=*/true);
  const Size frame = bank::read_bank(report.bank).witness.frame;
  vet_images(paths, {recipe, any_size, frame}, {});
  std::size_t done = 0;
  const auto step = [&] { progress(++done, 3 * paths.size()); };

  const Descriptor lock = lock_folder_of(report.bank);
  {
    const Inspector before(recipe);
    report.threshold = before.threshold();
    for (const std::string& path : paths) {
      report.parts.push_back({path, before.judge(path).score});
      step();
    }
  }
  bank::IndexedBank bank(bank::read_bank(report.bank));
  const auto use = [&](std::span<const Pass> passes) {
    for (const Pass& pass : passes) {
      report.added_patches += absorb(pass.features, bank);
    }
  };
  FeatureReader(recipe, bank.layers).read(paths, use, step);
  // The bank changes last, so that it stays as it was after any error.
  const ScratchFolder scratch;
  const std::filesystem::path draft = scratch.path() / report.bank.filename();
  bank::write_bank(draft, bank);
  const Inspector after(with_path(recipe, "decode.bank", draft));
  for (UpdateReport::Part& part : report.parts) {
    part.after = after.judge(part.source).score;
    step();
  }
  if (report.added_patches > 0) {
    replace_bank(report.bank, read_file(draft, ErrorCode::bad_file));
  }
  return report;
}

Undone undo_update(const Recipe& recipe) {
  const std::filesystem::path bank = bank_to_update(recipe);
  bank::read_bank(bank);
  const Descriptor lock = lock_folder_of(bank);
  Undone undone{bank, read_file(bank, ErrorCode::bad_file)};
  const std::filesystem::path kept = predecessor_of(bank, undone.content);
  require(std::filesystem::exists(kept), "{} has no update to undo", bank.string());
  bank::read_bank(kept);
  write_file(bank, read_file(kept, ErrorCode::bad_file));
  std::filesystem::remove(kept);
  return undone;
}

void redo_update(const Undone& undone) {
  const Descriptor lock = lock_folder_of(undone.bank);
  replace_bank(undone.bank, undone.content);
}

}  // namespace foveal::teach
