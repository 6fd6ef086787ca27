#include "sinks/record/database.h"

#include <cstdlib>

#include "core/fail.h"
#include "sinks/record/sqlite_api.h"
#include "sinks/station_libraries.h"

namespace foveal::sqlite {
namespace {

const Api& api() {
  static const Api loaded = [] {
    const SharedLibrary library(sqlite_library());
    return Api{FOVEAL_FOR_EACH_SQLITE_CALL(FOVEAL_LOAD_CALL)};
  }();
  return loaded;
}

}  // namespace

Database::Database(const std::filesystem::path& path, bool is_read_only)
    : name_(path.empty() ? "the record" : path.string()),
      connection_(nullptr, api().sqlite3_close) {
  constexpr int kPatienceMs = 1'000;
  if (is_read_only && !std::filesystem::exists(path)) {
    fail(ErrorCode::bad_file, "{}: there is no such file; a station makes it when it starts",
         name_);
  }
  // A name that starts with "file:" would be taken for a URI.
  const std::string file = path.empty() ? ":memory:" : std::filesystem::absolute(path).string();
  void* opened = nullptr;
  const int status = api().sqlite3_open_v2(file.c_str(), &opened,
                                           is_read_only ? kOpenToRead : kOpenOrCreate, nullptr);
  connection_.reset(opened);
  check(status == kOk);
  api().sqlite3_busy_timeout(opened, kPatienceMs);
}

std::vector<Row> Database::run(const std::string& statement, const Row& values) {
  void* prepared = nullptr;
  check(api().sqlite3_prepare_v2(connection_.get(), statement.c_str(), -1, &prepared, nullptr) ==
        kOk);
  const std::unique_ptr<void, int (*)(void*)> owner(prepared, api().sqlite3_finalize);
  for (int place = 0; const std::string& value : values) {
    check(api().sqlite3_bind_text(prepared, ++place, value.data(), static_cast<int>(value.size()),
                                  nullptr) == kOk);
  }
  std::vector<Row> rows;
  int status = kOk;
  while ((status = api().sqlite3_step(prepared)) == kRow) {
    Row& row = rows.emplace_back();
    for (int i = 0; i < api().sqlite3_column_count(prepared); ++i) {
      const unsigned char* text = api().sqlite3_column_text(prepared, i);
      row.emplace_back(text != nullptr ? reinterpret_cast<const char*>(text) : "");
    }
  }
  check(status == kDone);
  return rows;
}

std::int64_t Database::number(const std::string& statement) {
  const std::vector<Row> rows = run(statement);
  return rows.empty() ? 0 : std::strtoll(rows.front().front().c_str(), nullptr, 10);
}

void Database::check(bool is_sound) const {
  if (!is_sound) {
    fail(ErrorCode::bad_file, "{}: {}", name_, api().sqlite3_errmsg(connection_.get()));
  }
}

}  // namespace foveal::sqlite
