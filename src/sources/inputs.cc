#include "sources/inputs.h"

#include <algorithm>

#include "core/fail.h"
#include "io/folders.h"

namespace foveal {
namespace {

InputSpec named_input(const Address& given, bool raw) {
  const std::optional medium = video::medium_of(given);
  require(!raw || medium != video::Medium::rtsp, "--raw describes files, and not an RTSP stream");
  return {given, given.shown().rfind('/') + 1, raw ? std::nullopt : medium};
}

/// Throws if saving could overwrite this input.
void require_apart_from(const std::filesystem::path& input,
                        const std::vector<std::filesystem::path>& output_folders) {
  std::error_code absent;
  const bool is_folder = std::filesystem::is_directory(input, absent);
  const std::filesystem::path place =
      std::filesystem::weakly_canonical(std::filesystem::absolute(input), absent);
  for (const std::filesystem::path& folder : output_folders) {
    require(!std::filesystem::equivalent(folder, is_folder ? place : place.parent_path(), absent),
            "results would be saved among the inputs in {}; choose another folder",
            folder.string());
  }
}

}  // namespace

std::string InputSpec::file_stem() const {
  if (video::is_live(medium)) {
    return video::file_stem_of(address);
  }
  return shown() == "-"
             ? "stdin"
             : std::filesystem::path(shown().substr(folder_length)).replace_extension().string();
}

InputList list_inputs(const std::vector<Address>& arguments, bool raw,
                      const std::vector<std::filesystem::path>& output_folders) {
  require(std::ranges::count(arguments, "-", &Address::shown) <= 1,
          "standard input can be read only once");
  InputList inputs;
  std::size_t live = 0;
  for (const Address& address : arguments) {
    const std::string& given = address.shown();
    if (std::error_code absent; !std::filesystem::is_directory(given, absent)) {
      const InputSpec& input = inputs.all.emplace_back(named_input(address, raw));
      inputs.videos += input.medium ? 1 : 0;
      if (video::is_live(input.medium)) {
        ++live;
      } else if (given != "-") {
        require_apart_from(given, output_folders);
      }
      continue;
    }
    require_apart_from(given, output_folders);
    FolderListing listing = list_folder(given, {raw, output_folders});
    inputs.passed_over += listing.passed_over;
    inputs.all.reserve(inputs.all.size() + listing.files.size());
    for (std::string& file : listing.files) {
      const std::size_t folder_length = file.find_first_not_of('/', given.size());
      inputs.all.push_back({Address(std::move(file)), folder_length});
    }
  }
  if (inputs.all.empty()) {
    fail(ErrorCode::bad_image, "there are no images in {}; other files: {}",
         arguments.front().shown(), inputs.passed_over);
  }
  inputs.are_live = live > 0;
  require(live == 0 || live == inputs.all.size(),
          "live sources cannot go with files, which would crowd their frames out; run them apart");
  return inputs;
}

}  // namespace foveal
