#include "sinks/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <variant>
#include "core/fail.h"
#include "io/draft.h"
#include "results/json.h"

namespace foveal {
namespace {

constexpr int kJournalVersion = 1;

bool has_lost_a_file(const Json& line) {
  const auto is_lost = [](const Json& holder, const char* key) {
    std::error_code absent;
    return holder.contains(key) && !std::filesystem::exists(holder[key].get<std::string>(), absent);
  };
  return is_lost(line, "drawing") || is_lost(line, "mask") || is_lost(line, "map") ||
         std::ranges::any_of(line.value("outputs", Json::array()),
                             [&](const Json& output) { return is_lost(output, "file"); });
}

}  // namespace

Journal::Journal(std::filesystem::path path, const std::string& identity) : path_(std::move(path)) {
  std::error_code ignored;
  std::filesystem::create_directories(path_.parent_path(), ignored);
  file_ = Descriptor(open(path_.c_str(), O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (file_.get() < 0) {
    fail(ErrorCode::bad_file, "{}: {}", path_.native(), std::generic_category().message(errno));
  }
  require(std::filesystem::is_regular_file(path_, ignored), "--resume needs a file, and {} is none",
          path_.native());
  require(flock(file_.get(), LOCK_EX | LOCK_NB) == 0, "{} is in use by another run",
          path_.native());
  const std::string heading = json_text({{"foveal_journal", kJournalVersion}, {"run", identity}});
  const std::size_t whole = read_lines(heading);
  if (ftruncate(file_.get(), static_cast<off_t>(whole)) != 0) {
    fail(ErrorCode::bad_file, "{}: {}", path_.native(), std::generic_category().message(errno));
  }
  if (whole == 0) {
    append(heading);
  }
}

std::size_t Journal::read_lines(const std::string& heading) {
  std::ifstream in(path_, std::ios::binary);
  std::string text(heading.size() + 1, '\0');
  text.resize(in.read(text.data(), std::ssize(text)).gcount());
  if (heading.starts_with(text)) {
    return 0;
  }
  require(text.starts_with(R"({"foveal_journal":)"),
          "{} is no journal of a run; choose another name", path_.native());
  require(text == heading + '\n',
          "{} is of a run with another model, recipe or folder for its files; choose another name",
          path_.native());
  std::size_t whole = text.size();
  for (; std::getline(in, text) && !in.eof(); whole += text.size() + 1) {
    // A power cut may leave a line of zeros. Its image then runs again.
    const Json line = Json::parse(text, nullptr, false);
    if (line.is_object() && line.value("source", Json()).is_string() &&
        line.value("stamp", Json()).is_string()) {
      lines_[line["source"]] = {whole, text.size(), line["stamp"]};
    }
  }
  if (in.bad()) {
    fail(ErrorCode::bad_file, "{}: it cannot be read", path_.native());
  }
  return whole;
}

std::string Journal::stamp_of(const std::string& source) {
  struct stat status{};
  if (source == "-" || stat(source.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    return "";
  }
  return fmt::format("{} {}.{:09}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::optional<Result> Journal::find(const std::string& source, const std::string& stamp) const {
  const auto found = lines_.find(source);
  if (found == lines_.end() || stamp.empty() || found->second.stamp != stamp) {
    return std::nullopt;
  }
  std::string text(found->second.length, '\0');
  if (pread(file_.get(), text.data(), text.size(), static_cast<off_t>(found->second.offset)) !=
      std::ssize(text)) {
    fail(ErrorCode::bad_file, "{}: it cannot be read", path_.native());
  }
  try {
    Json line = Json::parse(text);
    if (has_lost_a_file(line)) {
      return std::nullopt;
    }
    line["outputs"] = Json::array();
    return result_from(line);
  } catch (const Json::exception&) {
    fail(ErrorCode::bad_file, "{}: the line of {} is damaged; delete it", path_.native(), source);
  }
}

void Journal::add(const Answer& answer, const std::string& stamp) {
  const std::optional reject = answer.reject_status();
  // What has no stamp runs again.
  const bool is_done = std::holds_alternative<Result>(answer.outcome) && !answer.file_error &&
                       !answer.origin.frame && (!reject || reject->saved);
  std::string line = to_json(answer);
  append(is_done ? line.insert(line.size() - 1, fmt::format(R"(,"stamp":"{}")", stamp)) : line);
}

void Journal::append(const std::string& line) {
  try {
    write_all(file_.get(), bytes_of(line + '\n'));
  } catch (const std::system_error& error) {
    fail(ErrorCode::bad_file, "{}: {}", path_.native(), error.code().message());
  }
}

}  // namespace foveal
