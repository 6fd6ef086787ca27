#include "serve/outputs.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "engine/json.h"
#include "engine/rejects.h"
#include "ops/cuda/transfer.h"
#include "pipeline/seen.h"
#include "serve/datatypes.h"

namespace foveal::serve {
namespace {

using Outcomes = std::span<const Outcome>;

/// A thin image beside a tall one would otherwise ask for any amount of memory.
constexpr std::size_t kMostPadding = 256 << 20;

/// A class that was found, by whichever decoder.
struct Finding {
  int class_id = -1;
  std::string_view label;
  float score = 0;
  Box box{};
  std::int64_t pixels = 0;
};

std::vector<Finding> findings_of(const Outcome& outcome) {
  std::vector<Finding> found;
  if (const auto* result = std::get_if<Result>(&outcome)) {
    for (const Classification& each : result->classes) {
      found.push_back({each.class_id, each.label, each.score});
    }
    for (const Detection& each : result->detections) {
      found.push_back({each.class_id, each.label, each.score, each.box});
    }
    for (const Segment& each : result->segments) {
      found.push_back({.class_id = each.class_id, .label = each.label, .pixels = each.pixels});
    }
  }
  return found;
}

/// Rows of one length, the shorter ones filled with empty findings. The shape comes first.
std::pair<Shape, std::vector<Finding>> findings_table(Outcomes outcomes) {
  std::vector<std::vector<Finding>> rows;
  std::size_t longest = 0;
  for (const Outcome& outcome : outcomes) {
    longest = std::max(longest, rows.emplace_back(findings_of(outcome)).size());
  }
  std::vector<Finding> cells;
  for (std::vector<Finding>& row : rows) {
    row.resize(longest);
    cells.insert(cells.end(), row.begin(), row.end());
  }
  return {{std::ssize(rows), static_cast<std::int64_t>(longest)}, cells};
}

/// A tensor of what `get` gives for each item: an element, or a struct of them for the last axis.
Output gathered(DType dtype, Shape shape, const auto& items, const auto& get) {
  using Cell = std::remove_cvref_t<std::invoke_result_t<decltype(get), decltype(items[0])>>;
  if (sizeof(Cell) > size_of(dtype)) {
    shape.push_back(sizeof(Cell) / size_of(dtype));
  }
  const Tensor tensor(dtype, shape);
  std::ranges::transform(items, static_cast<Cell*>(tensor.view().data), get);
  return {.value = tensor};
}

template <class Cell>
OutputKind finding_numbers(std::string name, DType dtype, Shape shape, Cell Finding::* field) {
  return {std::move(name), datatype_of(dtype), std::move(shape), [=](Outcomes outcomes) {
            const auto [table, cells] = findings_table(outcomes);
            return gathered(dtype, table, cells, field);
          }};
}

Output finding_labels(Outcomes outcomes) {
  const auto [table, cells] = findings_table(outcomes);
  Strings labels{table};
  for (const Finding& cell : cells) {
    labels.items.emplace_back(cell.label);
  }
  return {.value = std::move(labels)};
}

Output finding_counts(Outcomes outcomes) {
  return gathered(DType::i32, {std::ssize(outcomes)}, outcomes, [](const Outcome& outcome) {
    return std::holds_alternative<Result>(outcome) ? static_cast<int>(findings_of(outcome).size())
                                                   : -1;
  });
}

Output image_sizes(Outcomes outcomes) {
  return gathered(DType::i32, {std::ssize(outcomes)}, outcomes, [](const Outcome& outcome) {
    const auto* result = std::get_if<Result>(&outcome);
    return result != nullptr ? result->size : Size{};
  });
}

/// Where nothing was hidden, it is the recipe's `region`, or else the whole image.
OutputKind parts_seen(Rect region) {
  const auto of_image = [region](const Outcome& outcome) {
    const auto* result = std::get_if<Result>(&outcome);
    if (result == nullptr) {
      return Box{};
    }
    const Rect whole{0, 0, result->size.width, result->size.height};
    return result->seen.value_or(box_of(region == Rect{} ? whole : region));
  };
  return {"seen", datatype_of(DType::f32), {-1, 4}, [=](Outcomes outcomes) {
            return gathered(DType::f32, {std::ssize(outcomes)}, outcomes, of_image);
          }};
}

OutputKind image_text(std::string name,
                      const std::function<std::string(const Outcome&, std::size_t)>& get) {
  return {std::move(name), kBytes, {-1}, [=](Outcomes outcomes) {
            Strings texts{{std::ssize(outcomes)}};
            for (const Outcome& outcome : outcomes) {
              texts.items.push_back(get(outcome, texts.items.size()));
            }
            return Output{.value = std::move(texts)};
          }};
}

/// The tensors of the images that have a result, each at the start of a row that fits them all.
/// The bytes of the rest are `fill`.
Output stacked(Outcomes outcomes, const std::function<TensorView(const Result&)>& get,
               std::byte fill) {
  std::vector<std::pair<std::size_t, TensorView>> rows;
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (const auto* result = std::get_if<Result>(&outcomes[i])) {
      rows.emplace_back(i, get(*result));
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
  shape.insert(shape.begin(), std::ssize(outcomes));
  require((element_count(shape) - used) * size_of(first.dtype) <= kMostPadding,
          "the images differ too much to share a tensor of {}; send them one by one",
          describe(shape));
  const Tensor all(first.dtype, shape);
  std::ranges::fill(all.bytes(), fill);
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

Output stacked_masks(Outcomes outcomes) {
  const auto mask_of = [](const Result& result) {
    const Image& mask = result.mask;
    TensorView view = TensorView::dense(mask.row(0), mask.dtype, {mask.height, mask.width});
    view.strides[0] = mask.planes[0].stride;
    return view;
  };
  return stacked(outcomes, mask_of, std::byte{0xff});
}

/// The images' axis takes the place of the model's own batch axis.
OutputKind raw_output(const TensorInfo& info) {
  const bool has_batch = !info.shape.empty() && std::abs(info.shape[0]) == 1;
  const auto row_of = [name = info.name, has_batch](const Result& result) {
    const auto found = std::ranges::find(result.outputs, name, &NamedTensor::name);
    require(found != result.outputs.end(), "the model on the {} has no output '{}'", result.device,
            name);
    TensorView view = found->tensor.view();
    if (has_batch && !view.shape.empty() && view.shape[0] == 1) {
      view.shape.erase(view.shape.begin());
      view.strides.erase(view.strides.begin());
    }
    return view;
  };
  Shape shape{-1};
  shape.insert(shape.end(), info.shape.begin() + (has_batch ? 1 : 0), info.shape.end());
  return {info.name, datatype_of(info.dtype), shape,
          [=](Outcomes outcomes) { return stacked(outcomes, row_of, std::byte{0}); }};
}

std::vector<OutputKind> decoder_outputs(const Description& description) {
  const DecodeOptions& decode = description.settings.decode;
  std::vector<OutputKind> kinds;
  if (decode.type == DecodeType::raw) {
    for (const TensorInfo& info : description.model.outputs) {
      if (decode.outputs.empty() || std::ranges::count(decode.outputs, info.name) > 0) {
        kinds.push_back(raw_output(info));
      }
    }
    return kinds;
  }
  kinds.push_back({"count", datatype_of(DType::i32), {-1}, finding_counts});
  kinds.push_back(finding_numbers("classes", DType::i32, {-1, -1}, &Finding::class_id));
  kinds.push_back({"labels", kBytes, {-1, -1}, finding_labels});
  if (decode.type == DecodeType::segment) {
    const DType dtype = description.settings.labels.size() > 255 ? DType::u16 : DType::u8;
    kinds.push_back(finding_numbers("pixels", DType::i64, {-1, -1}, &Finding::pixels));
    kinds.push_back({"mask", datatype_of(dtype), {-1, -1, -1}, stacked_masks});
    return kinds;
  }
  kinds.push_back(finding_numbers("scores", DType::f32, {-1, -1}, &Finding::score));
  if (decode.type != DecodeType::classify) {
    kinds.push_back(finding_numbers("boxes", DType::f32, {-1, -1, 4}, &Finding::box));
  }
  return kinds;
}

}  // namespace

std::vector<OutputKind> pipeline_outputs(const Description& description,
                                         std::span<const Source> sources) {
  const Settings& settings = description.settings;
  std::vector<OutputKind> kinds = decoder_outputs(description);
  const auto add = [&](OutputKind kind) {
    // A model's own output keeps its name.
    while (std::ranges::count(kinds, kind.name, &OutputKind::name) > 0) {
      kind.name += '_';
    }
    kinds.push_back(std::move(kind));
  };
  add({"size", datatype_of(DType::i32), {-1, 2}, image_sizes});
  if (can_hide(settings.preprocess)) {
    add(parts_seen(settings.preprocess.region));
  }
  if (settings.verdict.enabled) {
    add(image_text("verdict", [](const Outcome& outcome, std::size_t) {
      const auto* result = std::get_if<Result>(&outcome);
      return result != nullptr && result->verdict && result->verdict->ok ? "OK" : "NG";
    }));
  }
  if (saves_rejects(settings)) {
    add(image_text("reject", [sources](const Outcome&, std::size_t index) {
      return sources[index].reject.value_or(Reject()).file;
    }));
  }
  add(image_text("error", [](const Outcome& outcome, std::size_t) {
    const auto* error = std::get_if<Error>(&outcome);
    return error != nullptr ? error->what() : "";
  }));
  add(image_text("json", [&settings, sources](const Outcome& outcome, std::size_t index) {
    return std::string(trim(json_line(sources[index], outcome, settings)));
  }));
  return kinds;
}

}  // namespace foveal::serve
