#include "ops/cpu/dispatch.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <string>

#include "core/fail.h"
#include "core/text.h"
#include "foveal/simd.h"

namespace foveal {
namespace {

class Choice {
 public:
  Choice() {
    // A lower bit is a better target.
    for (auto left = hwy::SupportedTargets() & HWY_TARGETS; left != 0; left &= left - 1) {
      const std::int64_t bit = left & -left;
      targets_.push_back(
          {bit == HWY_NEON_WITHOUT_AES ? "neon" : lowercase(hwy::TargetName(bit)), bit});
    }
    targets_.push_back({"reference", targets_.back().bit});
    const char* forced = std::getenv("FOVEAL_SIMD");
    select(forced != nullptr && *forced != '\0' ? forced : targets_.front().name);
  }

  [[nodiscard]] std::vector<std::string_view> names() const {
    std::vector<std::string_view> names(targets_.size());
    std::ranges::transform(targets_, names.begin(), &Target::name);
    return names;
  }

  void select(std::string_view name) {
    const auto found = std::ranges::find(targets_, name, &Target::name);
    require(found != targets_.end(), "there is no SIMD target '{}' on this CPU; choose {}", name,
            alternatives(names()));
    highway_.Update(found->bit);
    current_ = &*found;
  }

  [[nodiscard]] std::string_view current() const { return current_.load()->name; }
  [[nodiscard]] const hwy::ChosenTarget& highway() const { return highway_; }

 private:
  struct Target {
    std::string name;
    std::int64_t bit;
  };

  std::vector<Target> targets_;
  std::atomic<const Target*> current_;
  hwy::ChosenTarget highway_;
};

Choice& choice() {
  static Choice instance;
  return instance;
}

}  // namespace

std::vector<std::string_view> simd_targets() { return choice().names(); }
std::string_view simd_target() { return choice().current(); }
void set_simd_target(std::string_view name) { choice().select(name); }

const hwy::ChosenTarget& ops::chosen_target() { return choice().highway(); }

}  // namespace foveal
