// A text file for each image, with a line for each object: its class, and then its box's centre and
// size, those and its key points, or its polygon. All are fractions of the image's size.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "bringup/eval/label_files.h"
#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"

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

void require_fractions(std::span<const double> values) {
  // Labelling tools round, and let a box overhang a little.
  constexpr double kSlack = 0.01;
  if (const double largest = std::ranges::max(values); largest > 1 + kSlack) {
    fail(ErrorCode::bad_file, "{} is no fraction of the image's size{}", largest,
         largest >= 2 ? "; if these are pixels, divide them by its width and height" : "");
  }
  if (const double least = std::ranges::min(values); least < -kSlack) {
    fail(ErrorCode::bad_file, "{} is negative; {}", least, kYoloLine);
  }
}

Object boxed(std::span<const double> v) {
  require_fractions(v.first(4));
  if (std::min(v[2], v[3]) < 0) {
    fail(ErrorCode::bad_file, "{} is negative; {}", std::min(v[2], v[3]), kYoloLine);
  }
  return {.bounds = {v[0] - v[2] / 2, v[1] - v[3] / 2, v[2], v[3]}};
}

/// A turned box may reach out of its image.
Object outlined(std::span<const double> v, bool may_overhang) {
  if (!may_overhang || std::ranges::max(v) >= 2 || std::ranges::min(v) <= -1) {
    require_fractions(v);
  }
  Object object{.polygons = {{}}};
  for (std::size_t i = 0; i < v.size(); i += 2) {
    object.polygons.front().push_back({v[i], v[i + 1]});
  }
  object.bounds = bounds_around(object.polygons);
  return object;
}

Object posed(std::span<const double> v, std::size_t step) {
  Object object = boxed(v);
  for (v = v.subspan(4); !v.empty(); v = v.subspan(step)) {
    const bool is_labelled = step == 3 ? v[2] > 0 : v[0] >= 0 && v[1] >= 0;
    if (is_labelled) {
      require_fractions(v.first(2));
    }
    object.keypoints.push_back(
        {static_cast<float>(v[0]), static_cast<float>(v[1]), is_labelled ? 1.F : 0});
  }
  return object;
}

/// The model tells a polygon from key points, since their counts do not. `v` follows the class.
Object object_in(std::span<const double> v, const Needs& needs) {
  const bool takes_polygons = needs.basis != Basis::boxes && needs.basis != Basis::keypoints;
  if (v.size() == 4) {
    return boxed(v);
  }
  if (takes_polygons && v.size() >= 6 && v.size() % 2 == 0) {
    return outlined(v, needs.basis == Basis::corners);
  }
  if (needs.points > 0 && (v.size() == 4 + 2 * needs.points || v.size() == 4 + 3 * needs.points)) {
    return posed(v, (v.size() - 4) / needs.points);
  }
  if (v.size() == 5) {
    fail(ErrorCode::bad_file, "there are 6 numbers, as in a prediction with its score; {}",
         kYoloLine);
  }
  const std::string numbers = counted(v.size() + 1, "number");
  if (needs.points > 0) {
    fail(ErrorCode::bad_file, "it has {}; {}, and then the model's {}", numbers, kYoloLine,
         counted(needs.points, "key point"));
  }
  if (takes_polygons) {
    fail(ErrorCode::bad_file, "it has {}; a line is 'class x y x y x y ...'", numbers);
  }
  fail(ErrorCode::bad_file, "it has {}{}; {}", numbers,
       v.size() > 4 ? ", as a polygon, a turned box or key points have" : "", kYoloLine);
}

}  // namespace

void read_yolo_file(const LabelFile& file) {
  const std::string text = read_text(file.path, ErrorCode::bad_file);
  int line_number = 0;
  try {
    for (const auto piece : std::views::split(text, '\n')) {
      ++line_number;
      const std::string_view line(piece.begin(), piece.end());
      const std::vector<double> v = read_numbers(line.substr(0, line.find('#')));
      if (v.empty()) {
        continue;
      }
      Object object = object_in(std::span(v).subspan(1), file.needs);
      if (v[0] < 0 || v[0] > 1e9 || v[0] != std::floor(v[0])) {
        fail(ErrorCode::bad_file, "{} is no class number; {}", v[0], kYoloLine);
      }
      if (const std::optional id = file.classes.by_number(static_cast<int>(v[0]))) {
        object.class_id = *id;
        file.sample.objects.push_back(std::move(object));
      }
    }
  } catch (const Error& error) {
    fail(error.code(), "line {}: {}", line_number, error.what());
  }
}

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

}  // namespace foveal::eval
