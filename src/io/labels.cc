#include "io/labels.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/text.h"
#include "foveal/io.h"
#include "io/files.h"
#include "io/label_table.h"
#include "io/labels_csv.h"
#include "io/unicode.h"

namespace foveal {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kMarks = ":,;\t";
constexpr std::string_view kRemedy = "write every line as `id: name`, or the names as a JSON array";

/// Split as `id name` if it is a number, a separator and more.
struct Line : LabelRow {
  /// "3: cat" or "3,cat" can only be an id and a name, unlike "3 mm bolt" or "16:9".
  bool is_marked = false;

  [[nodiscard]] bool has_id() const { return !id.empty(); }
  [[nodiscard]] bool is_zero() const { return id.find_first_not_of('0') == std::string_view::npos; }
  [[nodiscard]] bool starts_a_count() const {
    return is_zero() || id.substr(id.find_first_not_of('0')) == "1";
  }
};

/// Removes the quotes that CSV and YAML put round a name.
std::string unquote(std::string_view text) {
  if (text.size() < 2 || text.front() != text.back() || (text[0] != '"' && text[0] != '\'')) {
    return std::string(text);
  }
  std::string name;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    name += text[i];
    i += text[i] == text[0] && text[i + 1] == text[0] ? 1 : 0;
  }
  return name;
}

Line split_line(std::size_t number, std::string_view text) {
  const std::size_t quote = text.starts_with('"') ? 1 : 0;
  const std::size_t digits_end = text.find_first_not_of(kDigits, quote);
  if (digits_end == quote || digits_end == std::string_view::npos ||
      (quote == 1 && text[digits_end] != '"')) {
    return {{number, text}};
  }
  const std::string_view rest = text.substr(digits_end + quote);
  const std::size_t next = std::min(rest.find_first_not_of(' '), rest.size());
  const bool has_mark = next < rest.size() && kMarks.find(rest[next]) != std::string_view::npos;
  if (!has_mark && next == 0) {
    return {{number, text}};
  }
  std::string_view name = rest.substr(has_mark ? next + 1 : next);
  // A spreadsheet ends a row with a separator for each empty column.
  while (has_mark && name.ends_with(rest[next])) {
    name.remove_suffix(1);
  }
  const bool joins_digits = rest.find_first_of(kDigits) == 1 && rest.front() != '\t';
  return {{number, text, text.substr(quote, digits_end - quote), trim(name)},
          has_mark && !joins_digits};
}

std::vector<Line> split_lines(std::string_view text, const LabelTable& table) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view whole = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), whole.size() + 1));
    const std::string_view line = trim(whole);
    if (std::ranges::any_of(line, [](unsigned char c) { return c < ' ' && c != '\t'; })) {
      table.reject(number, "it has control characters; save the labels as UTF-8 text");
    }
    // A spreadsheet saves an empty row as its separators.
    const bool is_empty_row = line.find_first_not_of(kMarks) == std::string_view::npos &&
                              !lines.empty() && lines.back().has_id();
    if (!line.empty() && !is_empty_row) {
      lines.push_back(split_line(number, line));
    }
  }
  return lines;
}

std::size_t count_distinct(const std::vector<Line>& lines, std::string_view LabelRow::* part) {
  std::set<std::string_view> distinct;
  for (const Line& line : lines) {
    distinct.insert(line.*part);
  }
  return distinct.size();
}

/// Whether the numbers that begin lines are ids, and not part of the names. Stops if it cannot
/// tell.
bool has_ids(const std::vector<Line>& lines, const LabelTable& table) {
  std::vector<Line> numbered;
  std::ranges::copy_if(lines, std::back_inserter(numbered), &Line::has_id);
  const bool counts = std::ranges::any_of(numbered, &Line::starts_a_count);
  if (numbered.size() < lines.size()) {
    const bool is_most = 2 * numbered.size() > lines.size();
    if (std::ranges::count_if(numbered, &Line::is_marked) > 1 ||
        (counts && numbered.size() > 1 && (is_most || numbered.front().is_zero()))) {
      const Line& odd = *std::ranges::find(lines, false, &Line::has_id);
      table.reject(odd.number,
                   fmt::format("'{}' has no id, but other lines have; {}", odd.text, kRemedy));
    }
    return false;
  }
  if (std::ranges::any_of(lines, &Line::is_marked)) {
    return true;
  }
  // Ids count from 0 or 1 and their names differ, unlike "10 mm", "12 mm" or "1 euro", "2 euro".
  const bool names_differ = 4 * count_distinct(lines, &Line::name) > 3 * lines.size();
  if (counts && (names_differ || (lines.front().is_zero() && lines.size() > 3))) {
    return true;
  }
  if (!counts && (!names_differ || count_distinct(lines, &Line::id) < lines.size())) {
    return false;
  }
  table.reject(lines.front().number,
               fmt::format("the number in '{}' could be an id or part of the name; {}",
                           lines.front().text, kRemedy));
}

