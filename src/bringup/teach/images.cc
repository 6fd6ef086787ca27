#include "bringup/teach/images.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "bringup/eval/sorted_parts.h"
#include "bringup/teach/in_parallel.h"
#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/threads.h"
#include "graph/model_digest.h"
#include "io/folders.h"
#include "line/verdict_keys.h"
#include "ops/blank.h"
#include "ops/fit.h"
#include "pipeline/preprocessing/seen.h"
#include "pipeline/settings.h"

namespace foveal::teach {
namespace {

namespace fs = std::filesystem;

/// A bad part that is taught passes ever after.
void refuse_bad_folder(const fs::path& folder) {
  require(!eval::names_bad_parts(fs::weakly_canonical(folder)),
          "by its name, {} holds bad parts; name a folder with only good ones, or rename it",
          folder.string());
}

void require_only_good(const fs::path& folder, std::span<const std::string> images) {
  refuse_bad_folder(folder);
  std::optional<fs::path> good;
  std::optional<fs::path> other;
  for (const fs::path image : images) {
    fs::path place = folder;
    bool is_in_good = eval::names_good_parts(fs::canonical(folder));
    for (const fs::path& name : image.lexically_relative(folder).parent_path()) {
      refuse_bad_folder(place /= name);
      if (!is_in_good && eval::names_good_parts(name)) {
        is_in_good = true;
        good = place;
      }
    }
    other = is_in_good ? other : image;
  }
  if (good && other) {
    fail(ErrorCode::bad_argument,
         "{} has good parts in {}, and other images, such as {}; name a folder with only good ones",
         folder.string(), good->string(), other->string());
  }
}

std::optional<std::string> digest_of(const fs::path& file) {
  std::optional<std::string> digest;
  // Vetting tells what is wrong with it.
  error_of([&] { digest = content_digest({&file, 1}); });
  return digest;
}

struct Look {
  Size size;
  bool is_blank = false;
  std::optional<Error> error;
  std::vector<std::int16_t> detail;
};

/// Steps between nearby pixels all over the region. The light changes them little, and two
/// parts' surfaces differ in them by more than a sensor's noise.
std::vector<std::int16_t> detail_of(const ImageView& image, Rect region) {
  constexpr int kSide = 256;
  constexpr int kStep = 8;
  const Image small = seen_by_model(image, {.size = {kSide, kSide},
                                            .resize = Resize::pillow_box,
                                            .channels = Channels::gray,
                                            .region = region});
  std::vector<std::int16_t> steps;
  for (int y = 0; y < kSide; y += kStep) {
    for (int x = 0; x < kSide; x += kStep) {
      steps.push_back(static_cast<std::int16_t>(small.row(y)[x] - small.row(y + 3)[x + 3]));
    }
  }
  return steps;
}

double difference(const Look& a, const Look& b) {
  return std::transform_reduce(a.detail.begin(), a.detail.end(), b.detail.begin(), 0.0, std::plus(),
                               [](int one, int other) { return std::abs(one - other); });
}

std::vector<bool> find_repeats(std::span<const Look> looks) {
  constexpr double kMostShare = 0.4;
  std::vector<double> apart(looks.size());
  for (std::size_t i = 0; i < looks.size(); ++i) {
    apart[i] = difference(looks[i], looks[(i + looks.size() / 2) % looks.size()]);
  }
  // The lower quartile, in case the folder has several kinds of part.
  const auto usual = apart.begin() + std::ssize(apart) / 4;
  std::ranges::nth_element(apart, usual);
  std::vector<bool> repeats(looks.size());
  for (std::size_t i = 1, kept = 0; i < looks.size(); ++i) {
    repeats[i] = difference(looks[i], looks[kept]) < kMostShare * *usual;
    kept = repeats[i] ? kept : i;
  }
  return repeats;
}

/// "WHAT (N of M):" and the first few on lines of their own, or nothing if there are none.
std::string listed(std::string_view what, const std::vector<std::string>& faults,
                   std::size_t total) {
  constexpr std::size_t kMostNamed = 8;
  if (faults.empty()) {
    return "";
  }
  return fmt::format(
      "\n{} of {} {}:\n  {}{}", faults.size(), counted(total, "image"), what,
      fmt::join(faults | std::views::take(kMostNamed), "\n  "),
      faults.size() > kMostNamed ? fmt::format("\n  and {} more", faults.size() - kMostNamed) : "");
}

Size commonest_size(std::span<const Look> looks) {
  std::map<std::pair<int, int>, std::size_t> counts;
  Size commonest;
  std::size_t most = 0;
  for (const Look& look : looks) {
    if (!look.error && ++counts[{look.size.width, look.size.height}] > most) {
      commonest = look.size;
      ++most;
    }
  }
  return commonest;
}

void require_sound(std::span<const std::string> paths, std::span<const Look> looks,
                   const Vetting& vetting) {
  const Size usual = vetting.size.value_or(commonest_size(looks));
  std::vector<std::string> unreadable;
  std::vector<std::string> blank;
  std::vector<std::string> misfits;
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const auto& [size, is_blank, error, detail] = looks[i];
    if (error) {
      unreadable.emplace_back(with_source(paths[i], *error).what());
    } else if (is_blank) {
      blank.push_back(paths[i]);
    } else if (size != usual && !vetting.any_size) {
      misfits.push_back(fmt::format("{} is {}x{}", paths[i], size.width, size.height));
    }
  }
  const std::string faults =
      listed("cannot be used; replace or remove them", unreadable, paths.size()) +
      listed(
          "show one even colour; remove them, or if a good part looks so, set "
          "verdict.allow_blank",
          blank, paths.size()) +
      listed(fmt::format("differ in size from {}x{}; take them all from one camera, or if they are "
                         "crops, add --any-size",
                         usual.width, usual.height),
             misfits, paths.size());
  if (!faults.empty()) {
    throw Error(ErrorCode::bad_image, faults.substr(1));
  }
}

}  // namespace

