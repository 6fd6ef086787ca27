#pragma once

#include <functional>
#include <string_view>

#include "sinks/record/part_log.h"

namespace foveal::record {

/// Gives the rows that a query finds to `write`, a page at a time and oldest first, as UTF-8 with
/// a heading. A text that a spreadsheet would run or rewrite gets an apostrophe before it.
void export_csv(const Search& search, Query query,
                const std::function<void(std::string_view)>& write);

/// A row as a line of JSON, without its line end.
std::string to_json(const sqlite::Row& row);

/// Calls `use` for each page of what a query finds, oldest first.
void for_each_page(const Search& search, Query query,
                   const std::function<void(const std::vector<sqlite::Row>&)>& use);

}  // namespace foveal::record
