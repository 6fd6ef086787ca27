#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "sinks/backlog.h"
#include "sinks/part_report.h"
#include "sinks/record/database.h"
#include "sinks/station_keys.h"

namespace foveal::record {

/// Those of the table `parts`, and of each row that is read.
inline constexpr std::array kColumns =
    std::to_array<std::string_view>({"serial", "timestamp", "camera", "part", "verdict", "judged",
                                     "reasons", "model", "reject", "source", "latency_ms"});
enum Column : std::size_t {
  kSerial,
  kTimestamp,
  kCamera,
  kPart,
  kVerdict,
  kJudged,
  kReasons,
  kModel,
  kReject,
  kSource,
  kLatency
};

/// Each member that is set narrows the search.
struct Query {
  std::string camera;
  std::string part;
  std::string verdict;
  /// In UTC, such as 2027-03-01 or 2027-03-01T14:05. `to` is not included.
  std::string from;
  std::string to;
  /// Only the serial numbers that come after this, in the order of the search.
  std::optional<std::int64_t> after;
  bool newest_first = false;
  int limit = 1'000;
};

using Search = std::function<std::vector<sqlite::Row>(const Query&)>;

/// For a record that another process may be writing.
Search open_to_read(const std::filesystem::path& path);

/// The record of every part. A thread of its own writes it, so a slow or full disk holds up no
/// caller. Any thread may call it.
class PartLog {
 public:
  /// Throws for a file that is no record, or a later release's.
  explicit PartLog(RecordOptions options);
  PartLog(const PartLog&) = delete;
  PartLog& operator=(const PartLog&) = delete;
  ~PartLog() { close(); }

  void add(const PartReport& report);
  /// Writes what is left, or counts it as lost.
  void close();

  /// It finds all that was added, unless the disk fails.
  std::vector<sqlite::Row> find(const Query& query);
  [[nodiscard]] SinkStatus status() const;

 private:
  struct Unwritten {
    sqlite::Row values;
    bool is_routine;
  };

  void keep_writing();
  /// These need `database_mutex_`.
  void flush();
  void follow_path();
  void write(const std::deque<Unwritten>& rows);

  const RecordOptions options_;
  std::mutex database_mutex_;
  sqlite::Database database_;
  /// Of the file that it has open.
  std::optional<std::uint64_t> inode_;

  mutable std::mutex mutex_;
  std::condition_variable closed_;
  Backlog<Unwritten> backlog_;
  SinkStatus status_;
  bool is_closing_ = false;
  std::thread writer_;
};

}  // namespace foveal::record
