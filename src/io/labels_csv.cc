#include "io/labels_csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>

#include "core/text.h"

namespace foveal {
namespace {

using Cells = std::vector<std::string_view>;

struct Columns {
  char separator;
  std::size_t count;
  std::size_t id;
  std::size_t name;
};

/// Without the empty ones with which a spreadsheet ends a row.
Cells cells_of(std::string_view row, char separator) {
  Cells cells;
  bool is_quoted = false;
  for (std::size_t start = 0, at = 0; at <= row.size(); ++at) {
    if (at == row.size() || (row[at] == separator && !is_quoted)) {
      cells.push_back(trim(row.substr(start, at - start)));
      start = at + 1;
    } else if (row[at] == '"' && row[row.find_first_not_of(' ', start)] == '"') {
      is_quoted = !is_quoted;
    }
  }
  while (!cells.empty() && cells.back().empty()) {
    cells.pop_back();
  }
  return cells;
}

/// The digits of a cell such as 3, "3" or 3.0, or nothing.
std::string_view id_in(const Cells& cells, std::size_t column) {
  std::string_view id = column < cells.size() ? cells[column] : "";
  if (id.size() > 2 && id.starts_with('"') && id.ends_with('"')) {
    id = id.substr(1, id.size() - 2);
  }
  id.remove_suffix(id.ends_with(".0") ? 2 : 0);
  return id.find_first_not_of("0123456789") == std::string_view::npos ? id : "";
}

bool is_among(std::string_view cell, std::span<const std::string_view> titles) {
  std::string title = lowercase(cell);
  std::erase_if(title,
                [](char c) { return c == ' ' || c == '_' || c == '-' || c == '"' || c == '\''; });
  return std::ranges::count(titles, title) > 0;
}

bool titles_ids(std::string_view cell) {
  constexpr std::array kTitles =
      std::to_array<std::string_view>({"id", "index", "idx", "number", "classid", "classindex",
                                       "labelid", "labelindex", "categoryid"});
  return is_among(cell, kTitles);
}

bool titles_names(std::string_view cell) {
  constexpr std::array kTitles = std::to_array<std::string_view>(
      {"name", "names", "label", "labels", "class", "classes", "category", "classname", "labelname",
       "categoryname", "displayname"});
  return is_among(cell, kTitles);
}

std::optional<Columns> columns_in(const LabelRow& heading, std::string_view first_row,
                                  const LabelTable& table) {
  const std::size_t mark = heading.text.find_first_of(":,;\t");
  const char separator = mark == std::string_view::npos ? ',' : heading.text[mark];
  Cells titles = cells_of(heading.text, separator);
  if (titles.size() < 2) {
    return std::nullopt;
  }
  // "label,name" starts with its ids too, and pandas gives the column of its index no title.
  if (std::ranges::none_of(titles, titles_ids) && (titles[0].empty() || titles_names(titles[0]))) {
    titles[0] = "id";
  }
  const std::size_t id = std::ranges::find_if(titles, titles_ids) - titles.begin();
  const std::size_t name = std::ranges::find_if(titles, titles_names) - titles.begin();
  if (id == titles.size() ||
      (name == titles.size() && id_in(cells_of(first_row, separator), id).empty())) {
    return std::nullopt;
  }
  if (std::ranges::count_if(titles, titles_ids) > 1 ||
      (titles.size() > 2 && std::ranges::count_if(titles, titles_names) != 1)) {
    table.reject(heading.number,
                 "several columns could hold the ids or the names; keep two columns, `id,name`");
  }
  return Columns{separator, titles.size(), id, titles.size() > 2 ? name : 1 - id};
}

LabelRow read_row(LabelRow row, const Cells& cells, const Columns& columns,
                  const LabelTable& table) {
  row.id = id_in(cells, columns.id);
  if (row.id.empty()) {
    table.reject(row.number, fmt::format("'{}' has no id in column {}, where the heading has it",
                                         row.text, columns.id + 1));
  }
  row.name = columns.name < cells.size() ? cells[columns.name] : "";
  if (cells.size() > columns.count) {
    if (columns.name + 1 < columns.count || row.name.empty()) {
      table.reject(row.number, "it has more cells than the heading; put the name in quotes");
    }
    // A name in the last column may have separators of its own, as ImageNet's do.
    row.name = {row.name.begin(), cells.back().end()};
  }
  return row;
}

}  // namespace

std::optional<std::vector<LabelRow>> rows_under_heading(std::span<const LabelRow> lines,
                                                        const LabelTable& table) {
  constexpr std::size_t kMostTitleLines = 5;
  for (std::size_t at = 0; at <= kMostTitleLines && at + 1 < lines.size() && lines[at].id.empty();
       ++at) {
    if (const std::optional columns = columns_in(lines[at], lines[at + 1].text, table)) {
      std::vector<LabelRow> rows;
      for (const LabelRow& line : lines.subspan(at + 1)) {
        if (const Cells cells = cells_of(line.text, columns->separator); !cells.empty()) {
          rows.push_back(read_row(line, cells, *columns, table));
        }
      }
      return rows;
    }
  }
  return std::nullopt;
}

bool is_column_title(std::string_view text) { return titles_ids(text) || titles_names(text); }

}  // namespace foveal
