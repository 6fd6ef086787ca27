#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "foveal/result.h"

#pragma GCC visibility push(default)
namespace foveal {

/// One array of a result. JSON, the server's tensors and Python's arrays are all made from these.
struct Column {
  enum class Kind {
    rows,    ///< The first axis has a value for each row of a list, such as the detections.
    image,   ///< A value for each pixel of the frame.
    tensor,  ///< An output of the model, as it is.
    vector,  ///< Numbers that describe the whole frame.
    scalar,  ///< One such number or text, with no axis.
  };

  Kind kind = Kind::rows;
  /// Such as "scores".
  std::string name;
  /// As in a FieldInfo.
  std::string field;
  /// In JSON, the list that holds it, such as "detections", and its key in a row, such as "score".
  /// JSON leaves out a column of rows that has no key. A scalar is in an object, or with no
  /// `list` in the line itself.
  std::string list;
  std::string key;
  /// JSON rounds a float to so many.
  int decimals = 0;
  /// Each byte of a value that stands for nothing, where several results share one array.
  std::byte padding{0};

  /// Unset for text. In the shape, an axis whose length varies is -1.
  std::optional<DType> dtype;
  Shape shape;

  /// Its rows differ in length, as polygons do.
  bool is_ragged = false;
  /// JSON leaves out each value that is 0 or empty.
  bool is_sparse = false;

  /// One of these holds the values.
  Tensor numbers;
  std::vector<std::string> texts;
  std::vector<Tensor> ragged;
  /// For the column "then".
  std::vector<std::vector<Later>> later;

  /// The length of its first axis. It is 1 for a scalar, and 0 for a column that has no values.
  [[nodiscard]] std::size_t rows() const;
};

/// The columns of a result's `fields`, or if it names none, those that have values. Images and
/// tensors share the result's memory.
std::vector<Column> columns(const Result& result);

}  // namespace foveal
#pragma GCC visibility pop
