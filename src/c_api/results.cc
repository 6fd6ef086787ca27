#include <variant>

#include "c_api/handles.h"

namespace foveal::c_api {
namespace {

using Array = foveal_result::Array;

constexpr int32_t type_for(DType type) {
  switch (type) {
    case DType::f32: return FOVEAL_F32;
    case DType::f16: return FOVEAL_F16;
    case DType::u8: return FOVEAL_U8;
    case DType::i8: return FOVEAL_I8;
    case DType::u16: return FOVEAL_U16;
    case DType::i16: return FOVEAL_I16;
    case DType::i32: return FOVEAL_I32;
    case DType::i64: return FOVEAL_I64;
    case DType::f64: return FOVEAL_F64;
    case DType::boolean: break;
  }
  return FOVEAL_BOOL;
}

/// Quantised numbers become floats.
Tensor for_caller(const Tensor& tensor) {
  if (tensor.view().memory != Memory::host) {
    refuse("the C API gives no output that run.cuda.keep_outputs leaves on a GPU");
  }
  if (!tensor.view().quantization) {
    return tensor;
  }
  std::vector<float> values = tensor.to_floats();
  return Tensor::copy_of(TensorView::dense(values.data(), DType::f32, tensor.shape()));
}

/// Later models' results are only in the JSON.
const std::vector<Array>& arrays_of(const foveal_result* result) {
  if (const auto* error = std::get_if<Error>(&given(result, "the result")->answer.outcome)) {
    throw Error(*error);
  }
  const std::scoped_lock lock(result->mutex);
  if (result->arrays) {
    return *result->arrays;
  }
  std::vector<Array> arrays;
  for (Column& column : columns(std::get<Result>(result->answer.outcome))) {
    if (column.name != "then") {
      const bool is_dense = column.dtype && !column.is_ragged;
      column.numbers = for_caller(column.numbers);
      Shape shape =
          is_dense ? column.numbers.shape() : Shape{static_cast<std::int64_t>(column.rows())};
      arrays.push_back({std::move(column), std::move(shape)});
    }
  }
  for (Array& array : arrays) {
    for (const std::string& text : array.column.texts) {
      array.texts.push_back(text.c_str());
    }
  }
  return result->arrays.emplace(std::move(arrays));
}

const Array& array_named(const foveal_result* result, const char* name) {
  const std::string wanted = given(name, "the column's name");
  std::string names;
  for (const Array& array : arrays_of(result)) {
    if (array.column.name == wanted) {
      return array;
    }
    names += ' ' + array.column.name;
  }
  refuse("the result has no column '" + wanted + "'; it has:" + names);
}

/// Sets only what we know of it.
void describe(const Column& own, int32_t type, const Shape& shape, const void* data,
              foveal_column* column) {
  require_size(given(column, "the column")->struct_size, sizeof *column, "the column");
  *column = {column->struct_size,
             own.name.c_str(),
             type,
             static_cast<int32_t>(shape.size()),
             shape.data(),
             data};
}

}  // namespace
}  // namespace foveal::c_api

using foveal::c_api::given;
using foveal::c_api::guarded;

foveal_status foveal_result_status(const foveal_result* result) {
  return guarded([&] {
    if (const auto* error =
            std::get_if<foveal::Error>(&given(result, "the result")->answer.outcome)) {
      throw foveal::Error(*error);
    }
  });
}

int32_t foveal_result_is_ok(const foveal_result* result) {
  const auto* found =
      result != nullptr ? std::get_if<foveal::Result>(&result->answer.outcome) : nullptr;
  return found != nullptr && result->answer.is_ok() &&
                 std::ranges::count(found->fields, "tracks", &foveal::FieldInfo::name) == 0
             ? 1
             : 0;
}

const char* foveal_result_reason(const foveal_result* result, size_t index) {
  if (result == nullptr) {
    return nullptr;
  }
  if (const auto* error = std::get_if<foveal::Error>(&result->answer.outcome)) {
    return index == 0 ? error->what() : nullptr;
  }
  const std::optional<foveal::Verdict>& verdict =
      std::get<foveal::Result>(result->answer.outcome).verdict;
  return verdict && index < verdict->reasons.size() ? verdict->reasons[index].c_str() : nullptr;
}

foveal_status foveal_result_json(const foveal_result* result, const char** json) {
  return foveal::c_api::created(json, [&] {
    const std::scoped_lock lock(given(result, "the result")->mutex);
    if (result->json.empty()) {
      result->json = to_json(result->answer);
    }
    return result->json.c_str();
  });
}

void foveal_result_free(foveal_result* result) { delete result; }

const char* foveal_result_column_name(const foveal_result* result, size_t index) {
  const char* name = nullptr;
  guarded([&] {
    const auto& arrays = foveal::c_api::arrays_of(result);
    name = index < arrays.size() ? arrays[index].column.name.c_str() : nullptr;
  });
  return name;
}

foveal_status foveal_result_column(const foveal_result* result, const char* name,
                                   foveal_column* column) {
  using namespace foveal::c_api;
  return guarded([&] {
    const auto& [own, shape, texts] = array_named(result, name);
    if (!own.dtype) {
      return describe(own, FOVEAL_TEXT, shape, static_cast<const void*>(texts.data()), column);
    }
    describe(own, type_for(own.is_ragged ? *own.dtype : own.numbers.dtype()), shape,
             own.numbers.view().data, column);
  });
}

foveal_status foveal_result_row(const foveal_result* result, const char* name, size_t row,
                                foveal_column* column) {
  using namespace foveal::c_api;
  return guarded([&] {
    const foveal::Column& own = array_named(result, name).column;
    if (!own.is_ragged || row >= own.ragged.size()) {
      refuse(own.is_ragged ? "the column has no row " + std::to_string(row)
                           : "that column is one array; use foveal_result_column");
    }
    const foveal::Tensor& values = own.ragged[row];
    describe(own, type_for(values.dtype()), values.shape(), values.view().data, column);
  });
}
