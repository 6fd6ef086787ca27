#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.h"
#include "decode/activation.h"
#include "decode/box_decoder.h"
#include "decode/kinds.h"
#include "decode/split_layout.h"

namespace foveal {
namespace {

/// One output's cells. Bytes are read where they lie, and any other type as floats.
class FeatureMap {
 public:
  FeatureMap(const DecodeContext& context, std::size_t index)
      : index_(index), floats_(context, index) {}

  void load(std::span<const TensorView> outputs, Layout layout) {
    const TensorView& tensor = outputs[index_];
    const MapAxes axes(tensor.shape, layout);
    channels = tensor.shape[axes.channel];
    rows = tensor.shape[axes.row];
    columns = tensor.shape[axes.column];
    if ((tensor.dtype == DType::i8 || tensor.dtype == DType::u8) && tensor.memory != Memory::cuda) {
      dtype_ = tensor.dtype;
      data_ = tensor.data;
      quantization_ = tensor.quantization.value_or(Quantization());
      steps_ = {tensor.strides[axes.channel], tensor.strides[axes.row],
                tensor.strides[axes.column]};
      return;
    }
    floats_.load(outputs);
    dtype_ = DType::f32;
    data_ = floats_.values().data();
    quantization_ = {};
    steps_ = layout == Layout::nchw ? Steps{rows * columns, columns, 1}
                                    : Steps{1, columns * channels, channels};
  }

  /// Calls `use` with a pointer to the elements, as they are stored.
  template <class Use>
  void visit(const Use& use) const {
    switch (dtype_) {
      case DType::i8: return use(static_cast<const std::int8_t*>(data_));
      case DType::u8: return use(static_cast<const std::uint8_t*>(data_));
      default: return use(static_cast<const float*>(data_));
    }
  }

  [[nodiscard]] float real(float stored) const {
    return (stored - static_cast<float>(quantization_.zero_point)) * quantization_.scale;
  }

  /// The real values of all channels of one cell.
  void read_cell(std::int64_t row, std::int64_t column, std::vector<float>& values) const {
    values.resize(channels);
    visit([&](const auto* elements) {
      const auto* cell = elements + row * steps_.row + column * steps_.column;
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        values[channel] = real(cell[channel * steps_.channel]);
      }
    });
  }

  /// Each cell's highest real value. The channels are compared as they are stored, in the order of
  /// memory, so that only one of a cell's values is dequantised.
  void find_highest(std::vector<float>& highest) const {
    highest.resize(rows * columns);
    visit([&](const auto* elements) {
      for (std::int64_t row = 0; row < rows; ++row) {
        find_highest(elements + row * steps_.row,
                     std::span(highest).subspan(row * columns, columns));
      }
    });
  }

  std::int64_t channels = 0;
  std::int64_t rows = 0;
  std::int64_t columns = 0;

 private:
  /// In elements.
  struct Steps {
    std::int64_t channel;
    std::int64_t row;
    std::int64_t column;
  };

  template <class Element>
  void find_highest(const Element* row, std::span<float> highest) const {
    constexpr std::int64_t kBlock = 128;
    const auto [channel_step, row_step, column_step] = steps_;
    // Planes are read a run of cells at a time, and packed channels a cell at a time.
    const std::int64_t block = column_step == 1 ? kBlock : 1;
    std::array<Element, kBlock> best{};
    for (std::int64_t first = 0; first < columns; first += block) {
      const std::int64_t count = std::min(block, columns - first);
      const Element* cells = row + first * column_step;
      std::copy_n(cells, count, best.begin());
      if (count == 1 && channel_step == 1) {
        best[0] = std::ranges::max(std::span(cells, channels));
      } else {
        for (std::int64_t channel = 1; channel < channels; ++channel) {
          std::transform(best.begin(), best.begin() + count, cells + channel * channel_step,
                         best.begin(), [](Element a, Element b) { return std::max(a, b); });
        }
      }
      std::transform(best.begin(), best.begin() + count, &highest[first],
                     [&](Element stored) { return real(stored); });
    }
  }

