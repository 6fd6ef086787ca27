#include "bringup/selftest/conformance.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <future>
#include <random>

#include "core/fail.h"
#include "core/half.h"
#include "core/tensors.h"
#include "foveal/io.h"
#include "foveal/preprocess.h"
#include "io/files.h"

namespace foveal::selftest {
namespace {

namespace fs = std::filesystem;

constexpr int kStreams = 3;
/// For each dynamic axis but the batch.
constexpr int kDynamicSize = 64;

struct Subject {
  fs::path path;
  RunOptions options;
  /// Stands in for the noise of seed 0.
  fs::path image;
  std::unique_ptr<Model> model;
};

using Outputs = std::vector<Tensor>;

Shape concrete(Shape shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < 0) {
      shape[axis] = axis == 0 ? 1 : kDynamicSize;
    }
  }
  return shape;
}

const TensorView& input_of(const Subject& subject, Session& session, std::size_t index) {
  return session.input(index, concrete(subject.model->info().inputs[index].shape));
}

/// From the first element to the end of the last, with the gaps between.
std::span<std::byte> extent(const TensorView& view) {
  std::size_t size = size_of(view.dtype);
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    size += (view.shape[axis] - 1) * view.strides[axis];
  }
  return {static_cast<std::byte*>(view.data), size};
}

void fill_with_noise(const TensorView& view, std::size_t axis, std::byte* to,
                     std::minstd_rand& random) {
  if (axis < view.shape.size()) {
    for (std::int64_t i = 0; i < view.shape[axis]; ++i) {
      fill_with_noise(view, axis + 1, to + i * view.strides[axis], random);
    }
    return;
  }
  const std::uint64_t byte = random() >> 8 & 0xff;
  const float fraction = static_cast<float>(byte) / 255;
  const auto store = [&](auto value) { std::memcpy(to, &value, size_of(view.dtype)); };
  switch (view.dtype) {
    case DType::f32: return store(fraction);
    case DType::f16: return store(float_to_half(fraction));
    case DType::f64: return store(double{fraction});
    case DType::boolean: return store(byte & 1);
    default: return store(byte);
  }
}

void fill(const Subject& subject, Session& session, int seed) {
  std::minstd_rand random(seed + 1);
  for (std::size_t i = 0; i < subject.model->info().inputs.size(); ++i) {
    const TensorView& view = input_of(subject, session, i);
    if (seed != 0 || subject.image.empty() || view.shape.size() != 4) {
      fill_with_noise(view, 0, static_cast<std::byte*>(view.data), random);
      continue;
    }
    const bool planar = view.shape[1] <= 3;
    PreprocessOptions options;
    options.size = {static_cast<int>(view.shape[planar ? 3 : 2]),
                    static_cast<int>(view.shape[planar ? 2 : 1])};
    options.channels = view.shape[planar ? 1 : 3] == 1 ? Channels::gray : Channels::rgb;
    options.layout = planar ? Layout::nchw : Layout::nhwc;
    options.dtype = view.dtype;
    options.quantization.zero_point = view.dtype == DType::i8 ? -128 : 0;
    Preprocessor(options).run(read_image(subject.image), view);
  }
}

Outputs copy_of(std::span<const TensorView> views) {
  Outputs copies(views.size());
  std::ranges::transform(views, copies.begin(), Tensor::copy_of);
  return copies;
}

Outputs run(const Subject& subject, Session& session, int seed) {
  fill(subject, session, seed);
  return copy_of(session.run());
}

/// From a session that has seen nothing else.
Outputs expected(const Subject& subject, int seed) {
  return run(subject, *subject.model->open_session(), seed);
}

bool same(const Outputs& some, const Outputs& others) {
  return std::ranges::equal(some, others, [](const Tensor& a, const Tensor& b) {
    return a.shape() == b.shape() && std::ranges::equal(a.bytes(), b.bytes());
  });
}

