#include "bringup/tune/int8_copy.h"

#include "bringup/python_command.h"
#include "core/fail.h"
#include "graph/model_digest.h"

namespace foveal::tune {

Int8Copy::Int8Copy(const Int8Order& order) {
  const std::filesystem::path recipe = folder_.path() / "float.toml";
  order.recipe.save(recipe);
  std::vector<std::string> command{"quantize", "--output=" + file().string(),
                                   fmt::format("--seconds={}", order.seconds), "--allow-slower",
                                   recipe};
  for (const std::string& image : order.images) {
    command.push_back(std::filesystem::absolute(image));
  }
  const Json report = run_python_command(order.python, command, order.most_seconds);
  if (const Json& reasons = report["reasons"]; !reasons.empty()) {
    fault_ = reasons.front().get<std::string>();
  }
}

std::filesystem::path Int8Copy::keep_beside(const std::filesystem::path& recipe) const {
  const std::filesystem::path kept =
      recipe.parent_path() /
      fmt::format("{}-int8-{:.8}.onnx", recipe.stem().string(), model_digest(file()));
  write_file(kept, read_file(file(), ErrorCode::bad_model));
  return kept;
}

}  // namespace foveal::tune