std::vector<std::string> list_good_images(const std::vector<std::string>& inputs, bool are_picked) {
  for (const std::string& input : inputs) {
    if (std::error_code absent; fs::is_directory(input, absent)) {
      require_only_good(input, list_folder(input).files);
    } else if (!are_picked) {
      refuse_bad_folder(fs::absolute(input).parent_path());
    }
  }
  return list_images(inputs);
}

std::size_t drop_copies(std::vector<std::string>& good, std::span<const std::string> bad) {
  std::map<std::optional<std::string>, std::string> bad_by_digest;
  for (const std::string& path : bad) {
    bad_by_digest.emplace(digest_of(path), path);
  }
  std::set<std::string> seen;
  return std::erase_if(good, [&](const std::string& path) {
    const std::optional digest = digest_of(path);
    if (const auto twin = bad_by_digest.find(digest); digest && twin != bad_by_digest.end()) {
      fail(ErrorCode::bad_argument, "the good part {} is also the bad part {}; remove one", path,
           twin->second);
    }
    return digest && !seen.insert(*digest).second;
  });
}

Vetted vet_images(std::span<const std::string> paths, const Vetting& vetting,
                  const Progress& progress) {
  const Entries& entries = vetting.recipe.keys().main;
  const Settings settings = read_settings(entries);
  const ReadOptions reading = settings.read_options(/*is_judged=*/true);
  const bool allows_blank = read_verdict(entries).allow_blank;
  const int threads = resolve_threads(settings.run.threads);
  std::vector<Look> looks(paths.size());
  for (std::size_t first = 0; first < paths.size(); first += threads) {
    progress(first, paths.size());
    in_parallel(std::min<std::size_t>(threads, paths.size() - first), threads, [&](std::size_t i) {
      Look& look = looks[first + i];
      look.error = error_of([&] {
        const Image image = read_image(paths[first + i], reading);
        look.size = image.size();
        const Rect region =
            ops::fit_frame({.fit = Fit::none}, look.size, settings.preprocess.region).region;
        look.is_blank = !allows_blank && ops::is_blank(image, region, reading.keep_depth);
        look.detail = detail_of(image, region);
      });
    });
  }
  require_sound(paths, looks, vetting);
  return {looks.front().size, find_repeats(looks)};
}

}  // namespace foveal::teach
