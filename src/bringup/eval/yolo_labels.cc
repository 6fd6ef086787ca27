// A text file for each image, with a line "class x y width height" for each object. The box is
// its centre and size, as fractions of the image's.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "bringup/eval/dataset.h"
#include "bringup/eval/faults.h"
#include "core/text.h"
#include "io/files.h"
#include "io/folders.h"

namespace foveal::eval {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kYoloLine = "a line is 'class x y width height'";

double read_number(std::string_view word) {
  const std::string_view digits = word.substr(word.starts_with('+') ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error == std::errc() && end == digits.data() + digits.size() && std::isfinite(value)) {
    return value;
  }
  if (std::ranges::count(word, ',') == 1 && word.find_first_of(".;") == std::string_view::npos &&
      !word.ends_with(',')) {
    fail(ErrorCode::bad_file, "'{}' has a decimal comma; write a point", word);
  }
  fail(ErrorCode::bad_file, "'{}' is no number; {}, with spaces between", word, kYoloLine);
}

std::vector<double> read_numbers(std::string_view line) {
  std::vector<double> numbers;
  for (line = trim(line); !line.empty(); line = trim(line)) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    numbers.push_back(read_number(word));
    line.remove_prefix(word.size());
  }
  return numbers;
}

void require_a_box(const std::vector<double>& numbers) {
  if (numbers.size() == 6) {
    fail(ErrorCode::bad_file, "there are 6 numbers, as in a prediction with its score; {}",
         kYoloLine);
  }
  if (numbers.size() != 5) {
    fail(ErrorCode::bad_file, "it has {}{}; {}", counted(numbers.size(), "number"),
         numbers.size() > 5 ? ", as a polygon, a turned box or key points have" : "", kYoloLine);
  }
  if (numbers[0] < 0 || numbers[0] > 1e9 || numbers[0] != std::floor(numbers[0])) {
    fail(ErrorCode::bad_file, "{} is no class number; {}", numbers[0], kYoloLine);
  }
  // Labelling tools round, and let a box overhang a little.
  constexpr double kSlack = 0.01;
  const auto box = std::span(numbers).subspan(1);
  if (const double largest = std::ranges::max(box); largest > 1 + kSlack) {
    fail(ErrorCode::bad_file, "{} is no fraction of the image's size{}", largest,
         largest >= 2 ? "; if these are pixels, divide them by its width and height" : "");
  }
  if (std::min(box[0], box[1]) < -kSlack || std::min(box[2], box[3]) < 0) {
    fail(ErrorCode::bad_file, "{} is negative; {}", std::ranges::min(box), kYoloLine);
  }
}

/// Stops at the file's first fault.
std::vector<Object> read_objects(const fs::path& file, ClassMatcher& classes, Faults& faults) {
  const std::string text = read_text(file, ErrorCode::bad_file);
  std::vector<Object> objects;
  int line_number = 0;
  try {
    for (const auto piece : std::views::split(text, '\n')) {
      ++line_number;
      const std::string_view line(piece.begin(), piece.end());
      const std::vector<double> v = read_numbers(line.substr(0, line.find('#')));
      if (v.empty()) {
        continue;
      }
      require_a_box(v);
      if (const std::optional id = classes.by_number(static_cast<int>(v[0]))) {
        objects.push_back({*id, {v[1] - v[3] / 2, v[2] - v[4] / 2, v[3], v[4]}});
      }
    }
  } catch (const Error& error) {
    faults.add(fmt::format("{}: line {}", file.native(), line_number), error);
  }
  return objects;
}

/// The path with its last folder `images` turned into `labels`, or an empty one.
fs::path in_labels_folder(const fs::path& path) {
  for (const std::string& text : {"/" + path.native(), "/" + fs::absolute(path).native()}) {
    if (const std::size_t at = text.rfind("/images/"); at != std::string::npos) {
      return std::string(text).replace(at + 1, 6, "labels").substr(1);
    }
  }
  return {};
}

/// An empty path if the image has none. A link to nothing is one, so that reading it fails.
fs::path label_file_of(const fs::path& image) {
  for (fs::path file : {in_labels_folder(image), image}) {
    for (const char* extension : {".txt", ".TXT"}) {
      if (std::error_code absent;
          !file.empty() &&
          fs::exists(fs::symlink_status(file.replace_extension(extension), absent))) {
        return file;
      }
    }
  }
  return {};
}

/// Objects whose image is gone would otherwise leave the count without a word.
void warn_of_orphans(const std::set<fs::path>& used) {
  std::set<fs::path> folders;
  for (const fs::path& file : used) {
    folders.insert(file.parent_path());
  }
  std::set<fs::path> orphans;
  for (const fs::path& folder : folders) {
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const fs::path& file = entry.path();
      const std::string name = lowercase(file.filename().native());
      if (name.ends_with(".txt") && !used.contains(file) && !name.starts_with('.') &&
          !name.starts_with("readme") && name != "classes.txt" && name != "labels.txt") {
        orphans.insert(file);
      }
    }
  }
  if (!orphans.empty()) {
    warn(fmt::format("leaving out {} with no image, such as {}",
                     counted(orphans.size(), "label file"), orphans.begin()->native()));
  }
}

/// Where LabelImg, Label Studio, Darknet, Roboflow and Ultralytics leave the names.
void offer_class_names(const fs::path& folder, const fs::path& label_file, ClassMatcher& classes) {
  classes.offer_names(label_file.parent_path() / "classes.txt");
  std::vector<fs::path> homes{folder};
  // The root of a data set is above its `labels`, and may be above a split such as `valid` too.
  if (const std::string text = fs::absolute(label_file).lexically_normal();
      text.rfind("/labels/") != std::string::npos) {
    const fs::path root = text.substr(0, text.rfind("/labels/"));
    homes.push_back(root);
    if (const fs::path split = root.filename();
        split == "train" || split == "val" || split == "valid" || split == "test") {
      homes.push_back(root.parent_path());
    }
  }
  for (const fs::path& home : homes) {
    for (const char* name : {"classes.txt", "classes.TXT", "data.yaml", "data.YAML", "data.yml",
                             "dataset.yaml", "obj.names"}) {
      classes.offer_names(home / name);
    }
  }
}

}  // namespace

std::optional<Dataset> read_yolo_labels(const fs::path& folder, ClassMatcher& classes) {
  const fs::path images = fs::is_directory(folder / "images") ? folder / "images" : folder;
  Dataset dataset{.format = "yolo", .in_fractions = true};
  std::set<fs::path> used;
  Faults faults;
  for (std::string& image : list_images({images})) {
    const fs::path file = label_file_of(image);
    dataset.samples.push_back({std::move(image)});
    if (file.empty()) {
      ++dataset.unlabelled;
      continue;
    }
    if (used.empty()) {
      offer_class_names(folder, file, classes);
    }
    if (!used.insert(file).second) {
      warn(fmt::format("{} labels more than one image", file.native()));
    }
    dataset.samples.back().objects = read_objects(file, classes, faults);
  }
  faults.throw_if_any();
  if (used.empty()) {
    return std::nullopt;
  }
  warn_of_orphans(used);
  dataset.covered = classes.covered();
  return dataset;
}

}  // namespace foveal::eval
