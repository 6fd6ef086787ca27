// Reads the tables of preprocess.steps.

#include "ops/steps.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.h"
#include "pipeline/preprocessing/keys.h"

namespace foveal::values {
namespace {

/// Those that an operator has beside `op`.
std::vector<std::string_view> keys_of(Step::Op op) {
  switch (op) {
    case Step::Op::warp: return {"matrix", "size"};
    case Step::Op::gaussian_blur: return {"size", "sigma"};
    case Step::Op::threshold: return {"level"};
    default: return {"size"};
  }
}

Step read_step(const Entries& table, const Entry& list) {
  using Op = Step::Op;
  static const Choice<Op> kOps{{"warp", Op::warp},           {"gaussian-blur", Op::gaussian_blur},
                               {"box-blur", Op::box_blur},   {"median-blur", Op::median_blur},
                               {"threshold", Op::threshold}, {"erode", Op::erode},
                               {"dilate", Op::dilate},       {"open", Op::open},
                               {"close", Op::close},         {"gradient", Op::gradient}};
  const Entry* op = find_entry(table, list.key + ".op");
  if (op == nullptr) {
    list.reject("needs an op in each table: " + kOps.expects());
  }
  Step step{read_or_reject(kOps, *op)};
  const std::vector allowed = keys_of(step.op);
  for (const Entry& entry : table) {
    const std::string key = entry.key.substr(list.key.size() + 1);
    if (&entry != op && std::ranges::count(allowed, key) == 0) {
      entry.reject(
          fmt::format("is not a key of {}, which takes {}", op->text, alternatives(allowed)));
    }
    if (key == "size") {
      step.size = read_or_reject(Dimensions(), entry);
    } else if (key == "sigma") {
      step.sigma = read_or_reject(kAny, entry);
    } else if (key == "level" && read_word(entry) != "otsu") {
      step.level = read_or_reject(Number{0, 255}, entry);
    } else if (key == "matrix") {
      const std::vector matrix = read_or_reject(Numbers{kAny}, entry);
      if (matrix.size() != 6 && matrix.size() != 9) {
        entry.reject(fmt::format("must be 2x3 or 3x3, not {} numbers", matrix.size()));
      }
      std::ranges::copy(matrix, step.matrix.begin());
    }
  }
  try {
    ops::validate_step(step);
  } catch (const Error& error) {
    op->reject(fmt::format("= {}: {}", op->text, error.what()));
  }
  return step;
}

}  // namespace

std::optional<std::vector<Step>> Steps::read(const Entry& entry) {
  if (!entry.items.empty()) {
    return std::nullopt;
  }
  std::vector<Step> steps(entry.tables.size());
  std::ranges::transform(entry.tables, steps.begin(),
                         [&](const Entries& table) { return read_step(table, entry); });
  return steps;
}

}  // namespace foveal::values
