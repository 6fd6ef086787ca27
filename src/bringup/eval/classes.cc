#include "bringup/eval/classes.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "core/fail.h"
#include "core/text.h"
#include "io/files.h"
#include "io/labels.h"

namespace foveal::eval {
namespace {

constexpr std::size_t kSynsetLength = 9;

/// The WordNet id, such as "n01440764", that a text starts with, or "".
std::string_view leading_synset(std::string_view text) {
  const bool has_one = text.starts_with('n') && std::min(text.find_first_not_of("0123456789", 1),
                                                         text.size()) == kSynsetLength;
  return text.substr(0, has_one ? kSynsetLength : 0);
}

std::string plain_spelling(std::string_view name) {
  // PASCAL VOC's and Darknet's words for four of COCO's classes.
  constexpr auto kSynonyms =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"aeroplane", "airplane"},
                                                                    {"motorbike", "motorcycle"},
                                                                    {"sofa", "couch"},
                                                                    {"tvmonitor", "tv"}});
  std::string plain = lowercase(name);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  for (const auto& [word, usual] : kSynonyms) {
    if (plain == word) {
      return std::string(usual);
    }
  }
  return plain;
}

std::vector<std::string> spellings_of(std::string_view name) {
  std::vector<std::string> spellings{plain_spelling(name)};
  for (const auto part : std::views::split(name, ',')) {
    spellings.push_back(plain_spelling({part.begin(), part.end()}));
  }
  std::erase(spellings, "");
  return spellings;
}

bool share_a_spelling(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::ranges::find_first_of(a, b) != a.end();
}

/// A place in a model's output that no data set has a class for.
bool is_filler(const std::string& label) {
  const std::string plain = plain_spelling(label);
  return plain == "background" || plain == "???" || plain == "n/a";
}

}  // namespace

std::optional<int> as_class_number(std::string_view text) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole = error == std::errc() && end == text.data() + text.size() && number >= 0;
  return is_whole ? std::optional(number) : std::nullopt;
}

ClassList::ClassList(std::vector<std::string> labels, std::string_view text)
    : names(std::move(labels)), synsets(names.size()) {
  std::ranges::transform(names, std::back_inserter(spellings), spellings_of);
  // Reading labels drops their synsets. Each stands just before its name, with only marks between.
  for (std::size_t id = 0, from = 0; id < names.size(); ++id) {
    const std::size_t at = text.find(names[id], from);
    if (at == std::string_view::npos) {
      continue;
    }
    const std::string_view before = text.substr(0, text.find_last_not_of(" \t:,\"'", at - 1) + 1);
    if (at > 0 && before.size() >= kSynsetLength) {
      synsets[id] = leading_synset(before.substr(before.size() - kSynsetLength));
    }
    from = at + names[id].size();
  }
}

ClassMatcher::ClassMatcher(const std::vector<std::string>& labels,
                           const std::filesystem::path& labels_file, const Options& options)
    : options_(options),
      model_(labels, labels_file.empty() ? "" : read_text(labels_file, ErrorCode::bad_file)) {
  require(options.classes.empty() || !options.offset,
          "--classes and --offset both say what the data's class numbers mean; give one");
  if (!options.classes.empty()) {
    require(!labels.empty(), "--classes matches names, and the model has none; give --labels FILE");
    read_names(options.classes);
  }
}

void ClassMatcher::offer_names(const std::filesystem::path& file) {
  if (std::error_code absent; data_file_.empty() && !options_.offset && !model_.names.empty() &&
                              std::filesystem::is_regular_file(file, absent)) {
    read_names(file);
  }
}

void ClassMatcher::read_names(const std::filesystem::path& file) {
  const std::string text = read_text(file, ErrorCode::bad_file);
  data_ = {parse_labels(text, file.native()), text};
  data_file_ = file;
  // Only their places tell ImageNet's two kinds of "crane" apart.
  const std::ptrdiff_t shift = std::ssize(model_.names) - std::ssize(data_.names);
  if ((shift == 0 || (shift == 1 && is_filler(model_.names.front()))) &&
      std::ranges::equal(data_.spellings, model_.spellings | std::views::drop(shift),
                         share_a_spelling)) {
    shift_ = shift;
  }
}

bool ClassMatcher::has_label(std::string_view name) const {
  return std::ranges::count(model_.names, name) > 0;
}

std::optional<int> ClassMatcher::mapped(const std::string& name) {
  const std::string& target = options_.map.at(name);
  mapped_.insert(name);
  if (target.empty()) {
    return std::nullopt;
  }
  const std::set<std::string> ways = ways_;
  const std::optional number = has_label(target) ? std::nullopt : as_class_number(target);
  const int class_id = number ? *number : named(target, {});
  require(model_.names.empty() || class_id < std::ssize(model_.names),
          "--map {}={}: the model's classes go from 0 to {}", name, target,
          model_.names.size() - 1);
  ways_ = ways;
  ways_.insert("map");
  return class_id;
}

