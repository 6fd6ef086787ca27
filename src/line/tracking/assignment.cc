// The Hungarian method by shortest paths, as Jonker and Volgenant have it, over only the
// candidates.

#include "line/tracking/assignment.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace foveal::tracking {
namespace {

/// Each row also has a column of its own with no gain, which stands for staying alone.
class Assignment {
 public:
  explicit Assignment(std::span<const Pairing> candidates)
      : first_spare_(std::ranges::max(candidates, {}, &Pairing::column).column + 1) {
    for (auto first = candidates.begin(); first != candidates.end();) {
      const auto end =
          std::ranges::upper_bound(first, candidates.end(), first->row, {}, &Pairing::row);
      rows_.push_back({{first, end}});
      first = end;
    }
    columns_.resize(first_spare_ + rows_.size());
    for (int row = 0; row < std::ssize(rows_); ++row) {
      add(row);
    }
  }

  [[nodiscard]] std::vector<Pairing> pairs() const {
    std::vector<Pairing> chosen;
    for (const Row& row : rows_) {
      if (row.column < first_spare_) {
        chosen.push_back(*std::ranges::find(row.candidates, row.column, &Pairing::column));
      }
    }
    return chosen;
  }

 private:
  struct Row {
    std::span<const Pairing> candidates;
    int column = -1;
    /// The gain of that column, less its price.
    double profit = 0;
  };
  struct Column {
    int row = -1;
    double price = 0;
    /// In the present search: the least loss by which it is reached, and from where.
    double loss = INFINITY;
    int via = -1;
    double gain = 0;
    bool is_settled = false;
  };

  void reach_from(int row, double loss) {
    const auto reach = [&](int index, double gain) {
      Column& column = columns_[index];
      const double through = loss + rows_[row].profit - (gain - column.price);
      if (!column.is_settled && through < column.loss) {
        if (std::isinf(column.loss)) {
          reached_.push_back(index);
        }
        column = {column.row, column.price, through, row, gain};
      }
    };
    for (const Pairing& candidate : rows_[row].candidates) {
      reach(candidate.column, candidate.gain);
    }
    reach(first_spare_ + row, 0);
  }

  void add(int start) {
    reached_.clear();
    int last = -1;
    for (int row = start; row >= 0; row = columns_[last].row) {
      reach_from(row, last < 0 ? 0 : columns_[last].loss);
      last = std::ranges::min(reached_, {}, [this](int index) {
        return std::pair(columns_[index].is_settled, columns_[index].loss);
      });
      columns_[last].is_settled = true;
    }
    const double least = columns_[last].loss;
    for (const int index : reached_) {
      Column& column = columns_[index];
      if (column.is_settled && column.row >= 0) {
        column.price += least - column.loss;
        rows_[column.row].profit -= least - column.loss;
      }
      column.loss = INFINITY;
      column.is_settled = false;
    }
    while (last >= 0) {
      Column& column = columns_[last];
      Row& row = rows_[column.row = column.via];
      row.profit = column.gain - column.price;
      std::swap(row.column, last);
    }
  }

  int first_spare_;
  std::vector<Row> rows_;
  std::vector<Column> columns_;
  std::vector<int> reached_;
};

}  // namespace

std::vector<Pairing> best_pairs(std::span<const Pairing> candidates) {
  return candidates.empty() ? std::vector<Pairing>() : Assignment(candidates).pairs();
}

}  // namespace foveal::tracking
