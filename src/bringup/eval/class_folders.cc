#include <algorithm>
#include <map>

#include "bringup/eval/dataset.h"
#include "bringup/eval/faults.h"
#include "core/text.h"
#include "io/folders.h"

namespace foveal::eval {

Dataset read_class_folders(const std::filesystem::path& folder, ClassMatcher& classes) {
  std::map<std::string, std::vector<std::string>> images;
  std::size_t loose = 0;
  for (std::string& path : list_images({folder})) {
    const std::size_t start = path.find_first_not_of('/', folder.native().size());
    const std::size_t end = path.find('/', start);
    if (std::error_code unknown;
        end != std::string::npos || std::filesystem::is_directory(path, unknown)) {
      const std::string name = path.substr(start, end - start);
      images[name].push_back(std::move(path));
    } else {
      ++loose;
    }
  }
  require(!images.empty(),
          "{} has no folder for each class, such as cat/ and dog/, which a classifier needs",
          folder.native());
  if (loose > 0) {
    warn(fmt::format("leaving out {} in no class's folder", counted(loose, "image")));
  }

  const auto is_number = [](const auto& each) { return as_class_number(each.first).has_value(); };
  const auto is_label = [&](const auto& each) { return classes.has_label(each.first); };
  const bool are_numbers =
      std::ranges::all_of(images, is_number) && !std::ranges::all_of(images, is_label);
  if (are_numbers) {
    classes.offer_names(folder / "classes.txt");
  }
  Dataset dataset{.format = "folders"};
  Faults faults;
  for (auto& [name, paths] : images) {
    try {
      const std::optional number = are_numbers ? as_class_number(name) : std::nullopt;
      if (const std::optional id = number ? classes.by_number(*number) : classes.by_name(name)) {
        for (std::string& path : paths) {
          dataset.samples.push_back({std::move(path), {Object{*id}}});
        }
      }
    } catch (const Error& error) {
      faults.add((folder / name).native(), error);
    }
  }
  faults.throw_if_any();
  return dataset;
}

}  // namespace foveal::eval
