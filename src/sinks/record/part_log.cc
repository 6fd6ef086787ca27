#include "sinks/record/part_log.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>

#include "core/errors.h"
#include "core/fail.h"
#include "io/json.h"
#include "io/unicode.h"

namespace foveal::record {
namespace {

/// "Fovl"
constexpr std::int64_t kApplication = 0x466F766C;
constexpr std::int64_t kVersion = 1;
/// For as long as the disk is full.
constexpr std::size_t kMostUnwritten = 10'000;
constexpr std::chrono::milliseconds kWriteEvery{250};

constexpr std::array kSchema{
    "CREATE TABLE parts (serial INTEGER PRIMARY KEY AUTOINCREMENT, timestamp TEXT, camera TEXT, "
    "part TEXT, verdict TEXT, judged INTEGER, reasons TEXT, model TEXT, reject TEXT, source TEXT, "
    "latency_ms REAL)",
    "CREATE INDEX parts_by_id ON parts (part)", "CREATE INDEX parts_by_time ON parts (timestamp)",
    "CREATE INDEX parts_by_verdict ON parts (camera, verdict)"};

void require_record(sqlite::Database& database) {
  if (database.number("PRAGMA application_id") != kApplication) {
    fail(ErrorCode::bad_file, "{} is a database, but not a record of Foveal's", database.name());
  }
  if (const std::int64_t version = database.number("PRAGMA user_version"); version != kVersion) {
    fail(ErrorCode::bad_file, "{} is a record of version {}, and this release reads version {}",
         database.name(), version, kVersion);
  }
}

sqlite::Database open_to_write(const std::filesystem::path& path) {
  std::error_code told_below;
  std::filesystem::create_directories(path.parent_path(), told_below);
  sqlite::Database database(path, /*is_read_only=*/false);
  database.run("BEGIN IMMEDIATE");
  if (database.number("SELECT count(*) FROM sqlite_master") == 0) {
    for (const char* statement : kSchema) {
      database.run(statement);
    }
    database.run(fmt::format("PRAGMA application_id = {}", kApplication));
    database.run(fmt::format("PRAGMA user_version = {}", kVersion));
  }
  database.run("COMMIT");
  require_record(database);
  // Others can then read while it is written. Rows are only added, so a small cache will do.
  for (const char* setting : {"journal_mode = WAL", "synchronous = FULL",
                              "journal_size_limit = 8000000", "cache_size = -256"}) {
    database.run(fmt::format("PRAGMA {}", setting));
  }
  return database;
}

std::optional<std::uint64_t> inode_of(const std::filesystem::path& file) {
  struct stat status{};
  return stat(file.c_str(), &status) == 0 ? std::optional(status.st_ino) : std::nullopt;
}

/// As much of a timestamp as was given, which sorts before all that start so.
std::string checked_time(const std::string& given) {
  constexpr std::string_view kForm = "0000-00-00T00:00:00.000";
  constexpr std::array<std::size_t, 5> kEnds{0, 10, 16, 19, 23};
  std::string text = given.substr(0, given.size() - (given.ends_with('Z') ? 1 : 0));
  const auto fits = [](char c, char form) {
    return form == '0' ? c >= '0' && c <= '9' : c == form;
  };
  const auto is_within = [&](std::size_t at, int least, int most) {
    const int value = at < text.size() ? std::stoi(text.substr(at, 2)) : least;
    return value >= least && value <= most;
  };
  require(std::ranges::count(kEnds, text.size()) > 0 &&
              std::ranges::equal(text, kForm.substr(0, text.size()), fits) && is_within(5, 1, 12) &&
              is_within(8, 1, 31) && is_within(11, 0, 24) && is_within(14, 0, 59),
          "a time is in UTC, such as 2027-03-01 or 2027-03-01T14:05; not '{:.40}'", given);
  return text;
}

std::vector<sqlite::Row> search(sqlite::Database& database, const Query& query) {
  std::string conditions;
  sqlite::Row values;
  const auto narrow = [&](std::string_view condition, const std::string& value) {
    if (!value.empty()) {
      conditions += fmt::format(" AND {} ?", condition);
      values.push_back(value);
    }
  };
  // A plus keeps SQLite from an index that would make it sort all the rows for each page.
  const bool has_index = !query.verdict.empty() && query.part.empty();
  narrow(has_index ? "camera =" : "+camera =", query.camera);
  narrow(has_index ? "verdict =" : "+verdict =", query.verdict);
  narrow("part =", query.part);
  narrow("+timestamp >=", checked_time(query.from));
  narrow("+timestamp <", checked_time(query.to));
  narrow(query.newest_first ? "serial <" : "serial >",
         query.after ? std::to_string(*query.after) : "");
  return database.run(fmt::format("SELECT {} FROM parts WHERE 1{} ORDER BY serial {} LIMIT {}",
                                  fmt::join(kColumns, ", "), conditions,
                                  query.newest_first ? "DESC" : "ASC", query.limit),
                      values);
}

}  // namespace

Search open_to_read(const std::filesystem::path& path) {
  const auto database = std::make_shared<sqlite::Database>(path, /*is_read_only=*/true);
  require_record(*database);
  return [database](const Query& query) { return search(*database, query); };
}

PartLog::PartLog(RecordOptions options)
    : options_(std::move(options)),
      database_(open_to_write(options_.path)),
      inode_(inode_of(options_.path)),
      backlog_{kMostUnwritten},
      writer_(&PartLog::keep_writing, this) {}

void PartLog::add(const PartReport& report) {
  const Origin& origin = report.answer.origin;
  Unwritten row{
      {utc_text(report.time), origin.camera, origin.part, std::string(verdict_word(report.grade)),
       report.grade == Grade::unjudged ? "0" : "1", json_text(report.reasons()), report.model,
       report.answer.reject.value_or(Reject()).file, mend_utf8(origin.source),
       fmt::format("{:.3f}", report.latency_ms)},
      report.grade <= Grade::ok};
  const std::scoped_lock lock(mutex_);
  backlog_.push(std::move(row));
}

void PartLog::close() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
    closed_.notify_one();
  }
  if (writer_.joinable()) {
    writer_.join();
  }
}

