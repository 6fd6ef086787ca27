#include <unistd.h>

#include "bringup/python_command.h"
#include "bringup/teach/backbone.h"
#include "core/cache_folder.h"
#include "core/errors.h"
#include "core/fail.h"

namespace foveal::teach {

Recipe default_backbone(const std::string& python) {
  namespace fs = std::filesystem;
  constexpr std::string_view kModel = "timm/resnet18.a1_in1k";
  constexpr double kMostSeconds = 1800;
  const fs::path cache = cache_folder();
  require(!cache.empty(),
          "there is no folder to keep a backbone in; set FOVEAL_CACHE, or give --backbone");
  const fs::path folder = cache / "backbones" / kModel;
  if (fs::exists(folder / "backbone.toml")) {
    return Recipe::load(folder / "backbone.toml");
  }
  if (access(python.c_str(), X_OK) != 0) {
    fail(ErrorCode::runtime_missing,
         "give an ONNX image model with its recipe as --backbone; to make one, run `foveal export "
         "{}` "
         "on a machine with `pip install 'foveal[export]'`",
         kModel);
  }
  warn(
      fmt::format("there is no --backbone, so {} (47 MB) is fetched from Hugging Face, once, and "
                  "kept in {}",
                  kModel, folder.string()));
  // Another process may be fetching it too.
  const fs::path draft = fmt::format("{}.{}", folder.string(), getpid());
  const std::optional error = error_of([&] {
    const Json report = run_python_command(
        python, {"export", std::string(kModel), "--output", draft / "backbone.onnx"}, kMostSeconds);
    if (!report.value("agrees", false)) {
      fail(ErrorCode::bad_model, "its export does not give PyTorch's answers");
    }
    std::error_code taken;
    fs::rename(draft, folder, taken);
  });
  fs::remove_all(draft);
  if (error) {
    fail(error->code(), "the default backbone could not be made: {}; or give one as --backbone",
         error->what());
  }
  return Recipe::load(folder / "backbone.toml");
}

}  // namespace foveal::teach
