// A stand-in for librknnrt.so. Its network computes x = (pixel - 64) / 2 in int8, and gives:
// 20 channels of x in int8, each shifted by its number; x in f16; the first pixel in fixed point.

#include <algorithm>
#include <cstring>

#include "backends/rknn/api.h"
#include "core/half.h"
#include "stand_in.h"

using namespace foveal::rknn;
using namespace stand_in;

namespace {

constexpr int kRowStride = 32;
constexpr float kScale = 0.5F;
constexpr int kZeroPoint = -64;

struct Memory : Buffer {
  Handle context;
  std::vector<std::uint8_t> storage;
};

struct Binding {
  const Memory* memory;
  Attributes attributes;
};

struct Context {
  std::uint32_t flags;
  Handle original;
  /// Duplicates and memory.
  int dependents;
  bool is_running;
  enum : std::uint8_t { idle, inputs_set, ran, outputs_got, outputs_released } copying;
  std::map<std::string, Binding> bound;
  std::vector<std::int8_t> last_frame;
};

Context& context_of(Handle handle, std::source_location where = std::source_location::current()) {
  return get<Context>(std::bit_cast<void*>(handle), where);
}

Attributes tensor(std::string_view name, std::vector<std::uint32_t> axes, Format format,
                  Type type) {
  Attributes result{.rank = static_cast<std::uint32_t>(axes.size()),
                    .elements = 1,
                    .format = format,
                    .type = type,
                    .scheme = type == Type::i16 ? Scheme::fixed_point : Scheme::affine,
                    .fraction_bits = 4,
                    .zero_point = kZeroPoint,
                    .scale = kScale};
  std::ranges::copy(name, result.name.begin());
  std::ranges::copy(axes, result.axes.begin());
  for (const std::uint32_t axis : axes) {
    result.elements *= axis;
  }
  result.padded_bytes = result.bytes = result.elements * (type == Type::i8 ? 1 : 2);
  return result;
}

Attributes input() {
  Attributes image = tensor("image", {1, kHeight, kWidth, 3}, Format::nhwc, Type::i8);
  image.row_stride = kRowStride;
  image.padded_bytes = kHeight * kRowStride * 3;
  return image;
}

std::vector<Attributes> outputs(bool native) {
  const Attributes corner = tensor("corner", {1, 3}, Format::undefined, Type::i16);
  if (native) {
    return {tensor("shifted", {1, 2, kHeight, kWidth, 16}, Format::nc1hwc2, Type::i8),
            tensor("half", {1, 1, kHeight, kWidth, 8}, Format::nc1hwc2, Type::f16), corner};
  }
  return {tensor("shifted", {1, 20, kHeight, kWidth}, Format::nchw, Type::i8),
          tensor("half", {1, 3, kHeight, kWidth}, Format::nchw, Type::f16), corner};
}

/// As planes of quantised values.
std::vector<std::int8_t> read_input(const Binding& binding) {
  const std::uint8_t* bytes = binding.memory->storage.data();
  std::vector<std::int8_t> planes(3 * kArea);
  for (int i = 0; i < 3 * kArea; ++i) {
    const int byte = bytes[(i % kArea / kWidth * kRowStride + i % kWidth) * 3 + i / kArea];
    planes[i] = static_cast<std::int8_t>(binding.attributes.pass_through != 0 ? byte : byte - 128);
  }
  return planes;
}

template <class Element, class Value>
void write_output(const Binding& binding, int channels, int area, Value value) {
  const Attributes& layout = binding.attributes;
  const int lanes = layout.format == Format::nc1hwc2 ? static_cast<int>(layout.axes[4]) : 1;
  std::memset(binding.memory->data, 0x7e, binding.memory->bytes);
  for (int channel = 0; channel < channels; ++channel) {
    for (int i = 0; i < area; ++i) {
      static_cast<Element*>(
          binding.memory->data)[(channel / lanes * area + i) * lanes + channel % lanes] =
          static_cast<Element>(value(channel, i));
    }
  }
}

void infer(Context& context) {
  std::vector<std::int8_t> q = read_input(context.bound.at("image"));
  take_time();
  if (setting("LAGS") != 0) {
    // As RKNN_FLAG_ASYNC_MASK does.
    context.last_frame.resize(q.size());
    std::swap(q, context.last_frame);
  }
  const auto x = [&](int channel, int i) { return (q[channel * kArea + i] - kZeroPoint) * kScale; };
  write_output<std::int8_t>(context.bound.at("shifted"), 20, kArea, [&](int channel, int i) {
    return std::min(q[channel % 3 * kArea + i] + channel, 127);
  });
  write_output<std::uint16_t>(context.bound.at("half"), 3, kArea, [&](int channel, int i) {
    return foveal::float_to_half(x(channel, i));
  });
  write_output<std::int16_t>(context.bound.at("corner"), 3, 1,
                             [&](int channel, int i) { return x(channel, i) * 16; });
}

/// The columns are those of release 2.3.
constexpr std::string_view kLayerTable =
    R"(---------------------------------------------------------------------
                     Network Layer Information Table
ID   OpType         DataType Target InputShape         OutputShape Cycles(DDR/NPU/Total) Time(us) MacUsage(%)    WorkLoad(0/1/2)  RW(KB) FullName
---------------------------------------------------------------------
1    InputOperator  UINT8    CPU    \                  (1,3,6,20)  0/0/0                 7                       0.0%/0.0%/0.0%   0      InputOperator:image
2    ConvRelu       UINT8    NPU    (1,3,6,20),(20,3)  (1,20,6,20) 310/120/310           41       1.20/0.00/0.00 100.0%/0.0%/0.0% 4      Conv:/stem/Conv
3    Transpose      FLOAT16  CPU    (1,6,20,3)         (1,3,6,20)  0/0/0                 95                      0.0%/0.0%/0.0%   1      Transpose:onnx::Transpose_9
4    OutputOperator INT8     CPU    (1,20,6,20)        \           0/0/0                 3                       0.0%/0.0%/0.0%   2      OutputOperator:shifted
---------------------------------------------------------------------
Total Operator Elapsed Per Frame Time(us): 146
OpType    CallNumber CPUTime(us) GPUTime(us) NPUTime(us) TotalTime(us) TimeRatio(%)
Transpose 1          95          0           0           95            65.07%
)";

