#include "sinks/file_saver.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <optional>

#include "core/errors.h"
#include "core/fail.h"
#include "core/text.h"
#include "foveal/columns.h"
#include "foveal/io.h"
#include "results/field.h"

namespace foveal {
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

FileSaver::FileSaver(fs::path drawings, const fs::path& outputs)
    : drawings_(std::move(drawings)), outputs_(outputs.empty() ? drawings_ : outputs) {}

std::vector<fs::path> FileSaver::folders() const {
  std::vector<fs::path> all{drawings_, outputs_};
  std::erase(all, fs::path());
  return all;
}

std::string FileSaver::claim_name(const std::string& stem, bool has_frames) {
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

void FileSaver::save(const std::string& claimed, const Frame& frame, Answer& answer) const {
  const Origin& origin = answer.origin;
  const auto& result = std::get<Result>(answer.outcome);
  const std::string name =
      origin.frame ? fmt::format("{}-{:0{}}", claimed, *origin.frame, kFrameDigits) : claimed;
  // Returns the path, or nothing if the file could not be made.
  const auto made = [&answer](const std::string& path,
                              const std::function<void(const std::string&)>& write) {
    const std::optional error = error_of([&] { write(path); });
    answer.file_error = answer.file_error ? answer.file_error : error;
    return error ? "" : path;
  };
  if (!drawings_.empty()) {
    const std::string extension = lowercase(fs::path(origin.source).extension().string());
    const bool is_jpeg = extension == ".jpg" || extension == ".jpeg";
    answer.drawing =
        made(drawings_ / (name + (is_jpeg ? ".jpg" : ".png")),
             [&](const std::string& path) { write_image(path, draw(frame.full(), result)); });
  }
  for (const Column& column : columns(result)) {
    std::string file;
    if (column.kind == Column::Kind::image) {
      file = made(outputs_ / fmt::format("{}.{}.png", name, column.name),
                  [&](const std::string& path) { write_image(path, image_of(column)); });
    } else if (column.kind == Column::Kind::tensor) {
      std::string stem = outputs_ / fmt::format("{}.{}", name, file_safe(column.name));
      while (std::ranges::count(answer.files, stem + ".npy") > 0) {
        stem += '_';
      }
      file = made(stem + ".npy", [&](const std::string& path) { write_npy(path, column.numbers); });
    }
    answer.files.push_back(std::move(file));
  }
}

}  // namespace foveal
