#include "results/field.h"

#include <algorithm>
#include <array>
#include <cstddef>

#include "core/fail.h"
#include "foveal/error.h"

namespace foveal {

// The build defines FOVEAL_FIELDS as FIELD(file) for each file of fields/.
#define FIELD(file)        \
  namespace fields::file { \
  const Field& field();    \
  }
FOVEAL_FIELDS
#undef FIELD

namespace {

bool has_values(const Column& column) {
  if (!column.is_sparse) {
    return column.rows() > 0;
  }
  const auto is_filled = [](const auto& row) { return !row.empty(); };
  return std::ranges::any_of(column.texts, is_filled) ||
         std::ranges::any_of(column.later, is_filled) ||
         (column.dtype && std::ranges::any_of(column.numbers.bytes(),
                                              [](std::byte one) { return one != std::byte{0}; }));
}

}  // namespace

void Field::merge_tiles(const TileGrid& /*grid*/, std::span<const Result> /*tiles*/,
                        const Reporting& /*reporting*/, Result& /*merged*/) const {
  fail(ErrorCode::bad_recipe, "the field {} does not merge across tiles", name());
}

std::span<const Field* const> all_fields() {
#define FIELD(file) &fields::file::field(),
  static const std::array all{FOVEAL_FIELDS};
#undef FIELD
  return all;
}

const Field& field_named(std::string_view name) {
  const auto found = std::ranges::find(all_fields(), name, &Field::name);
  require(found != all_fields().end(), "a result has no field '{}'", name);
  return **found;
}

bool has_field(std::span<const FieldInfo> fields, std::string_view name) {
  return std::ranges::count(fields, name, &FieldInfo::name) > 0;
}

std::vector<FieldInfo> fields_of(const Result& result) {
  if (!result.fields.empty()) {
    return result.fields;
  }
  std::vector<FieldInfo> filled;
  for (const Field* field : all_fields()) {
    std::vector<Column> own;
    field->add_columns(result, {}, own);
    if (std::ranges::any_of(own, has_values)) {
      filled.push_back({std::string(field->name())});
    }
  }
  return filled;
}

}  // namespace foveal