/// With no heading, the numbers in "crack,0" and "dent,1" may be ids, counts or parts of names.
void refuse_ids_after_names(const std::vector<Line>& lines, const LabelTable& table) {
  std::vector<Line> numbered;
  for (Line line : lines) {
    const std::string_view rest =
        line.text.substr(std::min(line.text.find_first_of(kMarks), line.text.size() - 1) + 1);
    line.id = trim(rest.substr(0, rest.find_first_of(kMarks)));
    if (line.has_id() && line.id.find_first_not_of(kDigits) == std::string_view::npos) {
      numbered.push_back(line);
    }
  }
  const auto found = std::ranges::find_if(numbered, &Line::starts_a_count);
  if (found != numbered.end() && 2 * numbered.size() > lines.size()) {
    table.reject(found->number,
                 fmt::format("the number in '{}' could be an id or part of the name; start the "
                             "file with the heading `name,id`, or {}",
                             found->text, kRemedy));
  }
}

/// "n01440764 tench" without its WordNet id.
std::string_view drop_synset(std::string_view name) {
  const bool has_synset = name.starts_with('n') && name.find_first_not_of(kDigits, 1) == 9 &&
                          name.find_first_of(" \t:,") == 9;
  return has_synset ? trim(name.substr(10)) : name;
}

/// A comment, a piece of another format, or a table's row whose id is written like "1.0".
bool is_syntax(std::string_view text) {
  const std::size_t cell_end = text.find_first_of(",;\t");
  const bool has_real_id = text.find_first_of(kDigits) == 0 &&
                           text.find_first_of(".E") < cell_end && cell_end < text.size() &&
                           cell_end == text.find_first_not_of("0123456789.E+");
  return has_real_id || text.starts_with("# ") || text.starts_with("//") ||
         text.starts_with("```") || text.ends_with('{');
}

/// Here a line's place is its id, so whatever may not be a name would shift all that follow.
void add_plain_names(const std::vector<Line>& lines, LabelTable& table) {
  if (lines.size() == 1 && lines[0].text.find_first_of(",;") != std::string_view::npos) {
    table.reject(lines[0].number, "it could be one name or several; write one name a line");
  }
  refuse_ids_after_names(lines, table);
  for (std::size_t id = 0; id < lines.size(); ++id) {
    const std::string_view text = lines[id].text;
    if (lines[id].number != id + 1) {
      table.reject(id + 1, "a blank line may or may not be a class; remove it or give it a name");
    }
    if (is_syntax(text)) {
      table.reject(id + 1, fmt::format("'{}' does not look like a name; {}", text, kRemedy));
    }
    table.add(std::to_string(id), drop_synset(unquote(text)));
  }
}

/// A name may be in brackets too, as "[background]" is.
bool is_json(std::string_view text) {
  const std::size_t second = text.find_first_not_of(" \t\n", 1);
  return text.starts_with('{') ||
         (text.starts_with('[') && (!text.substr(0, text.find('\n')).ends_with(']') ||
                                    text.find_first_of("\"'[]{0123456789", 1) == second));
}

bool is_yaml(std::string_view text, std::string_view extension) {
  return extension == ".yaml" || extension == ".yml" || text.starts_with("names:") ||
         text.find("\nnames:") != std::string_view::npos || text.starts_with("- ") ||
         text.starts_with("---");
}

void add_lines(std::string_view text, std::string_view extension, LabelTable& table) {
  const std::vector<Line> lines = split_lines(text, table);
  const std::vector<LabelRow> all(lines.begin(), lines.end());
  if (const std::optional rows = rows_under_heading(all, table);
      rows || (!lines.empty() && has_ids(lines, table))) {
    for (const LabelRow& row : rows ? *rows : all) {
      table.add(row.id, drop_synset(unquote(row.name)), row.number);
    }
    return;
  }
  if ((extension == ".csv" || extension == ".tsv") && !lines.empty() &&
      is_column_title(lines[0].text.substr(0, lines[0].text.find_first_of(kMarks)))) {
    table.reject(lines[0].number,
                 fmt::format("'{}' could be a heading or a class; remove it, or {}", lines[0].text,
                             kRemedy));
  }
  add_plain_names(lines, table);
}

}  // namespace

std::vector<std::string> parse_labels(std::string_view text, std::string_view origin) {
  LabelTable table(origin);
  if (const std::optional line = first_foreign_line(text)) {
    table.reject(*line, "this is not UTF-8 text");
  }
  const std::string clean = normalize_text(text);
  const std::string extension = lowercase(std::filesystem::path(origin).extension().native());
  if (is_yaml(clean, extension)) {
    add_yaml_labels(clean, table);
  } else if (is_json(trim(clean))) {
    add_json_labels(clean, table);
  } else {
    add_lines(clean, extension, table);
  }
  return table.names();
}

bool names_background(std::string_view label) {
  std::string name = lowercase(label);
  std::erase_if(name, [](char c) { return c == '_' || c == '-' || c == ' '; });
  return name == "background" || name == "noobject";
}

std::vector<std::string> read_labels(const std::filesystem::path& path) {
  return parse_labels(read_text(path, ErrorCode::bad_file), path.native());
}

}  // namespace foveal
