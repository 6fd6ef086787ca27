#include "cli/saver.h"

#include <algorithm>
#include <cctype>

#include "core/fail.h"
#include "core/text.h"
#include "foveal/io.h"

namespace foveal::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kFrameDigits = 6;

/// "belt" for "belt-000042".
std::optional<std::string> before_frame_number(const std::string& name) {
  const std::size_t dash = name.find_last_not_of("0123456789");
  return dash != std::string::npos && name[dash] == '-' && name.size() - dash > kFrameDigits
             ? std::optional(name.substr(0, dash))
             : std::nullopt;
}

/// A tensor's name may hold "/" or "..".
std::string file_safe(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return name;
}

}  // namespace

Saver::Saver(fs::path drawings, const fs::path& outputs)
    : drawings_(std::move(drawings)), outputs_(outputs.empty() ? drawings_ : outputs) {}

std::vector<fs::path> Saver::folders() const {
  std::vector<fs::path> all{drawings_, outputs_};
  std::erase(all, fs::path());
  return all;
}

void Saver::require_apart_from(const fs::path& input) const {
  std::error_code absent;
  const bool is_folder = fs::is_directory(input, absent);
  const fs::path place = fs::weakly_canonical(fs::absolute(input), absent);
  for (const fs::path& folder : folders()) {
    require(!fs::equivalent(folder, is_folder ? place : place.parent_path(), absent),
            "results would be saved among the inputs in {}; choose another folder",
            folder.string());
  }
}

std::string Saver::claim_name(const std::string& stem, bool has_frames) {
  if (outputs_.empty()) {
    return {};
  }
  const auto claim = [&](const std::string& name) {
    if (has_frames) {
      return !look_alikes_.contains(name) && sequences_.insert(name).second;
    }
    if (const std::optional sequence = before_frame_number(name)) {
      if (sequences_.contains(*sequence)) {
        return false;
      }
      look_alikes_.insert(*sequence);
    }
    return names_.insert(name).second;
  };
  std::string name = stem;
  for (int copy = 2; !claim(name); ++copy) {
    name = fmt::format("{}-{}", stem, copy);
  }
  return name;
}

void Saver::save(const std::string& claimed, const Frame& frame, const Result& result,
                 Source& source) const {
  const std::string name =
      source.frame ? fmt::format("{}-{:0{}}", claimed, *source.frame, kFrameDigits) : claimed;
  // Returns the path, or nothing if the file could not be made.
  const auto made = [&source](const std::string& path,
                              const std::function<void(const std::string&)>& write) {
    const std::optional error = error_of([&] { write(path); });
    source.output_error = source.output_error ? source.output_error : error;
    return error ? "" : path;
  };
  if (!drawings_.empty()) {
    const std::string extension = lowercase(fs::path(source.path).extension().string());
    const bool is_jpeg = extension == ".jpg" || extension == ".jpeg";
    source.drawing =
        made(drawings_ / (name + (is_jpeg ? ".jpg" : ".png")),
             [&](const std::string& path) { write_image(path, draw(frame.whole(), result)); });
  }
  if (outputs_.empty()) {
    return;
  }
  if (result.mask.width > 0) {
    source.mask = made(outputs_ / (name + ".mask.png"),
                       [&](const std::string& path) { write_image(path, result.mask); });
  }
  for (const NamedTensor& output : result.outputs) {
    std::string stem = outputs_ / fmt::format("{}.{}", name, file_safe(output.name));
    while (std::ranges::count(source.tensors, stem + ".npy") > 0) {
      stem += '_';
    }
    source.tensors.push_back(
        made(stem + ".npy", [&](const std::string& path) { write_npy(path, output.tensor); }));
  }
}

}  // namespace foveal::cli
