#include "pipeline/stream.h"

#include <algorithm>

#include "core/cpus.h"
#include "core/fail.h"
#include "core/formats.h"
#include "core/tensors.h"
#include "ops/blank.h"
#include "ops/fit.h"
#include "ops/plan.h"
#include "ops/steps.h"
#include "pipeline/model_input.h"
#include "pipeline/seen.h"
#include "pipeline/tile_merge.h"

namespace foveal {
namespace {

PreprocessOptions on_cpu(PreprocessOptions options) {
  options.device = {};
  return options;
}

Image test_pattern(Size size, unsigned seed) {
  Image pattern({PixelFormat::rgb, size.width, size.height});
  for (int y = 0; y < size.height; ++y) {
    for (int i = 0; i < 3 * size.width; ++i) {
      // Blocks and stripes in a colour of the seed's own.
      const unsigned shade = (i / 3 * seed ^ y * 3) % 96 + (seed * 67 + i % 3 * seed * 41) % 160;
      pattern.row(y)[i] = seed == 0 ? 114 : shade;
    }
  }
  return pattern;
}

std::unique_ptr<Session> open_pinned_session(const LoadedRecipe& recipe) {
  if (const std::scoped_lock lock(recipe.spare->mutex); recipe.spare->session) {
    return std::move(recipe.spare->session);
  }
  const Pinning pinning(recipe.settings.pinned_cpus);
  return recipe.model->open_session();
}

}  // namespace

Stream::Stream(const LoadedRecipe& recipe)
    : recipe_(recipe),
      model_input_(image_input(recipe.model->info())),
      session_(open_pinned_session(recipe)),
      // With several streams, the runtime may be using the spare threads for another.
      preprocessor_(on_cpu(recipe.settings.preprocess),
                    recipe.settings.run.streams == 1 ? recipe.settings.run.threads : 1),
      decoder_(make_decoder(
          {recipe.settings.decode, recipe.model->info().outputs, recipe.settings.labels})) {
  if (const std::int64_t batch = fixed_batch(model_input_).value_or(1);
      batch > 1 && recipe.settings.run.batch == 1) {
    warn_once("batch " + recipe.settings.model.string(),
              fmt::format("the model's batch is fixed at {0}, so each frame costs {0}; export it "
                          "with a batch of 1, or set run.batch",
                          batch));
  }
  if (recipe.settings.preprocess.device != Device()) {
    feed_.emplace(recipe.settings.preprocess, *session_).probe();
  }
  warm_up();
  if (recipe.settings.tile.enabled) {
    tiles_at_once = proven_batch();
  }
}

Geometry Stream::fill_input(unsigned seed, std::size_t row, std::size_t count) {
  if (const std::optional<ImageSpec>& baked = recipe_.settings.baked.frame) {
    const Image frame(*baked);
    convert_frame(test_pattern(baked->size(), seed), frame);
    return fill_baked(frame, *baked, input_for(baked->size(), row, count));
  }
  PreprocessOptions options = on_cpu(ops::after_steps(recipe_.settings.preprocess));
  options.keep_depth = false;
  options.pad = {};
  const int any_side = options.short_side > 0 ? options.short_side : 256;
  const Size size = options.size != Size{} ? options.size : Size{any_side, any_side};
  Preprocessor plain(options);
  return plain.run(test_pattern(size, seed), input_for(plain.geometry(size).tensor, row, count));
}

Geometry Stream::fill_baked(const ImageView& frame, const ImageSpec& baked,
                            const TensorView& input) {
  fill_baked_input(frame, baked, input);
  return preprocessor_.geometry(frame.size());
}

bool Stream::awaits_shape() const {
  const Settings& settings = recipe_.settings;
  return settings.run.cuda.graph && proven_ == Size{} && !settings.baked.frame &&
         (settings.preprocess.stride > 0 || ops::follows_frame(settings.preprocess.fit));
}

void Stream::warm_up() {
  const Settings& settings = recipe_.settings;
  if ((settings.preprocess.size == Size{} && !settings.baked.frame) || settings.run.warmup == 0 ||
      awaits_shape()) {
    return;
  }
  const Geometry geometry = fill_input(0, 0, 1);
  for (int i = 0; i < settings.run.warmup; ++i) {
    const auto outputs = row_of(infer(), 0);
    try {
      Result unused;
      decoder_->decode(outputs, geometry, unused);
      decodes_blank_ = true;
    } catch (const Error& error) {
      // A model that divides by its input's variance gives NaN here, and only here.
      if (error.code() != ErrorCode::runtime_failed) {
        throw;
      }
    }
  }
}

const TensorView& Stream::input_for(Size tensor, std::size_t row, std::size_t count,
                                    bool on_device) {
  const std::int64_t rows = fixed_batch(model_input_).value_or(count);
  if (tensor != tensor_ || rows != rows_ || on_device != is_on_device_) {
    const std::optional<ImageSpec>& baked = recipe_.settings.baked.frame;
    const std::array axes =
        baked ? baked_shape(*baked) : ops::shape_for(recipe_.settings.preprocess, tensor);
    const Shape one(axes.begin(), axes.end());
    Shape whole(one.end() - std::ssize(model_input_.shape), one.end());
    whole[0] *= rows;
    if (!std::ranges::equal(model_input_.shape, whole, [](std::int64_t fixed, std::int64_t given) {
          return fixed < 0 || fixed == given;
        })) {
      fail(ErrorCode::bad_image, "this image gives {}, but the model's input is {}",
           describe(whole), describe(model_input_.shape));
    }
    tensor_ = {};
    input_ = bind(0, whole, on_device);
    input_.shape = one;
    if (input_.strides.size() < one.size()) {
      input_.strides.insert(input_.strides.begin(), 0);
    }
    first_row_ = static_cast<std::byte*>(input_.data);
    tensor_ = tensor;
    rows_ = rows;
    is_on_device_ = on_device;
  }
  input_.data = first_row_ + row * input_.strides[0];
  return input_;
}

std::span<const TensorView> Stream::row_of(std::span<const TensorView> outputs, std::size_t row) {
  if (rows_ == 1) {
    return outputs;
  }
  sliced_.assign(outputs.begin(), outputs.end());
  for (TensorView& output : sliced_) {
    if (!output.shape.empty() && output.shape[0] == rows_) {
      output.shape[0] = 1;
      output.data = static_cast<std::byte*>(output.data) + row * output.strides[0];
    }
  }
  return sliced_;
}

Rect Stream::region_of(const Part& part) const {
  validate(part.pixels, recipe_.settings.preprocess.device);
  return part.box != nullptr ? ops::region_around(*part.box, part.pixels.size())
                             : recipe_.settings.preprocess.region;
}

Size Stream::tensor_for(const Part& part) const {
  if (const std::optional<ImageSpec>& baked = recipe_.settings.baked.frame) {
    require(part.box == nullptr, "the model was baked to take whole frames, and no boxes in them");
    return baked->size();
  }
  return ops::fit_frame(recipe_.settings.preprocess, part.pixels.size(), region_of(part)).tensor;
}

void Stream::fill_on_cpu(std::span<const Part> parts, Size tensor, std::span<Result> results,
                         Stopwatch& stopwatch) {
  for (std::size_t row = 0; row < parts.size(); ++row) {
    const auto& [pixels, whole, box, core] = parts[row];
    const TensorView& input = input_for(tensor, row, parts.size());
    if (const std::optional<ImageSpec>& baked = recipe_.settings.baked.frame) {
      geometries_[row] = fill_baked(pixels, *baked, input);
    } else {
      geometries_[row] = box != nullptr ? preprocessor_.run(pixels, {box, 1}, input).front()
                                        : preprocessor_.run(pixels, input);
    }
    results[row].ms.preprocess = stopwatch.lap("preprocess");
  }
}

std::optional<Verdict> Stream::judge(const Part& part, const Result& result,
                                     const std::optional<FullList>& full_list) const {
  const Settings& settings = recipe_.settings;
  if (!settings.verdict.enabled) {
    return std::nullopt;
  }
  // A box on a plain surface says nothing of the camera.
  const Rect region = part.box != nullptr ? Rect{} : settings.preprocess.region;
  const bool is_blank = !settings.verdict.allow_blank &&
                        ops::is_blank(part.pixels, region, settings.preprocess.keep_depth);
  return judge_frame(result, settings, {is_blank, full_list});
}

void Stream::run_batch(std::span<const Part> parts, Size tensor, std::span<Result> results) {
  const Pinning pinning(recipe_.settings.pinned_cpus);
  Stopwatch stopwatch(spans);
  geometries_.resize(parts.size());
  if (feed_) {
    fill_on_device(*feed_, parts, tensor, results, stopwatch);
  } else {
    fill_on_cpu(parts, tensor, results, stopwatch);
  }
  const std::span<const TensorView> outputs = infer();
  proven_ = tensor;
  const double run_ms = stopwatch.lap("infer");
  for (std::size_t row = 0; row < parts.size(); ++row) {
    Result& result = results[row];
    result.size = parts[row].whole;
    result.backend = recipe_.model->backend();
    result.device = recipe_.model->device();
    result.fallback = recipe_.fallback;
    result.ms.copy = session_->copy_ms() / parts.size();
    result.ms.infer = run_ms / parts.size() - result.ms.copy;
    const std::optional<Rect>& core = parts[row].core;
    Geometry geometry =
        core ? for_tile_alone(geometries_[row]) : for_whole_frame(geometries_[row], result.size);
    if (core && recipe_.settings.decode.type == DecodeType::segment) {
      geometry.region = *core;
    }
    decoder_->decode(row_of(outputs, row), geometry, result);
    const std::optional full_list = decoder_->full_list();
    if (!core) {
      result.seen = part_seen(geometry);
      result.verdict = judge(parts[row], result, full_list);
    } else {
      fullest_tile_ = fuller(fullest_tile_, full_list);
    }
    result.ms.decode = stopwatch.lap("decode");
  }
}

std::vector<Result> Stream::run_parts(std::span<const Part> parts, std::size_t most) {
  std::vector<Result> results(parts.size());
  for (std::size_t first = 0, end = 0; first < parts.size(); first = end) {
    const Size tensor = tensor_for(parts[first]);
    do {
      ++end;
    } while (end < std::min(parts.size(), first + most) && tensor_for(parts[end]) == tensor);
    run_batch(parts.subspan(first, end - first), tensor, std::span(results).subspan(first));
  }
  return results;
}

Result Stream::run_tiles(const Part& part) {
  const Settings& settings = recipe_.settings;
  const TileGrid grid(settings.tile, part.pixels.size(), region_of(part));
  std::vector<Box> boxes(grid.passes().size());
  std::ranges::transform(grid.passes(), boxes.begin(), box_of);
  std::vector<Part> tiles;
  tiles.reserve(boxes.size());
  for (std::size_t i = 0; i < boxes.size(); ++i) {
    const Rect& pass = grid.passes()[i];
    const Rect core = i < grid.tiles().size() ? grid.core(i) : pass;
    tiles.push_back({part.pixels, part.whole, &boxes[i],
                     Rect{core.x - pass.x, core.y - pass.y, core.width, core.height}});
  }
  fullest_tile_.reset();
  const std::vector<Result> results = run_parts(tiles, tiles_at_once);
  Stopwatch stopwatch(spans);
  Result result = merge_tiles(grid, results, settings.decode);
  const std::optional merged = cut_at_most(result, settings.decode.max_detections);
  result.verdict = judge(part, result, fuller(fullest_tile_, merged));
  result.ms.decode += stopwatch.lap("decode");
  return result;
}

Result Stream::run(const ImageView& frame, const Box* box, std::optional<Size> whole) {
  const Part part{frame, whole.value_or(frame.size()), box};
  if (recipe_.settings.tile.enabled) {
    return run_tiles(part);
  }
  Result result;
  run_batch({&part, 1}, tensor_for(part), {&result, 1});
  return result;
}

std::vector<Result> Stream::run(std::span<const Frame> frames) {
  if (recipe_.settings.tile.enabled) {
    std::vector<Result> results(frames.size());
    std::ranges::transform(frames, results.begin(), [&](const Frame& frame) { return run(frame); });
    return results;
  }
  std::vector<Part> parts;
  for (const Frame& frame : frames) {
    parts.push_back({frame.pixels, frame.size});
  }
  return run_parts(parts, parts.size());
}

}  // namespace foveal
