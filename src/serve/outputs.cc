#include "serve/outputs.h"

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include "core/fail.h"
#include "core/tensors.h"
#include "ops/cuda/transfer.h"
#include "pipeline/preprocessing/seen.h"
#include "results/json.h"
#include "results/tile_grid.h"
#include "serve/datatypes.h"

namespace foveal::serve {
namespace {

using AnswerList = std::span<const Answer>;

/// A thin image beside a tall one would otherwise ask for any amount of memory.
constexpr std::size_t kMostPadding = 256 << 20;

const Result* result_in(const Answer& answer) { return std::get_if<Result>(&answer.outcome); }

/// The result's own, of a column that the first device's recipe declares.
Column column_in(const Result& result, const Column& declared) {
  std::vector<Column> all = columns(result);
  const auto found = std::ranges::find_if(all, [&](const Column& column) {
    return column.name == declared.name && column.kind == declared.kind;
  });
  require(found != all.end(), "the model on the {} has no output '{}'", result.device,
          declared.name);
  return std::move(*found);
}

/// A tensor's first axis is the model's batch, whose place the images' axis takes.
bool has_batch_axis(const Column& column) {
  return column.kind == Column::Kind::tensor && !column.shape.empty() &&
         std::abs(column.shape[0]) == 1;
}

/// A column's numbers. Ragged rows are padded to the longest.
Tensor padded_numbers(const Column& column) {
  if (!column.is_ragged) {
    return column.numbers;
  }
  Shape shape{std::ssize(column.ragged), 0, column.shape.back()};
  for (const Tensor& row : column.ragged) {
    shape[1] = std::max(shape[1], row.shape().front());
  }
  const DType dtype = column.dtype.value_or(DType::f32);
  require(element_count(shape) * size_of(dtype) <= kMostPadding,
          "'{}' would be a tensor of {}; ask for the output 'json'", column.name, describe(shape));
  Tensor all(dtype, shape);
  std::ranges::fill(all.bytes(), column.padding);
  for (std::size_t i = 0; i < column.ragged.size(); ++i) {
    std::ranges::copy(column.ragged[i].bytes(), all.bytes().data() + i * all.view().strides[0]);
  }
  return all;
}

/// The numbers of the images that have a result, each at the start of a row that fits them all.
Output stacked_numbers(AnswerList answers, const Column& declared) {
  std::vector<Tensor> owners;
  std::vector<std::pair<std::size_t, TensorView>> rows;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    if (const Result* result = result_in(answers[i])) {
      TensorView view = owners.emplace_back(padded_numbers(column_in(*result, declared)));
      if (has_batch_axis(declared) && !view.shape.empty() && view.shape[0] == 1) {
        view.shape.erase(view.shape.begin());
        view.strides.erase(view.strides.begin());
      }
      rows.emplace_back(i, std::move(view));
    }
  }
  const TensorView& first = rows.at(0).second;
  Shape shape = first.shape;
  std::size_t used = 0;
  for (const auto& [index, row] : rows) {
    if (row.dtype != first.dtype || row.shape.size() != shape.size() ||
        row.quantization != first.quantization) {
      fail(ErrorCode::busy, "the images ran on devices whose outputs differ; send them one by one");
    }
    std::ranges::transform(shape, row.shape, shape.begin(), std::ranges::max);
    used += row.element_count();
  }
  shape.insert(shape.begin(), std::ssize(answers));
  require((element_count(shape) - used) * size_of(first.dtype) <= kMostPadding,
          "the images differ too much to share a tensor of {}; send them one by one",
          describe(shape));
  const Tensor all(first.dtype, shape);
  std::ranges::fill(all.bytes(), declared.padding);
  const std::vector<std::int64_t>& strides = all.view().strides;
  for (const auto& [index, row] : rows) {
    const Tensor fetched = row.memory == Memory::cuda ? ops::cuda::to_host(row) : Tensor();
    copy_elements(row.memory == Memory::cuda ? fetched.view() : row,
                  {all.bytes().data() + index * strides[0],
                   row.dtype,
                   row.shape,
                   {strides.begin() + 1, strides.end()}});
  }
  return {.value = all, .quantization = first.quantization};
}

/// The later models' results are JSON.
std::vector<std::string> texts_of(Column column) {
  for (const std::vector<Later>& row : column.later) {
    column.texts.push_back(json_text(json_of(row)));
  }
  return column.texts;
}

Output stacked_texts(AnswerList answers, const Column& declared) {
  std::vector<std::vector<std::string>> rows;
  std::size_t longest = 0;
  for (const Answer& answer : answers) {
    const Result* result = result_in(answer);
    rows.push_back(result != nullptr ? texts_of(column_in(*result, declared))
                                     : std::vector<std::string>());
    longest = std::max(longest, rows.back().size());
  }
  Strings all{{std::ssize(rows), static_cast<std::int64_t>(longest)}};
  if (declared.kind == Column::Kind::scalar) {
    all.shape.pop_back();
    longest = 1;
  }
  for (std::vector<std::string>& row : rows) {
    row.resize(longest);
    all.items.insert(all.items.end(), row.begin(), row.end());
  }
  return {.value = std::move(all)};
}

OutputKind column_output(const Column& column) {
  Shape shape{-1};
  shape.insert(shape.end(), column.shape.begin() + (has_batch_axis(column) ? 1 : 0),
               column.shape.end());
  return {column.name, column.dtype ? datatype_of(*column.dtype) : kBytes, shape,
          [column](AnswerList answers) {
            return (column.dtype ? stacked_numbers : stacked_texts)(answers, column);
          }};
}

/// What `get` gives for each image: an element, or a struct of them for the last axis.
template <class Get>
OutputKind image_numbers(std::string name, DType dtype, const Get& get) {
  using Cell = std::invoke_result_t<Get, const Answer&>;
  const std::int64_t elements = sizeof(Cell) / size_of(dtype);
  const Shape shape = elements > 1 ? Shape{-1, elements} : Shape{-1};
  return {std::move(name), datatype_of(dtype), shape, [=](AnswerList answers) {
            Shape filled = shape;
            filled[0] = std::ssize(answers);
            const Tensor tensor(dtype, filled);
            std::ranges::transform(answers, static_cast<Cell*>(tensor.view().data), get);
            return Output{.value = tensor};
          }};
}

OutputKind image_text(std::string name, const std::function<std::string(const Answer&)>& get) {
  return {std::move(name), kBytes, {-1}, [=](AnswerList answers) {
            Strings texts{{std::ssize(answers)}};
            std::ranges::transform(answers, std::back_inserter(texts.items), get);
            return Output{.value = std::move(texts)};
          }};
}

OutputKind row_counts(const Column& rows) {
  return image_numbers("count", DType::i32, [rows](const Answer& answer) {
    const Result* result = result_in(answer);
    return result != nullptr ? static_cast<std::int32_t>(column_in(*result, rows).rows()) : -1;
  });
}

/// Where nothing was hidden, it is the recipe's `region`, or else the whole image.
OutputKind parts_seen(Rect region) {
  return image_numbers("seen", DType::f32, [region](const Answer& answer) {
    const Result* result = result_in(answer);
    if (result == nullptr) {
      return Box{};
    }
    const Rect whole{0, 0, result->size.width, result->size.height};
    return result->seen.value_or(box_of(region == Rect{} ? whole : region));
  });
}

}  // namespace

