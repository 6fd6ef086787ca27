// Ascend's NPUs, from the table that `npu-smi info` prints. Each chip has two rows:
//
//   | NPU   Name   | Health       | Power(W)   Temp(C)            Hugepages-Usage(page) |
//   | Chip  Device | Bus-Id       | AICore(%)  Memory-Usage(MB)   HBM-Usage(MB)         |
//   | 0     910B3  | OK           | 97.6       52                 0    / 0              |
//   | 0            | 0000:C1:00.0 | 0          0    / 0           3525 / 65536          |

#include <sys/wait.h>

#include <atomic>

#include "core/fail.h"
#include "core/text.h"
#include "sensors/child.h"
#include "sensors/sources.h"

namespace foveal::sensors {
namespace {

/// The words of its first cell, and of its last.
struct Row {
  Strings names;
  Strings figures;

  /// "NA" is nothing.
  [[nodiscard]] std::optional<double> figure(std::size_t index, double unit = 1) const {
    return index < figures.size() ? number_in(figures[index], unit) : std::nullopt;
  }
};

/// The title, and the table of processes that follows, have other counts of cells.
std::vector<Row> rows_of(const std::string& table) {
  std::vector<Row> rows;
  for (const std::string& line : split(table, "\n")) {
    const Strings cells = split(trim(line), "|");
    if (trim(line).starts_with('|') && cells.size() == 3) {
      Row row{split(cells[0], " "), split(cells[2], " /")};
      if (!row.names.empty() && row.figures.size() > 1) {
        rows.push_back(std::move(row));
      }
    }
  }
  return rows;
}

Sensor chip_of(const Row& upper, const Row& lower) {
  constexpr double kMebibyte = 1 << 20;
  Sensor chip{.name = fmt::format("npu {} chip {} {}", upper.names.front(), lower.names.front(),
                                  upper.names.back())};
  set_gauge(chip, Quantity::power, upper.figure(0));
  set_gauge(chip, Quantity::temperature, upper.figure(1));
  set_gauge(chip, Quantity::load, lower.figure(0, 0.01));
  // A chip with HBM keeps its models there.
  const std::size_t used = lower.figure(4) > 0 ? 3 : 1;
  set_gauge(chip, Quantity::memory, lower.figure(used, kMebibyte),
            lower.figure(used + 1, kMebibyte));
  return chip;
}

std::string find_npu_smi() {
  const Sysroot box("");
  for (const std::string folder : {"$PATH", "/usr/local/sbin", "/usr/local/Ascend/driver/tools"}) {
    if (const Strings found = box.glob(folder + "/npu-smi"); !found.empty()) {
      return found.front();
    }
  }
  return {};
}

}  // namespace

void read_npu_smi(Readings& into) {
  const std::string program = find_npu_smi();
  if (program.empty()) {
    return;
  }
  static std::atomic<pid_t> stuck;
  if (const pid_t last = stuck; last != 0 && waitpid(last, nullptr, WNOHANG) == 0) {
    fail(ErrorCode::runtime_failed, "the last `{} info` still hangs in the driver", program);
  }
  const ChildResult child = run_child({program, "info"}, {}, kToolSeconds);
  stuck = child.survivor;
  const std::vector<Row> rows = rows_of(child.output);
  const bool is_known = rows.size() >= 4 && rows[0].figures[0] == "Power(W)" &&
                        rows[0].figures[1] == "Temp(C)" && rows[1].figures[0] == "AICore(%)" &&
                        rows[1].figures[1] == "Memory-Usage(MB)";
  if (!is_known) {
    const Strings lines = split(child.output, "\r\n");
    fail(ErrorCode::runtime_failed, "`{} info` {} with no table that Foveal knows{}{:.200}",
         program, child.ending, lines.empty() ? "" : ": ", lines.empty() ? "" : lines.front());
  }
  for (std::size_t i = 2; i + 1 < rows.size(); i += 2) {
    into.sensors.push_back(chip_of(rows[i], rows[i + 1]));
  }
}

}  // namespace foveal::sensors
