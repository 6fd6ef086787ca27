#include "arrays.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "cuda_array.h"
#include "ops/cuda/driver.h"
#include "ops/cuda/transfer.h"

namespace foveal::python {
namespace {

struct ElementType {
  DType dtype;
  const char* name;
  nb::dlpack::dtype_code code;

  [[nodiscard]] nb::dlpack::dtype dlpack() const {
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
  }
};

using DtypeCode = nb::dlpack::dtype_code;
constexpr std::array kTypes = std::to_array<ElementType>({
    {DType::u8, "uint8", DtypeCode::UInt},
    {DType::f32, "float32", DtypeCode::Float},
    {DType::f16, "float16", DtypeCode::Float},
    {DType::i8, "int8", DtypeCode::Int},
    {DType::u16, "uint16", DtypeCode::UInt},
    {DType::i16, "int16", DtypeCode::Int},
    {DType::i32, "int32", DtypeCode::Int},
    {DType::i64, "int64", DtypeCode::Int},
    {DType::f64, "float64", DtypeCode::Float},
    {DType::boolean, "bool", DtypeCode::Bool},
});

const ElementType& element_type(DType dtype) {
  return *std::ranges::find(kTypes, dtype, &ElementType::dtype);
}

[[noreturn]] void refuse(nb::handle object, const char* name) {
  if (const nb::object dtype = nb::getattr(object, "dtype", nb::none()); !dtype.is_none()) {
    raise_type_error(
        fmt::format("{} must be a dense array of uint8, uint16, int16, float16 or float32 in the "
                    "machine's byte "
                    "order, not of {}",
                    name, nb::str(dtype).c_str()));
  }
  raise_type_error(
      fmt::format("{} must be a NumPy array, a PyTorch tensor or another DLPack array, not {}",
                  name, nb::inst_name(object).c_str()));
}

/// `array` has its lease.
void describe_lease(Array& array, nb::handle object, const char* name) {
  const nb::ndarray<nb::ro>& lease = array.lease;
  const auto* type = std::ranges::find(kTypes, lease.dtype(), &ElementType::dlpack);
  if (type == kTypes.end()) {
    refuse(object, name);
  }
  const int device = lease.device_type();
  if (device == nb::device::cuda::value || device == nb::device::cuda_managed::value) {
    array.memory = Memory::cuda;
    array.gpu = lease.device_id();
    // This makes DLPack's stream 1, the default one, wait for the array. PyTorch orders nothing
    // unless it is asked to.
    if (nb::hasattr(object, "__dlpack__")) {
      object.attr("__dlpack__")(nb::arg("stream") = 1);
    }
  } else {
    require(device == nb::device::cpu::value || device == nb::device::cuda_host::value,
            "{} must be in the CPU's memory or CUDA's, not on another device; call .cpu()", name);
  }
  array.object = nb::borrow(object);
  array.data = const_cast<void*>(lease.data());
  array.dtype = type->dtype;
  array.shape.assign(lease.shape_ptr(), lease.shape_ptr() + lease.ndim());
  array.strides.resize(lease.ndim());
  // An axis of one element may have any stride, so it gets the one that a dense array has.
  const auto element = static_cast<std::int64_t>(size_of(array.dtype));
  std::int64_t dense = element;
  for (std::size_t axis = lease.ndim(); axis-- > 0;) {
    array.strides[axis] = array.shape[axis] > 1 ? lease.stride(axis) * element : dense;
    dense = array.strides[axis] * array.shape[axis];
  }
}

/// PyTorch hands out a tensor only while its GPU is the current one.
std::optional<ops::cuda::Gpu::Current> enter_gpu_of(nb::handle object) {
  if (PyObject_CheckBuffer(object.ptr()) != 0 || !nb::hasattr(object, "__dlpack_device__")) {
    return std::nullopt;
  }
  const nb::object place = object.attr("__dlpack_device__")();
  if (nb::cast<int>(nb::int_(place[0])) != nb::device::cuda::value) {
    return std::nullopt;
  }
  return std::make_optional<ops::cuda::Gpu::Current>(ops::cuda::Gpu::at(nb::cast<int>(place[1])));
}

template <class Framework>
nb::object share(const TensorView& view, std::shared_ptr<const void> owner, int device, int index) {
  using Owner = std::shared_ptr<const void>;
  const nb::capsule keeper(new Owner(std::move(owner)),
                           [](void* kept) noexcept { delete static_cast<Owner*>(kept); });
  const std::vector<std::size_t> shape(view.shape.begin(), view.shape.end());
  std::vector<std::int64_t> strides = view.strides;
  for (std::int64_t& stride : strides) {
    stride /= static_cast<std::int64_t>(size_of(view.dtype));
  }
  return nb::ndarray<Framework>(view.data, shape.size(), shape.data(), keeper, strides.data(),
                                element_type(view.dtype).dlpack(), device, index)
      .cast();
}

}  // namespace

std::optional<Array> try_view_array(nb::handle object, const char* name) {
  const auto current = enter_gpu_of(object);
  std::optional<Array> array(std::in_place);
  if (object.is_none() || !nb::try_cast(object, array->lease, /*convert=*/false)) {
    return std::nullopt;
  }
  describe_lease(*array, object, name);
  return array;
}

Array view_array(nb::handle object, const char* name) {
  std::optional array = try_view_array(object, name);
  if (!array) {
    refuse(object, name);
  }
  return *std::move(array);
}

Array output_array(nb::handle out, DType dtype, const Shape& shape, std::optional<int> gpu) {
  if (out.is_none()) {
    const Tensor tensor =
        gpu ? ops::cuda::allocate_tensor(*gpu, dtype, shape) : Tensor(dtype, shape);
    return {tensor.view(), to_array(tensor), {}, gpu};
  }
  const auto current = enter_gpu_of(out);
  nb::ndarray<> writable;
  if (!nb::try_cast(out, writable, /*convert=*/false)) {
    view_array(out, "out");
    fail(ErrorCode::bad_argument, "out must be writable, and is read-only");
  }
  Array array;
  array.lease = nb::ndarray<nb::ro>(writable);
  describe_lease(array, out, "out");
  if (array.dtype != dtype) {
    raise_type_error(
        fmt::format("out must be {}, not {}", numpy_name(dtype), numpy_name(array.dtype)));
  }
  if (array.shape != shape) {
    fail(ErrorCode::bad_argument, "out must have the shape {}, not {}", tuple_text(shape),
         tuple_text(array.shape));
  }
  return array;
}

Array small_array(nb::handle object, const char* name, DType dtype, const Shape& shape) {
  nb::object dense;
  try {
    dense = nb::module_::import_("numpy").attr("asarray")(
        nb::hasattr(object, "detach") ? object.attr("detach")() : nb::borrow(object),
        numpy_name(dtype), "C");
  } catch (const nb::python_error& error) {
    raise_type_error(fmt::format("{} must be numbers in the shape {}: {}", name, tuple_text(shape),
                                 nb::str(error.value()).c_str()));
  }
  Array array = view_array(dense, name);
  const bool is_empty_list = array.shape == Shape{0} && shape.front() <= 0;
  require(is_empty_list || std::ranges::equal(shape, array.shape,
                                              [](std::int64_t wanted, std::int64_t given) {
                                                return wanted < 0 || wanted == given;
                                              }),
          "{} must have the shape {}, not {}", name, tuple_text(shape), tuple_text(array.shape));
  return array;
}

std::vector<Box> to_boxes(nb::handle object, const char* name) {
  const Array array = small_array(object, name, DType::f32, {-1, 4});
  const auto* first = static_cast<const Box*>(array.data);
  return {first, first + array.shape[0]};
}

nb::object to_numpy(const TensorView& view, std::shared_ptr<const void> owner) {
  return share<nb::numpy>(view, std::move(owner), nb::device::cpu::value, 0);
}

nb::object to_dlpack(const TensorView& view, int gpu, std::shared_ptr<const void> owner) {
  return share<nb::array_api>(view, std::move(owner), nb::device::cuda::value, gpu);
}

nb::object to_numpy(const Tensor& tensor) {
  return to_numpy(tensor.view(), std::make_shared<Tensor>(tensor));
}

DType to_dtype(nb::handle dtype) {
  const nb::str text(nb::module_::import_("numpy").attr("dtype")(dtype));
  const auto* type = std::ranges::find(kTypes, std::string_view(text.c_str()), &ElementType::name);
  if (type == kTypes.end()) {
    raise_type_error(fmt::format("dtype must be uint8, uint16, int16, float16 or float32, not {}",
                                 text.c_str()));
  }
  return type->dtype;
}

const char* numpy_name(DType dtype) { return element_type(dtype).name; }

std::string tuple_text(const Shape& shape) {
  std::string text;
  for (const std::int64_t length : shape) {
    text += (text.empty() ? "" : ", ") + (length < 0 ? "n" : std::to_string(length));
  }
  return fmt::format("({}{})", text, shape.size() == 1 ? "," : "");
}

void raise_type_error(const std::string& message) { throw nb::type_error(message.c_str()); }

}  // namespace foveal::python
