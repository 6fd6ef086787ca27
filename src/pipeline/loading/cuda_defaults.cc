#include "pipeline/loading/cuda_defaults.h"

#include <algorithm>
#include <filesystem>
#include <string_view>

#include "backends/run_keys.h"
#include "core/fail.h"
#include "pipeline/stages/staged_model.h"

namespace foveal {

std::unique_ptr<Model> load_with_cuda_defaults(const Entries& entries, RunOptions& first,
                                               const ModelLoader& load) {
  const auto refuse = [](bool is_wrong, std::string_view problem) {
    if (is_wrong) {
      fail(ErrorCode::bad_recipe, "{}", problem);
    }
  };
  bool uses_cuda = false;
  bool has_graph = false;
  std::unique_ptr<Model> whole =
      load_stages(entries, first, [&](const std::filesystem::path& path, const RunOptions& run) {
        std::unique_ptr<Model> model = load(path, run);
        refuse(
            model->device() != "cuda" && run.cuda != CudaOptions(),
            fmt::format("the keys of run.cuda are for the device cuda, not {}", model->device()));
        uses_cuda |= model->device() == "cuda";
        has_graph |= run.cuda.graph;
        return model;
      });
  if (uses_cuda) {
    const int asked = run_table().read(entries).streams;
    refuse(has_graph && asked > 1,
           "run.streams must be 1 with run.cuda.graph, whose capture forbids other threads to use "
           "CUDA");
    const int usual = has_graph ? 1 : kUsualCudaStreams;
    first.streams = std::min(first.streams, asked > 0 ? asked : usual);
  }
  return whole;
}

}  // namespace foveal