void require_as_described(const TensorView& view, const TensorInfo& info) {
  // A runtime may learn a shape only by running.
  const bool fits =
      info.shape.empty() || std::ranges::equal(info.shape, view.shape, [](auto fixed, auto real) {
        return real >= 0 && (fixed < 0 || fixed == real);
      });
  require(fits && view.dtype == info.dtype, "'{}' is {} {}, but was described as {} {}", info.name,
          name(view.dtype), describe(view.shape), name(info.dtype), describe(info.shape));
  require(view.quantization == info.quantization, "'{}' is not quantised as described", info.name);
  require(view.strides.size() == view.shape.size(), "'{}' lacks strides", info.name);
  require(reinterpret_cast<std::uintptr_t>(view.data) % size_of(view.dtype) == 0,
          "'{}' is not aligned", info.name);
  const std::vector<float> values = Tensor::copy_of(view).to_floats();
  require(std::ranges::all_of(values, [](float value) { return std::isfinite(value); }),
          "'{}' is not finite", info.name);
}

void inputs_are_as_described(const Subject& subject) {
  const auto session = subject.model->open_session();
  const std::vector<TensorInfo>& inputs = subject.model->info().inputs;
  require(!inputs.empty(), "there are none");
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorView& view = input_of(subject, *session, i);
    require_as_described(view, inputs[i]);
    auto inner = static_cast<std::int64_t>(size_of(view.dtype));
    for (std::size_t axis = view.shape.size(); axis-- > 0;) {
      require(view.strides[axis] >= inner, "the elements of '{}' overlap", inputs[i].name);
      inner = view.strides[axis] * view.shape[axis];
    }
  }
}

void outputs_are_as_described(const Subject& subject) {
  const auto session = subject.model->open_session();
  fill(subject, *session, 0);
  const std::span<const TensorView> outputs = session->run();
  const std::vector<TensorInfo>& described = subject.model->info().outputs;
  require(outputs.size() == described.size(), "there are {}, not {}", outputs.size(),
          described.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    require_as_described(outputs[i], described[i]);
  }
}

void input_buffers_stay_put(const Subject& subject) {
  const auto session = subject.model->open_session();
  const TensorView before = input_of(subject, *session, 0);
  for (int seed = 0; seed < 2; ++seed) {
    run(subject, *session, seed);
    const TensorView& after = input_of(subject, *session, 0);
    require(after.data == before.data && after.strides == before.strides, "a run moved one");
  }
}

void gaps_in_inputs_are_not_read(const Subject& subject) {
  const auto session = subject.model->open_session();
  for (std::size_t i = 0; i < subject.model->info().inputs.size(); ++i) {
    std::ranges::fill(extent(input_of(subject, *session, i)), std::byte{0x3c});
  }
  require(same(run(subject, *session, 1), expected(subject, 1)), "the outputs changed with them");
}

void outputs_follow_the_input(const Subject& subject) {
  const auto session = subject.model->open_session();
  const Outputs first = run(subject, *session, 0);
  require(!same(first, run(subject, *session, 1)), "two inputs gave the same outputs");
}

void outputs_repeat(const Subject& subject) {
  const auto session = subject.model->open_session();
  for (const int seed : {0, 1, 1, 0}) {
    require(same(run(subject, *session, seed), expected(subject, seed)),
            "they depend on the frames before");
  }
}

void sessions_keep_to_their_own_buffers(const Subject& subject) {
  const auto one = subject.model->open_session();
  const auto other = subject.model->open_session();
  fill(subject, *one, 0);
  fill(subject, *other, 1);
  const std::span<const TensorView> outputs = one->run();
  other->run();
  require(same(copy_of(outputs), expected(subject, 0)), "one changed another's input or outputs");
}

void sessions_run_at_once(const Subject& subject) {
  const std::array references{expected(subject, 0), expected(subject, 1), expected(subject, 2)};
  std::vector<std::future<void>> threads(kStreams);
  for (int stream = 0; stream < kStreams; ++stream) {
    threads[stream] = std::async(std::launch::async, [&, stream] {
      const auto session = subject.model->open_session();
      for (int frame = 0; frame < 8; ++frame) {
        const int seed = (stream + frame) % std::ssize(references);
        require(same(run(subject, *session, seed), references[seed]), "one gave wrong outputs");
      }
    });
  }
  std::ranges::for_each(threads, &std::future<void>::get);
}

void a_session_may_change_threads(const Subject& subject) {
  auto session = subject.model->open_session();
  const Outputs here = run(subject, *session, 0);
  const auto elsewhere = [&] { return run(subject, *std::exchange(session, nullptr), 0); };
  require(same(here, std::async(std::launch::async, elsewhere).get()), "its outputs changed");
}

