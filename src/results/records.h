#pragma once

// Columns from a Result's lists of records.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "core/fail.h"
#include "results/field.h"

namespace foveal {

inline constexpr int kScoreDecimals = 4;
inline constexpr int kPixelDecimals = 2;

inline Column score_column() {
  return {.name = "scores", .key = "score", .decimals = kScoreDecimals, .dtype = DType::f32};
}

/// The measure of the rule `min_score`, for a list whose records have a score.
template <auto kList>
constexpr Measure score_measure(Measure::Use use) {
  return {
      "min_score", use, "Count only boxes, and accept only classes, that score this much.",
      [](const Result& result, std::size_t row) -> double { return (result.*kList)[row].score; }};
}

/// A field whose rows are one of a Result's lists of records, each with a class and a label.
template <class Record>
class RecordField : public Field {
 public:
  void add_columns(const Result& result, std::span<const TensorInfo> /*arrays*/,
                   std::vector<Column>& columns) const override {
    for (const Member& member : members_) {
      member.get(result.*records_, columns.emplace_back(member.empty));
    }
  }

  void restore(const Column& column, Result& result) const override {
    const auto member =
        std::ranges::find(members_, column.name, [](auto& one) { return one.empty.name; });
    require(member != members_.end(), "the field {} has no column '{}'", name(), column.name);
    (result.*records_).resize(column.rows());
    member->set(column, result.*records_);
  }

 protected:
  /// `list` is the name of the records in JSON.
  RecordField(std::string list, std::vector<Record> Result::* records)
      : list_(std::move(list)), records_(records) {
    add_numbers(
        {.name = "classes", .key = "class", .padding = std::byte{0xff}, .dtype = DType::i32},
        &Record::class_id);
    members_.push_back({{.name = "labels", .list = list_, .key = "label", .shape = {-1}},
                        [](const std::vector<Record>& from, Column& to) {
                          std::ranges::transform(from, std::back_inserter(to.texts),
                                                 &Record::label);
                        },
                        [](const Column& from, std::vector<Record>& to) {
                          for (std::size_t row = 0; row < from.texts.size(); ++row) {
                            to[row].label = from.texts[row];
                          }
                        }});
  }

  /// A column of `member`, which is one element of its type or a struct of several.
  template <class Cell>
  void add_numbers(Column empty, Cell Record::* member) {
    const DType dtype = empty.dtype.value_or(DType::f32);
    const std::int64_t elements = sizeof(Cell) / size_of(dtype);
    empty.list = list_;
    empty.shape = elements > 1 ? Shape{-1, elements} : Shape{-1};
    const auto get = [=](const std::vector<Record>& from, Column& to) {
      Shape shape = to.shape;
      shape[0] = std::ssize(from);
      to.numbers = Tensor(dtype, shape);
      std::ranges::transform(from, static_cast<Cell*>(to.numbers.view().data), member);
    };
    const auto set = [=](const Column& from, std::vector<Record>& to) {
      require(
          from.numbers.dtype() == dtype && from.numbers.bytes().size() == to.size() * sizeof(Cell),
          "'{}' has the wrong type or shape", from.name);
      for (std::size_t row = 0; row < to.size(); ++row) {
        to[row].*member = static_cast<const Cell*>(from.numbers.view().data)[row];
      }
    };
    members_.push_back({std::move(empty), get, set});
  }

 private:
  struct Member {
    Column empty;
    std::function<void(const std::vector<Record>&, Column&)> get;
    std::function<void(const Column&, std::vector<Record>&)> set;
  };

  std::string list_;
  std::vector<Record> Result::* records_;
  std::vector<Member> members_;
};

}  // namespace foveal