std::vector<sqlite::Row> PartLog::find(const Query& query) {
  const std::scoped_lock lock(database_mutex_);
  flush();
  return search(database_, query);
}

SinkStatus PartLog::status() const {
  const std::scoped_lock lock(mutex_);
  SinkStatus status = status_;
  (is_closing_ ? status.lost : status.waiting) = backlog_.items.size();
  status.lost += backlog_.lost;
  return status;
}

void PartLog::keep_writing() {
  for (bool is_last = false; !is_last;) {
    {
      std::unique_lock lock(mutex_);
      is_last = closed_.wait_for(lock, kWriteEvery, [this] { return is_closing_; });
    }
    const std::scoped_lock lock(database_mutex_);
    flush();
  }
}

void PartLog::flush() {
  std::unique_lock lock(mutex_);
  std::deque<Unwritten> rows = std::exchange(backlog_.items, {});
  lock.unlock();
  if (rows.empty() && !options_.max_days) {
    return;
  }
  const std::optional error = error_of([&] { write(rows); });
  if (error) {
    error_of([this] { database_.run("ROLLBACK"); });
  }
  lock.lock();
  status_.fault = error ? error->what() : "";
  if (error) {
    backlog_.put_back(std::move(rows));
  } else {
    status_.delivered += rows.size();
  }
}

/// Rows that went on into a deleted file would be lost unseen.
void PartLog::follow_path() {
  if (options_.path.empty() || (inode_ && inode_of(options_.path) == inode_)) {
    return;
  }
  if (std::exchange(inode_, std::nullopt)) {
    error_of([this] { database_.run("PRAGMA wal_checkpoint(TRUNCATE)"); });
    database_ = open_to_write({});
    warn(fmt::format("{} was moved or deleted, so the record starts anew there",
                     options_.path.string()));
  }
  database_ = open_to_write(options_.path);
  inode_ = inode_of(options_.path);
}

void PartLog::write(const std::deque<Unwritten>& rows) {
  follow_path();
  database_.run("BEGIN IMMEDIATE");
  for (const Unwritten& row : rows) {
    database_.run("INSERT INTO parts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row.values);
  }
  database_.run(
      fmt::format("DELETE FROM parts WHERE serial <= (SELECT max(serial) FROM parts) - {}",
                  options_.max_parts));
  if (options_.max_days) {
    const std::chrono::duration<double, std::chrono::days::period> age(*options_.max_days);
    database_.run("DELETE FROM parts WHERE timestamp < ?",
                  {utc_text(std::chrono::system_clock::now() -
                            std::chrono::round<std::chrono::milliseconds>(age))});
  }
  database_.run("COMMIT");
}

}  // namespace foveal::record