void models_come_and_go(const Subject& subject) {
  const Outputs before = expected(subject, 0);
  for (int i = 0; i < 2; ++i) {
    const auto twin = load_model(subject.path, subject.options);
    require(same(run(subject, *twin->open_session(), 0), before), "a second load differs");
  }
  require(same(expected(subject, 0), before), "unloading one disturbed the other");
}

void placement_names_devices(const Subject& subject) {
  RunOptions options = subject.options;
  options.record_placement = true;
  for (const PlacedNode& node : load_model(subject.path, options)->placement()) {
    require(node.device == "cpu" || node.device == "cuda" || node.device.ends_with("gpu") ||
                node.device.ends_with("npu"),
            "{} '{}' is on the device '{}'", node.type, node.name, node.device);
  }
}

void require_refusal(const fs::path& path, const RunOptions& options,
                     std::initializer_list<ErrorCode> codes, std::string_view word) {
  try {
    load_model(path, options);
  } catch (const Error& error) {
    require(std::ranges::count(codes, error.code()) > 0 &&
                std::string_view(error.what()).find(word) != std::string_view::npos,
            "the error is {} and should name '{}': {}", name(error.code()), word, error.what());
    return;
  }
  fail(ErrorCode::bad_argument, "the model loaded");
}

void a_missing_device_is_refused(const Subject& subject) {
  RunOptions options = subject.options;
  options.backend = subject.model->backend();
  const std::string own = subject.model->device();
  // Without a word such as "emulated".
  options.device = own == "cpu" ? "npu" : own.substr(own.find('-') + 1);
  options.device_index = 99;
  options.providers.clear();
  options.options.clear();
  require_refusal(subject.path, options, {ErrorCode::device_missing, ErrorCode::runtime_missing},
                  options.device);
}

/// A provider judges its own options, and some ignore those that they do not know.
void an_unknown_option_is_refused(const Subject& subject) {
  RunOptions options = subject.options;
  if (!options.providers.empty() || subject.model->backend() == "onnxruntime") {
    options = {.backend = options.backend, .threads = 1, .streams = 1};
  }
  options.options["no_such_option"] = "1";
  require_refusal(subject.path, options, {ErrorCode::bad_recipe}, "no_such_option");
}

void a_cut_off_file_is_refused(const Subject& subject) {
  const std::vector<std::uint8_t> bytes = read_file(subject.path, ErrorCode::bad_model);
  const ScratchFolder scratch;
  const fs::path half = scratch.path() / subject.path.filename();
  write_file(half, std::span(bytes).first(bytes.size() / 2));
  require_refusal(half, subject.options, {ErrorCode::bad_model}, "cut off");
}

}  // namespace

void check_conformance(const fs::path& model, RunOptions options, const fs::path& image,
                       const Checklist& list) {
  options.threads = options.streams = kStreams;
  Subject subject{model, std::move(options), image};
  if (!list.passes("it loads", [&] { subject.model = load_model(model, subject.options); })) {
    return;
  }
  list.identify(subject.model->backend(), subject.model->device());
  constexpr auto kChecks = std::to_array<std::pair<const char*, void (*)(const Subject&)>>({
      {"inputs are as described", inputs_are_as_described},
      {"outputs are as described", outputs_are_as_described},
      {"input buffers stay put", input_buffers_stay_put},
      {"gaps in inputs are not read", gaps_in_inputs_are_not_read},
      {"outputs follow the input", outputs_follow_the_input},
      {"outputs repeat", outputs_repeat},
      {"sessions keep to their own buffers", sessions_keep_to_their_own_buffers},
      {"sessions run at once", sessions_run_at_once},
      {"a session may change threads", a_session_may_change_threads},
      {"models come and go", models_come_and_go},
      {"placement names devices", placement_names_devices},
      {"a missing device is refused", a_missing_device_is_refused},
      {"an unknown option is refused", an_unknown_option_is_refused},
      {"a cut-off file is refused", a_cut_off_file_is_refused},
  });
  for (const auto& check : kChecks) {
    list.passes(check.first, [&] { check.second(subject); });
  }
}

}  // namespace foveal::selftest
