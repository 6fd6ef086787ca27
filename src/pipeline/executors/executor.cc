#include "pipeline/executors/executor.h"

#include <algorithm>
#include <iterator>

#include "pipeline/executors/cascade_executor.h"
#include "pipeline/executors/code_executor.h"
#include "pipeline/executors/model_executor.h"
#include "pipeline/executors/tile_executor.h"
#include "pipeline/loading/no_model.h"

namespace foveal {

std::unique_ptr<Executor> make_executor(const LoadedModel& loaded, const ExecutorOptions& options) {
  std::unique_ptr<Executor> executor =
      has_model(*loaded.model) ? make_model_executor(loaded, options.warms_up) : nullptr;
  if (loaded.resolved.tile.enabled) {
    const std::size_t batch = options.batches_tiles ? executor->verified_batch_size() : 1;
    executor = make_tile_executor(std::move(executor), loaded.resolved, batch);
  }
  if (loaded.resolved.codes.enabled) {
    executor = make_code_executor(std::move(executor), loaded);
  }
  return loaded.later.empty() ? std::move(executor)
                              : make_cascade_executor(std::move(executor), loaded);
}

std::vector<Result> run_in_batches(Executor& executor, std::span<const FramePart> parts,
                                   std::size_t batch) {
  std::vector<Result> results;
  results.reserve(parts.size());
  while (results.size() < parts.size()) {
    const std::size_t count = std::min(batch, parts.size() - results.size());
    std::ranges::move(executor.run(parts.subspan(results.size(), count)),
                      std::back_inserter(results));
  }
  return results;
}

}  // namespace foveal
