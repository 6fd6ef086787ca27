#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace foveal::sqlite {

/// Values as text. A column's type turns them into numbers, and NULL comes back empty.
using Row = std::vector<std::string>;

/// One connection, for one thread at a time. Each failure is `bad_file`.
class Database {
 public:
  /// An empty path is a database in memory.
  Database(const std::filesystem::path& path, bool is_read_only);

  /// Runs one statement, with a value for each `?`.
  std::vector<Row> run(const std::string& statement, const Row& values = {});
  /// For a statement that gives one number, or NULL for 0.
  std::int64_t number(const std::string& statement);

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void check(bool is_sound) const;

  std::string name_;
  std::unique_ptr<void, int (*)(void*)> connection_;
};

}  // namespace foveal::sqlite
