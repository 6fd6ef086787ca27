#pragma once

// Finding what is wrong with the images before any is learnt.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bringup/progress.h"
#include "foveal/image.h"
#include "foveal/recipe.h"

namespace foveal::teach {

inline constexpr std::size_t kFewestImages = 5;

/// The images among `inputs`. Throws where a folder's name says that it has bad parts, but not
/// for files that `are_picked` from such a one.
std::vector<std::string> list_good_images(const std::vector<std::string>& inputs, bool are_picked);

/// Leaves one of the files that have the same bytes, since each would vouch for the others. Returns
/// how many went. Throws if one is also among the `bad`.
std::size_t drop_copies(std::vector<std::string>& good, std::span<const std::string> bad);

struct Vetting {
  /// Its keys say how images are read, and whether they may be blank.
  const Recipe& recipe;
  bool any_size = false;
  /// Unset: the commonest.
  std::optional<Size> size;
};

struct Vetted {
  /// Of the first.
  Size size;
  /// For each: whether it is another shot of the part before it.
  std::vector<bool> repeats;
};

/// Throws one error that lists the unreadable files, the blank ones and those of another size.
Vetted vet_images(std::span<const std::string> paths, const Vetting& vetting,
                  const Progress& progress);

}  // namespace foveal::teach
