#pragma once

#include <atomic>
#include <memory>

#include "core/stopwatch.h"
#include "decode/settle.h"
#include "pipeline/device_feed.h"
#include "pipeline/loaded.h"
#include "pipeline/reading.h"

namespace foveal {

/// One frame or one batch in flight: preprocess, infer, decode, judge. For one thread; `recipe`
/// must outlive it.
class Stream {
 public:
  /// Warms up, which also shows whether the decoder fits the model.
  explicit Stream(const LoadedRecipe& recipe);

  /// A `box` takes the place of the recipe's region. `whole` is as a Frame's size.
  Result run(const ImageView& frame, const Box* box = nullptr, std::optional<Size> whole = {});
  Result run(const Frame& frame) { return run(frame.pixels, nullptr, frame.size); }

  /// The recipe's `run.batch` as far as the model takes it, if test frames give the same outputs
  /// together as alone. Otherwise 1, with a warning. With tiles it is 1 too: they fill the batch.
  int prove_batch();
  /// Runs up to that many frames, and those together that give tensors of one size. A result's
  /// times are its share of its batch's.
  std::vector<Result> run(std::span<const Frame> frames);

  /// Takes the model's own inputs to copies of all its outputs.
  Result run_tensors(std::span<const NamedTensor> inputs);

  /// Runs a made-up frame, of which number 0 is blank, and copies the outputs.
  Probe run_test_frame(int number);
  /// Ends the stream. Null if the runs so far have spoilt the session for other frames.
  std::unique_ptr<Session> give_up_session();

  /// Runs a blank frame of a size that has worked, and throws if the device fails on it.
  void probe();
  /// Whether the warm-up gave numbers that decode. If so, a probe must too.
  [[nodiscard]] bool decodes_blank() const { return decodes_blank_; }
  /// Counts the beginning and the end of each call of the runtime, so it is odd during one. Any
  /// thread may ask.
  [[nodiscard]] std::uint64_t calls() const { return calls_.load(std::memory_order_relaxed); }

  [[nodiscard]] Session& session() { return *session_; }
  /// Where each stage is noted, if anywhere.
  std::vector<Span>* spans = nullptr;
  /// How many tiles run as one. It starts as the most that the model has proved fit for.
  std::size_t tiles_at_once = 1;

 private:
  /// The pixels of one frame, or of a box in them.
  struct Part {
    ImageView pixels;
    Size whole;
    const Box* box = nullptr;
    /// Set for a tile, whose result is given as if the box were a frame: the pixels of that frame
    /// whose classes this tile decides.
    std::optional<Rect> core;
  };

  [[nodiscard]] Rect region_of(const Part& part) const;
  [[nodiscard]] Size tensor_for(const Part& part) const;
  /// Neighbours whose tensors have one size run together, up to `most` of them.
  std::vector<Result> run_parts(std::span<const Part> parts, std::size_t most);
  Result run_tiles(const Part& part);
  /// Nothing for a recipe with no rules.
  [[nodiscard]] std::optional<Verdict> judge(const Part& part, const Result& result,
                                             const std::optional<FullList>& full_list) const;
  void run_batch(std::span<const Part> parts, Size tensor, std::span<Result> results);
  /// Both fill the input and `geometries_`.
  void fill_on_cpu(std::span<const Part> parts, Size tensor, std::span<Result> results,
                   Stopwatch& stopwatch);
  void fill_on_device(DeviceFeed& feed, std::span<const Part> parts, Size tensor,
                      std::span<Result> results, Stopwatch& stopwatch);
  /// Whether a run now would fix a CUDA graph at a shape that the frames may not have.
  [[nodiscard]] bool awaits_shape() const;
  void warm_up();
  const TensorView& bind(std::size_t index, const Shape& shape, bool on_device = false);
  std::span<const TensorView> infer();
  int proven_batch();
  int largest_sound_batch();
  /// Why a batch of this size cannot be trusted, or nothing.
  std::string batch_fault(int count);
  /// Fills one image of the input with a pattern that `seed` chooses; 0 is blank.
  Geometry fill_input(unsigned seed, std::size_t row, std::size_t count);
  /// For a model that does its own preprocessing: the frame as it is.
  Geometry fill_baked(const ImageView& frame, const ImageSpec& baked, const TensorView& input);
  /// One image of the runtime's input for `count` of them, as a batch of one.
  const TensorView& input_for(Size tensor, std::size_t row, std::size_t count,
                              bool on_device = false);
  std::span<const TensorView> row_of(std::span<const TensorView> outputs, std::size_t row);

  const LoadedRecipe& recipe_;
  const TensorInfo& model_input_;
  std::unique_ptr<Session> session_;
  Preprocessor preprocessor_;
  std::optional<DeviceFeed> feed_;
  std::unique_ptr<Decoder> decoder_;

  /// The input was bound for these, and starts at `first_row_`.
  Size tensor_;
  std::int64_t rows_ = 0;
  bool is_on_device_ = false;
  std::byte* first_row_ = nullptr;
  TensorView input_;
  std::vector<ops::Piece> pieces_;
  std::vector<Geometry> geometries_;
  std::vector<TensorView> sliced_;
  /// Of a frame's tiles so far, the one that may have lost the highest score.
  std::optional<FullList> fullest_tile_;
  /// The last size that the model took from a frame.
  Size proven_;
  bool decodes_blank_ = false;
  std::atomic<std::uint64_t> calls_ = 0;
};

}  // namespace foveal
