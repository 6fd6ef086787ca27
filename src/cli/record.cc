#include "cli/commands.h"
#include "cli/console.h"
#include "core/fail.h"
#include "sinks/record/export.h"

namespace foveal::cli {
namespace {

struct RecordCommand {
  std::string path;
  record::Query query;
};

std::filesystem::path record_file(const std::filesystem::path& given) {
  if (lowercase(given.extension().string()) != ".toml") {
    return given;
  }
  std::filesystem::path file = read_record_options(Recipe::load(given).keys().main).path;
  require(!file.empty(), "{} has no record.path", given.string());
  return file;
}

int print_record(const RecordCommand& command, bool json) {
  const record::Search search = record::open_to_read(record_file(command.path));
  const auto print = [](std::string_view lines) {
    console().print(lines);
    console().check();
  };
  if (!json) {
    record::export_csv(search, command.query, print);
    return 0;
  }
  record::for_each_page(search, command.query, [&](const std::vector<sqlite::Row>& rows) {
    for (const sqlite::Row& row : rows) {
      print(record::to_json(row) + '\n');
    }
  });
  return 0;
}

}  // namespace

Action declare_record(Flags& flags) {
  const auto command = std::make_shared<RecordCommand>();
  record::Query& query = command->query;
  flags.add({"RECORD", "", &command->path,
             "A station's recipe, or the file that its record.path names", kRequired});
  flags.add({"--from", "TIME", &query.from, "In UTC, such as 2027-03-01 or 2027-03-01T14:05"});
  flags.add({"--to", "TIME", &query.to, "Up to this time, and not including it"});
  flags.add({"--camera", "NAME", &query.camera, "Only this source's parts"});
  flags.add({"--part", "ID", &query.part, "Only those with this id"});
  return [command](bool json) { return print_record(*command, json); };
}

}  // namespace foveal::cli
