#include "pipeline/executors/tile_executor.h"

#include <algorithm>
#include <span>
#include <vector>

#include "pipeline/executors/image_binder.h"
#include "pipeline/executors/timings.h"
#include "pipeline/executors/wrapper.h"

namespace foveal {
namespace {

class TileExecutor final : public Wrapper {
 public:
  TileExecutor(std::unique_ptr<Executor> inner, const Resolved& resolved, std::size_t batch)
      : Wrapper(std::move(inner)), resolved_(resolved), batch_(batch) {}

  std::vector<Result> run(std::span<const FramePart> parts) override {
    std::vector<Result> results(parts.size());
    std::ranges::transform(parts, results.begin(),
                           [this](const FramePart& part) { return run_tiles(part); });
    return results;
  }

  /// One frame's tiles fill the batch.
  std::size_t verified_batch_size() override { return 1; }

 private:
  Result run_tiles(const FramePart& part) {
    const TileGrid grid(resolved_.tile, part.pixels.size(), region_of(part, resolved_.preprocess));
    std::vector<FramePart> tiles(grid.passes().size(), part);
    for (std::size_t i = 0; i < tiles.size(); ++i) {
      const Rect& pass = grid.passes()[i];
      const Rect core = i < grid.tiles().size() ? grid.core(i) : pass;
      tiles[i].box = box_of(pass);
      tiles[i].tile_core = Rect{core.x - pass.x, core.y - pass.y, core.width, core.height};
    }
    return merge(grid, run_in_batches(*inner_, tiles, batch_));
  }

  /// Its times are the sums of the tiles'.
  [[nodiscard]] Result merge(const TileGrid& grid, std::span<const Result> tiles) const {
    Stopwatch stopwatch(spans_);
    const Result& first = tiles.front();
    Result merged{.fields = first.fields,
                  .size = grid.frame(),
                  .backend = first.backend,
                  .device = first.device,
                  .fallback = first.fallback};
    for (const FieldInfo& field : merged.fields) {
      field_named(field.name).merge_tiles(grid, tiles, resolved_.decoding.reporting, merged);
    }
    for (const Result& tile : tiles) {
      add_stages(tile.ms, merged.ms);
    }
    merged.ms.decode += stopwatch.lap("decode");
    return merged;
  }

  const Resolved& resolved_;
  std::size_t batch_;
};

}  // namespace

std::unique_ptr<Executor> make_tile_executor(std::unique_ptr<Executor> inner,
                                             const Resolved& resolved, std::size_t batch) {
  return std::make_unique<TileExecutor>(std::move(inner), resolved, batch);
}

}  // namespace foveal