std::vector<OutputKind> pipeline_outputs(const Description& description) {
  std::vector<OutputKind> kinds;
  const auto add = [&](OutputKind kind) {
    // A model's own output keeps its name.
    while (std::ranges::count(kinds, kind.name, &OutputKind::name) > 0) {
      kind.name += '_';
    }
    kinds.push_back(std::move(kind));
  };
  const std::vector<Column> declared = description.columns();
  if (declared.front().kind == Column::Kind::rows) {
    add(row_counts(declared.front()));
  }
  for (const Column& column : declared) {
    add(column_output(column));
  }
  add(image_numbers("size", DType::i32, [](const Answer& answer) {
    return result_in(answer) != nullptr ? result_in(answer)->size : Size{};
  }));
  if (can_hide(description.preprocess)) {
    add(parts_seen(description.preprocess.region));
  }
  if (description.has_verdicts) {
    add(image_text("verdict", [](const Answer& answer) { return answer.is_ok() ? "OK" : "NG"; }));
  }
  if (description.saves_rejects) {
    add(image_text("reject",
                   [](const Answer& answer) { return answer.reject.value_or(Reject()).file; }));
  }
  add(image_text("error", [](const Answer& answer) {
    const auto* error = std::get_if<Error>(&answer.outcome);
    return error != nullptr ? error->what() : "";
  }));
  add(image_text("json", [](const Answer& answer) { return to_json(answer); }));
  return kinds;
}

}  // namespace foveal::serve
