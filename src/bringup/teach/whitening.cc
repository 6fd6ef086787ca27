#include "bringup/teach/whitening.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fail.h"

namespace foveal::teach {
namespace {

/// Over all directions, of patches whose length is 1.
constexpr double kLeastVariance = 1e-8;

/// Turns the lower triangle of a positive definite matrix into L, where the matrix is L L'.
void factorise(std::vector<double>& matrix, std::size_t side) {
  for (std::size_t row = 0; row < side; ++row) {
    double* const own = &matrix[row * side];
    for (std::size_t column = 0; column <= row; ++column) {
      const double* const other = &matrix[column * side];
      const double rest = own[column] - std::inner_product(own, own + column, other, 0.0);
      own[column] = column == row ? std::sqrt(rest) : rest / other[column];
    }
  }
}

/// The inverse of L, transposed.
std::vector<float> invert(const std::vector<double>& lower, std::size_t side) {
  std::vector<float> upper(side * side);
  std::vector<double> solution(side);
  for (std::size_t first = 0; first < side; ++first) {
    for (std::size_t row = first; row < side; ++row) {
      const double* const own = &lower[row * side];
      const double known = std::inner_product(own + first, own + row, &solution[first], 0.0);
      solution[row] = ((row == first ? 1 : 0) - known) / own[row];
      upper[first * side + row] = static_cast<float>(solution[row]);
    }
  }
  return upper;
}

}  // namespace

Moments::Moments(int dimensions) : side_(dimensions), sums_(side_), products_(side_ * side_) {}

void Moments::add(std::span<const float> patch) {
  ++count_;
  for (std::size_t row = 0; row < side_; ++row) {
    const double value = patch[row];
    sums_[row] += value;
    for (std::size_t column = 0; column <= row; ++column) {
      products_[row * side_ + column] += value * patch[column];
    }
  }
}

void Moments::whiten(bank::View& view, double shrinkage) const {
  std::vector<double> covariance(products_.size());
  double variance = 0;
  for (std::size_t row = 0; row < side_; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const std::size_t at = row * side_ + column;
      covariance[at] = (products_[at] - sums_[row] * sums_[column] / count_) / count_;
    }
    variance += covariance[row * side_ + row];
    view.mean[row] = static_cast<float>(sums_[row] / count_);
  }
  if (variance < kLeastVariance && !view.is_whole()) {
    fail(ErrorCode::bad_model,
         "the backbone gives the same features all over these images; check its normalisation");
  }
  variance = std::max(variance, kLeastVariance);
  for (std::size_t row = 0; row < side_; ++row) {
    covariance[row * side_ + row] += shrinkage * variance / static_cast<double>(side_);
  }
  // So that distances have one scale whatever the shrinkage.
  for (double& value : covariance) {
    value /= 1 + shrinkage;
  }
  factorise(covariance, side_);
  view.whitening = invert(covariance, side_);
}

}  // namespace foveal::teach