template <class Answer>
Answer& answer_as(void* answer, std::uint32_t size) {
  expect(size == sizeof(Answer), "the size must be that of the answer");
  return *static_cast<Answer*>(answer);
}

}  // namespace

extern "C" {

const char* rknn_banner() { return "librknnrt version: 2.3.2 (stand-in)"; }

Status rknn_init(Handle* handle, void* model, std::uint32_t size, std::uint32_t flags,
                 void* extension) {
  expect(size == 0 && extension == nullptr && file_starts_with(static_cast<char*>(model), "RKNN"),
         "with a size of 0, the model must be the path of an RKNN file");
  expect((flags & ~kTimeLayers) == kKeepPriority, "a library must not renice its process");
  if (const int code = fault("rknn_init")) {
    return Status{code};
  }
  *handle = std::bit_cast<Handle>(create(Context{.flags = flags}));
  return Status::ok;
}

Status rknn_dup_context(const Handle* from, Handle* to) {
  const auto held = lock();
  ++context_of(*from).dependents;
  *to = std::bit_cast<Handle>(create(Context{.flags = context_of(*from).flags, .original = *from}));
  return Status::ok;
}

Status rknn_destroy(Handle handle) {
  const auto held = lock();
  const Context& context = context_of(handle);
  expect(context.dependents == 0, "its memory and its duplicates must go first");
  expect(context.copying != Context::outputs_got, "its outputs must be released");
  if (context.original != 0) {
    --context_of(context.original).dependents;
  }
  destroy<Context>(&context);
  return Status::ok;
}

Status rknn_query(Handle handle, Query query, void* answer, std::uint32_t size) {
  const Context& context = context_of(handle);
  if (query == Query::counts) {
    answer_as<Counts>(answer, size) = {1, 3};
  } else if (query == Query::layer_table) {
    expect((context.flags & kTimeLayers) != 0 && context.copying >= Context::outputs_got,
           "the table needs its flag, and comes after rknn_outputs_get");
    answer_as<Text>(answer, size) = {kLayerTable.data(), kLayerTable.size()};
  } else {
    auto& attributes = answer_as<Attributes>(answer, size);
    const std::uint32_t index = attributes.index;
    const bool is_input = query == Query::input || query == Query::native_input;
    attributes =
        (is_input ? std::vector{input()} : outputs(query == Query::native_output)).at(index);
    attributes.index = index;
  }
  return Status::ok;
}

Status rknn_set_core_mask(Handle handle, int mask) {
  const int cores = setting("CORES", 3);
  const bool means_all = mask == 0xffff && setting("MAJOR", 2) >= 2;
  if (cores == 1 || (mask >= 1 << cores && !means_all)) {
    return Status::failed;
  }
  if (context_of(handle).original != 0) {
    note("core mask " + std::to_string(mask));
  }
  return Status::ok;
}

Buffer* rknn_create_mem(Handle handle, std::uint32_t size) {
  if (fault("rknn_create_mem") != 0) {
    return nullptr;
  }
  ++context_of(handle).dependents;
  Memory* memory = create(Memory{{.bytes = size}, handle, std::vector<std::uint8_t>(size, 0xff)});
  memory->data = memory->storage.data();
  return memory;
}

Status rknn_destroy_mem(Handle handle, Buffer* buffer) {
  expect(get<Memory>(buffer).context == handle, "memory must go back to its own context");
  --context_of(handle).dependents;
  std::erase_if(context_of(handle).bound,
                [&](auto& bound) { return bound.second.memory == buffer; });
  destroy<Memory>(buffer);
  return Status::ok;
}

Status rknn_set_io_mem(Handle handle, Buffer* buffer, Attributes* attributes) {
  const Memory& memory = get<Memory>(buffer);
  const std::string name = attributes->name.data();
  const bool is_native = attributes->format == Format::nc1hwc2;
  const Attributes own = name == "image" ? input() : outputs(is_native).at(attributes->index);
  const Type type = name == "image" && attributes->pass_through == 0 ? Type::u8 : own.type;
  expect(memory.context == handle, "the memory must be this context's");
  expect(memory.bytes >= own.padded_bytes, "the memory must hold size_with_stride bytes");
  expect(name == own.name.data() && attributes->axes == own.axes &&
             attributes->format == own.format && attributes->row_stride == own.row_stride,
         "the attributes must be those that a query gave");
  expect(attributes->type == type, "pixels are u8, and all else has the model's type");
  if (is_native) {
    note("native " + name);
  }
  context_of(handle).bound[name] = {&memory, *attributes};
  return Status::ok;
}

Status rknn_run(Handle handle, void* /*extension*/) {
  Context& context = context_of(handle);
  if (context.copying == Context::inputs_set) {
    context.copying = Context::ran;
    return Status::ok;
  }
  expect(context.bound.size() == 4, "every input and output must be set");
  expect((context.flags & kTimeLayers) == 0, "frames must not pay for timing");
  expect(!std::exchange(context.is_running, true), "a context is for one thread at a time");
  infer(context);
  context.is_running = false;
  return is_dead() ? Status::failed : Status{fault("rknn_run")};
}

Status rknn_inputs_set(Handle handle, std::uint32_t count, CopiedInput* inputs) {
  expect(context_of(handle).bound.empty(), "the copying and zero-copy calls must not be mixed");
  expect(count == 1 && inputs->data != nullptr && inputs->bytes == 3 * kArea &&
             inputs->type == Type::u8 && inputs->format == Format::nhwc,
         "a copied input is dense NHWC");
  context_of(handle).copying = Context::inputs_set;
  return Status::ok;
}

Status rknn_outputs_get(Handle handle, std::uint32_t count, CopiedOutput* outputs,
                        void* /*extension*/) {
  expect(std::exchange(context_of(handle).copying, Context::outputs_got) == Context::ran,
         "rknn_run must come first");
  expect(count == 3 && outputs[2].index == 2, "all outputs must be asked for");
  return Status::ok;
}

Status rknn_outputs_release(Handle handle, std::uint32_t /*count*/, CopiedOutput* /*outputs*/) {
  expect(
      std::exchange(context_of(handle).copying, Context::outputs_released) == Context::outputs_got,
      "rknn_outputs_get must come first");
  return Status::ok;
}

}  // extern "C"
