#pragma once

#include <array>
#include <functional>

#include "bringup/compare/compare.h"
#include "bringup/dump/source.h"

namespace foveal::compare {

/// An image to compare the layers on.
struct LayerSample {
  struct Side {
    /// Among the source's own images.
    std::size_t image = 0;
    dump::Capture capture;
  };
  /// Among the report's.
  std::size_t image = 0;
  std::array<Side, 2> sides;
};

/// The layers that two sources both have. The sources and the options must outlive it.
class LayerPairs {
 public:
  /// Says in `notes` what it leaves out.
  LayerPairs(dump::Source& a, dump::Source& b, const Options& options,
             std::vector<std::string>& notes);

  [[nodiscard]] std::size_t size() const { return sides_[0].layers.size(); }

  /// Appends a stage for each, a group at a time. `decide` is as in Stage.
  void compare(std::span<const LayerSample> samples, bool decide, Report& report,
               const std::function<void(std::size_t done)>& progress);

  /// Set if exposing the layers removed most of the outputs' error, so that they cannot show it.
  [[nodiscard]] std::optional<Cause> diagnose_fusion() const;

 private:
  struct Side {
    dump::Source* source;
    /// Counterparts have one index.
    std::vector<dump::Layer> layers;
  };

  void compare_group(std::span<const LayerSample> samples, std::size_t first, std::size_t count,
                     bool decide, Report& report);

  std::array<Side, 2> sides_;
  double memory_bytes_;
  bool exposing_mends_ = false;
};

}  // namespace foveal::compare