int ClassMatcher::named(std::string_view name, std::string_view synset) {
  require(!model_.names.empty(),
          "the model names no classes, so none is known to be '{}'; give --labels FILE", name);
  if (const auto found = std::ranges::find(model_.synsets, synset);
      !synset.empty() && found != model_.synsets.end()) {
    ways_.insert("synset");
    return found - model_.synsets.begin();
  }
  const std::vector<std::string> spellings = spellings_of(name);
  // The ids that have the very name, the same but for case and spaces, and a part in common.
  std::array<std::vector<int>, 3> ranks;
  for (int id = 0; id < std::ssize(model_.names); ++id) {
    if (model_.names[id] == name) {
      ranks[0].push_back(id);
    } else if (share_a_spelling(model_.spellings[id], spellings)) {
      ranks[model_.spellings[id].front() == spellings.front() ? 1 : 2].push_back(id);
    }
  }
  for (const std::vector<int>& ids : ranks) {
    require(ids.size() <= 1, "'{0}' could be the model's class {1}; say which with --map '{0}={2}'",
            name, fmt::join(ids, " or "), ids.empty() ? 0 : ids.front());
    if (!ids.empty()) {
      ways_.insert("name");
      return ids.front();
    }
  }
  require(leading_synset(name).empty(),
          "the model's labels have no synset {}; give --classes FILE, with lines such as "
          "'n01440764 tench'",
          name);
  const std::vector<std::string_view> candidates(model_.names.begin(), model_.names.end());
  const std::string_view near = nearest(name, candidates);
  fail(ErrorCode::bad_argument,
       "the model has no class '{0}'; tie it to one with --map '{0}={1}', or leave it out with "
       "--map '{0}='",
       name, near.empty() ? "LABEL" : near);
}

std::optional<int> ClassMatcher::by_name(std::string_view name) {
  if (options_.map.contains(std::string(name))) {
    return mapped(std::string(name));
  }
  const std::string_view synset = leading_synset(name);
  if (const auto found = std::ranges::find(data_.synsets, synset);
      !synset.empty() && found != data_.synsets.end()) {
    ways_.insert("synset");
    return listed(found - data_.synsets.begin());
  }
  return named(name, synset);
}

std::optional<int> ClassMatcher::listed(int number) {
  if (number >= std::ssize(data_.names)) {
    fail(ErrorCode::bad_file, "class {} is out of range: {} names those from 0 to {}", number,
         data_file_.native(), data_.names.size() - 1);
  }
  if (options_.map.contains(data_.names[number])) {
    return mapped(data_.names[number]);
  }
  if (shift_) {
    ways_.insert("name");
    return number + *shift_;
  }
  return named(data_.names[number], data_.synsets[number]);
}

int ClassMatcher::counted_as(int number) {
  if (const auto filler = std::ranges::find_if(model_.names, is_filler);
      !options_.offset && filler != model_.names.end()) {
    fail(ErrorCode::bad_argument,
         "the model's class {} is '{}', which the data's numbers may or may not count; name them "
         "with --classes FILE, or give --offset N to add to them",
         filler - model_.names.begin(), *filler);
  }
  const std::int64_t class_id = std::int64_t{number} + options_.offset.value_or(0);
  constexpr std::int64_t kMostClasses = 1'000'000;
  const std::int64_t count = model_.names.empty() ? kMostClasses : std::ssize(model_.names);
  if (class_id < 0 || class_id >= count) {
    fail(ErrorCode::bad_file,
         "class {} is out of range: the model's go from 0 to {}. If the data counts from 1, give "
         "--offset=-1",
         class_id, count - 1);
  }
  ways_.insert("number");
  return static_cast<int>(class_id);
}

std::optional<int> ClassMatcher::by_number(int number) {
  if (const std::string text = std::to_string(number); options_.map.contains(text)) {
    return mapped(text);
  }
  return data_file_.empty() ? counted_as(number) : listed(number);
}

std::optional<std::set<int>> ClassMatcher::covered() {
  if (data_file_.empty() && (options_.map.empty() || model_.names.empty())) {
    return std::nullopt;
  }
  const std::set<std::string> ways = ways_;
  const std::ptrdiff_t count = data_file_.empty()
                                   ? std::ssize(model_.names) - options_.offset.value_or(0)
                                   : std::ssize(data_.names);
  std::set<int> ids;
  for (const auto& [name, target] : options_.map) {
    if (mapped_.contains(name)) {
      ids.insert(mapped(name).value_or(-1));
    }
  }
  for (int number = 0; number < count; ++number) {
    try {
      ids.insert(by_number(number).value_or(-1));
    } catch (const Error&) {
      // A class that the model lacks is a fault only where an object has it.
      continue;
    }
  }
  ways_ = ways;
  return ids;
}

void ClassMatcher::describe(Report& report) const {
  report.matched_by.assign(ways_.begin(), ways_.end());
  report.classes_file = data_file_;
  for (const auto& [name, target] : options_.map) {
    if (!mapped_.contains(name)) {
      warn(fmt::format("--map names '{}', which is no class of the data", name));
    }
  }
  if (model_.names.empty() && ways_.contains("number")) {
    warn("the model names no classes, so the data's numbers are taken for its own, unchecked");
  }
}

}  // namespace foveal::eval