  std::size_t index_;
  FloatOutput floats_;
  DType dtype_ = DType::f32;
  const void* data_ = nullptr;
  Steps steps_{};
  Quantization quantization_;
};

/// In cells: the mean of the bins' distribution. A lone bin is the distance itself.
float distance_of(std::span<float> bins) {
  if (bins.size() == 1) {
    return bins[0];
  }
  activate(Activation::softmax, bins);
  float mean = 0;
  for (std::size_t bin = 1; bin < bins.size(); ++bin) {
    mean += static_cast<float>(bin) * bins[bin];
  }
  return mean;
}

class SplitYoloDecoder final : public BoxDecoder {
 public:
  explicit SplitYoloDecoder(const DecodeContext& context)
      : BoxDecoder(context), layout_(context.options.facts.level_layout) {
    for (const SplitLevel& level : context.options.facts.levels) {
      levels_.push_back({level, {context, level.distances}, {context, level.classes}});
    }
  }

 private:
  struct Level {
    SplitLevel settled;
    FeatureMap distances;
    FeatureMap classes;
  };

  void collect(std::span<const TensorView> outputs, Size input) override {
    for (Level& level : levels_) {
      const auto [stride, distances, classes] = level.settled;
      for (const std::size_t index : {distances, classes}) {
        if (!has_grid(outputs[index].shape, layout_, input, stride)) {
          refuse_shape(context().outputs[index].name, outputs[index].shape,
                       fmt::format("it was to be the map of stride {} over {}x{}", stride,
                                   input.width, input.height));
        }
      }
      level.distances.load(outputs, layout_);
      level.classes.load(outputs, layout_);
      level.classes.find_highest(highest_);
      if (options().activation == Activation::none && !are_scores(highest_)) {
        refuse_score(context().outputs[classes].name,
                     *std::ranges::find_if_not(highest_, is_score));
      }
      collect_level(level);
    }
  }

  void collect_level(const Level& level) {
    const float least = before_activation(options().activation, threshold());
    for (std::int64_t cell = 0; cell < std::ssize(highest_); ++cell) {
      if (highest_[cell] > least) {
        const std::int64_t row = cell / level.classes.columns;
        const std::int64_t column = cell % level.classes.columns;
        level.classes.read_cell(row, column, cell_);
        const auto class_id = static_cast<int>(std::ranges::max_element(cell_) - cell_.begin());
        add(box_at(level, row, column), activated(options().activation, highest_[cell]), class_id);
      }
    }
  }

  std::array<float, 4> box_at(const Level& level, std::int64_t row, std::int64_t column) {
    level.distances.read_cell(row, column, cell_);
    const std::size_t bins = cell_.size() / 4;
    const auto side = [&](std::size_t i) {
      return distance_of(std::span(cell_).subspan(i * bins, bins));
    };
    const float x = static_cast<float>(column) + 0.5F;
    const float y = static_cast<float>(row) + 0.5F;
    const auto stride = static_cast<float>(level.settled.stride);
    return {(x - side(0)) * stride, (y - side(1)) * stride, (x + side(2)) * stride,
            (y + side(3)) * stride};
  }

  Layout layout_;
  std::vector<Level> levels_;
  std::vector<float> highest_;
  std::vector<float> cell_;
};

}  // namespace

void settle_split_yolo(Settler& settler) {
  const DecodeOptions& options = settler.options;
  settler.decide(OutputLayout::split, kByShape);
  settler.options.facts.outputs = choose_outputs(settler.context(), 0);
  settle_split_levels(settler);
  settle_grid_boxes(settler, BoxOrder::xyxy);
  const std::size_t classes = options.facts.levels[0].classes;
  if (options.activation != Activation::automatic) {
    return;
  }
  if (const std::string_view source = settler.shows_probabilities(classes); !source.empty()) {
    settler.decide(Activation::none, source);
  } else if (settler.evidence.origin(classes).ending == Ending::linear) {
    settler.decide(Activation::sigmoid, settler.by_graph());
  } else {
    // Where there is no object, a detector's logits are far below 0.
    const bool has_logits = settler.probe_scores(classes, 1) != ProbedValues::undecided;
    settler.decide(has_logits ? Activation::sigmoid : Activation::none, kByProbe);
  }
}

std::unique_ptr<Decoder> make_split_yolo_decoder(const DecodeContext& context) {
  return std::make_unique<SplitYoloDecoder>(context);
}

}  // namespace foveal
