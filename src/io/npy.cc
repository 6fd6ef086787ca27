#include <fmt/ranges.h>

#include <bit>
#include <string>

#include "core/fail.h"
#include "core/memory.h"
#include "foveal/io.h"
#include "io/bytes.h"
#include "io/files.h"

namespace foveal {
namespace {

/// NumPy's name for a type, such as "<f4".
std::string type_code(DType type) {
  // Foveal's own names begin with the same letters: f, i, u and b.
  const char order = std::endian::native == std::endian::little ? '<' : '>';
  return fmt::format("{}{}{}", size_of(type) == 1 ? '|' : order, name(type).front(), size_of(type));
}

/// Version 1.0: a magic string, a 16-bit length, and a Python dict padded to 64 bytes.
std::string header(const TensorView& tensor) {
  constexpr std::string_view kMagic("\x93NUMPY\1\0", 8);
  constexpr std::size_t kPrefixSize = kMagic.size() + 2;
  const std::string fields = fmt::format(
      "{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", type_code(tensor.dtype),
      fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
  const std::size_t size = round_up<std::size_t>(kPrefixSize + fields.size() + 1, 64) - kPrefixSize;
  return fmt::format("{}{}{}{:<{}}\n", kMagic, static_cast<char>(size & 0xff),
                     static_cast<char>(size >> 8), fields, size - 1);
}

}  // namespace

void write_npy(const std::filesystem::path& path, const TensorView& tensor) {
  require(tensor.shape.size() <= 64, "NumPy allows 64 axes, not {}", tensor.shape.size());
  const Tensor dense = Tensor::copy_of(tensor);
  std::string file = header(tensor);
  file.append(reinterpret_cast<const char*>(dense.bytes().data()), dense.bytes().size());
  write_file(path, bytes_of(file));
}

}  // namespace foveal
