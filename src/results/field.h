#pragma once

// What every field of a result knows: its columns, its cells, its drawing, how tiles merge it, its
// distance, and its measures for verdicts.

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/columns.h"
#include "results/tile_grid.h"

namespace foveal {

class Drawing;

namespace compare {
class AnswerCheck;
}

/// The limits under which a decoder reports its findings. Merging, comparing and judging need them.
struct Reporting {
  /// The score that an object, a class or a mask's pixel must exceed.
  float threshold = 0;
  /// The model's own suppression drops all scores up to this.
  std::optional<float> score_floor;
  /// The most rows in its list: `decode.max_detections` or `decode.top_k`.
  int max_rows = 0;
  /// Boxes of any class suppress each other.
  bool is_class_agnostic = false;
  bool scores_add_up_to_one = false;
  /// The class that stands for nothing, and whether it has rows all the same.
  std::optional<int> background;
  bool reports_background = false;
  /// Those of `decode.classes`. Empty for all.
  std::vector<int> classes;
  /// Each detection is a connected region of a segmenter's mask.
  bool finds_blobs = false;
  /// The model may cut its list shorter than is assumed, so a full one could go unnoticed.
  bool assumes_list_size = false;
  /// The model crops its input.
  bool hides_edges = false;

  [[nodiscard]] bool reports(int class_id) const {
    return classes.empty() || std::ranges::count(classes, class_id) > 0;
  }
};

/// A number that each row of a field has, for a rule of [verdict].
struct Measure {
  enum class Use {
    filter,  ///< The rule is a least value, and only the rows that have it count.
    count,   ///< The rule bounds the number of rows of each class.
    sum,     ///< The rule bounds the sum over the rows of each class.
    rank,    ///< The rows are classes, of which the best must be an accepted one.
  };

  /// The key's last word.
  std::string_view rule;
  Use use;
  std::string_view help;
  double (*of)(const Result& result, std::size_t row);
  /// The largest value of a filter's rule.
  double highest = 1;
  /// What follows a count or a sum in a verdict's reason.
  std::string_view unit;
  /// With no rule for this sum, any will do. Otherwise a good frame has none.
  bool is_optional = false;
};

// Of the rules that several fields have.
inline constexpr std::string_view kLengthHelp =
    "Count only masks and oriented boxes that are this many pixels long, in any direction.";
inline constexpr std::string_view kPixelsHelp =
    "How many pixels each class may cover. Default: 0 for a segmenter, and any for instances.";

/// A row of the command's table, such as "(text)" and what was read.
struct Note {
  std::string subject;
  std::string text;
};

/// One part of a result, and all that depends on what that part is. Each file of fields/ defines
/// one, as `foveal::fields::FILE::field()`. A field has no state, and any thread may call it.
class Field {
 public:
  Field() = default;
  Field(const Field&) = delete;
  Field& operator=(const Field&) = delete;
  virtual ~Field() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;

  /// Appends its columns, which are empty where the result has none of it. `arrays` are those of
  /// its FieldInfo, or none.
  virtual void add_columns(const Result& result, std::span<const TensorInfo> arrays,
                           std::vector<Column>& columns) const = 0;
  /// The way back, for one of its columns. Throws for a wrong type or shape.
  virtual void restore(const Column& column, Result& result) const = 0;

  /// Its part of the command's table, after the label: the headings, and one row's cells.
  [[nodiscard]] virtual std::string heading() const = 0;
  [[nodiscard]] virtual std::string cells(const Result& result, std::size_t row) const = 0;
  /// What it has to tell of a result that has no rows.
  [[nodiscard]] virtual std::string cells_for_nothing(const Result& /*result*/) const { return ""; }

  /// Appends rows of the table that go below those of its records.
  virtual void add_notes(const Result& /*result*/, std::vector<Note>& /*notes*/) const {}

  /// Colours the frame's pixels, below all that `draw` puts on them.
  virtual void tint(const Result& /*result*/, Drawing& /*drawing*/) const {}
  virtual void draw(const Result& result, Drawing& drawing) const = 0;

  /// What completes "[tile] cannot go with", or nothing.
  [[nodiscard]] virtual std::string_view obstacle_to_tiles(const TileOptions& options,
                                                           const Reporting& reporting) const = 0;
  /// Whether a tile is to be decoded only in its core.
  [[nodiscard]] virtual bool decodes_tile_cores(const Reporting& /*reporting*/) const {
    return false;
  }
  /// `tiles` has a result for each of the grid's passes, in that pass's own coordinates.
  /// A field that names no obstacle must override it.
  virtual void merge_tiles(const TileGrid& grid, std::span<const Result> tiles,
                           const Reporting& reporting, Result& merged) const;

  /// Notes how far B's lies from A's. Both are of one frame, and either may have none of it.
  virtual void compare(const Result& a, const Result& b, compare::AnswerCheck& check) const = 0;

  /// Empty if no rule is about it.
  [[nodiscard]] virtual std::span<const Measure> measures() const = 0;
};

/// A field that is added to a result after its tiles are merged. It has no cells in the table
/// and no measures.
class AddedField : public Field {
 public:
  [[nodiscard]] std::string heading() const override { return ""; }
  [[nodiscard]] std::string cells(const Result& /*result*/, std::size_t /*row*/) const override {
    return "";
  }
  void draw(const Result& /*result*/, Drawing& /*drawing*/) const override {}
  [[nodiscard]] std::string_view obstacle_to_tiles(const TileOptions& /*options*/,
                                                   const Reporting& /*reporting*/) const override {
    return "";
  }
  void compare(const Result& /*a*/, const Result& /*b*/,
               compare::AnswerCheck& /*check*/) const override {}
  [[nodiscard]] std::span<const Measure> measures() const final { return {}; }
};

std::span<const Field* const> all_fields();

/// Throws `bad_argument` for an unknown name.
const Field& field_named(std::string_view name);

bool has_field(std::span<const FieldInfo> fields, std::string_view name);

/// The result's own, or if it names none, those that have values.
std::vector<FieldInfo> fields_of(const Result& result);

/// A column of the kind `image`, as a grey one that shares its memory.
Image image_of(const Column& column);
/// The way there. An empty image gives no values.
Tensor numbers_of(const Image& grey);

/// The label of each row, or the name of each tensor.
std::vector<std::string> row_labels(std::span<const Column> columns);

}  // namespace foveal
