#include "sinks/record/export.h"

#include <fmt/ranges.h>

#include <cctype>

#include "core/text.h"
#include "sinks/json_line.h"

namespace foveal::record {
namespace {

std::vector<std::string> reasons_in(const sqlite::Row& row) {
  const Json list = Json::parse(row[kReasons], nullptr, /*allow_exceptions=*/false);
  const bool is_list = list.is_array() && std::ranges::all_of(list, &Json::is_string);
  return is_list ? list.get<std::vector<std::string>>() : std::vector{row[kReasons]};
}

/// Such as 007, 1E5, 3-4, MAR-1 or TRUE.
bool looks_like_value(const std::string& id) {
  constexpr std::array kWords{"jan", "feb", "mar", "apr", "may", "jun",  "jul",
                              "aug", "sep", "oct", "nov", "dec", "true", "false"};
  const std::string lower = lowercase(id);
  return !id.empty() && !is_plain_number(id) &&
         (std::isalpha(static_cast<unsigned char>(id.front())) == 0 ||
          std::ranges::any_of(kWords, [&](const char* word) { return lower.starts_with(word); }));
}

std::string cell_of(const sqlite::Row& row, std::size_t column) {
  if (column == kSerial || column == kJudged || column == kLatency) {
    return row[column];
  }
  const std::string text =
      column == kReasons ? fmt::to_string(fmt::join(reasons_in(row), "; ")) : row[column];
  const bool is_formula =
      trim(text).find_first_of("=+-@") == 0 || text.find_first_of("\t\r\n") == 0;
  const bool is_name = column == kPart || column == kCamera;
  std::string cell = is_formula || (is_name && looks_like_value(text)) ? "\"'" : "\"";
  for (char before = 0; const char c : text) {
    // In much of the world, a spreadsheet ends a cell at a semicolon, whatever the quotes say.
    if (std::exchange(before, c) == ';' &&
        std::string_view("=+-@").find(c) != std::string_view::npos) {
      cell += '\'';
    }
    cell.append(c == '"' ? 2 : 1, c);
  }
  return cell + '"';
}

}  // namespace

void for_each_page(const Search& search, Query query,
                   const std::function<void(const std::vector<sqlite::Row>&)>& use) {
  for (bool is_last = false; !is_last;) {
    const std::vector<sqlite::Row> rows = search(query);
    use(rows);
    is_last = std::ssize(rows) < query.limit;
    query.after = is_last ? 0 : std::stoll(rows.back()[kSerial]);
  }
}

void export_csv(const Search& search, Query query,
                const std::function<void(std::string_view)>& write) {
  // Excel takes a file with no byte order mark for another encoding.
  std::string text = fmt::format("\xEF\xBB\xBF{}\r\n", fmt::join(kColumns, ","));
  for_each_page(search, std::move(query), [&](const std::vector<sqlite::Row>& rows) {
    for (const sqlite::Row& row : rows) {
      for (std::size_t column = 0; column < row.size(); ++column) {
        text += cell_of(row, column) + (column + 1 < row.size() ? "," : "\r\n");
      }
    }
    write(std::exchange(text, {}));
  });
}

std::string to_json(const sqlite::Row& row) {
  return json_text({{"serial", std::stoll(row[kSerial])},
                    {"timestamp", row[kTimestamp]},
                    {"camera", row[kCamera]},
                    {"part", json_of_id(row[kPart])},
                    {"verdict", or_null(row[kVerdict])},
                    {"judged", row[kJudged] == "1"},
                    {"reasons", reasons_in(row)},
                    {"model", row[kModel]},
                    {"reject", or_null(row[kReject])},
                    {"source", row[kSource]},
                    {"latency_ms", std::strtod(row[kLatency].c_str(), nullptr)}});
}

}  // namespace foveal::record
