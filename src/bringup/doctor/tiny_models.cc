#include "bringup/doctor/tiny_models.h"

#include <cstdint>
#include <vector>

#include "graph/proto.h"

namespace foveal::doctor {
namespace {

std::string number(int field, std::size_t value) {
  return proto::encode_varint(8 * field) + proto::encode_varint(value);
}

std::string nested(int field, std::string_view bytes) { return proto::encode(field, bytes); }

std::string onnx_model() {
  const std::string shape = nested(1, number(1, 1)) + nested(1, number(1, kTinyModelSize));
  const std::string floats = nested(2, nested(1, number(1, 1) + nested(2, shape)));
  const std::string node = nested(1, "x") + nested(1, "x") + nested(2, "y") + nested(4, "Add");
  const std::string input = nested(11, nested(1, "x") + floats);
  const std::string output = nested(12, nested(1, "y") + floats);
  const std::string graph = nested(1, node) + nested(2, "doctor") + input + output;
  const std::string ir_version = number(1, 7);
  const std::string opset = nested(8, number(2, 13));
  return ir_version + nested(7, graph) + opset;
}

// FlatBuffers, with four bytes for every field.

/// A scalar, or an object followed by all that it refers to. With no bytes, an absent field.
struct Flat {
  std::string bytes;
  /// Where a reference to it points. A scalar is stored in place.
  int entry = -1;
};

std::string little_endian(std::size_t value, int size = 4) {
  std::string bytes;
  for (int i = 0; i < size; ++i) {
    bytes += static_cast<char>(value >> 8 * i);
  }
  return bytes;
}

Flat scalar(int value) { return {little_endian(value)}; }

Flat letter(char name) { return {little_endian(1) + little_endian(name), 0}; }

/// `head`, a slot for each item, and the objects that the slots refer to.
std::string with_slots(std::string head, const std::vector<Flat>& items) {
  const std::size_t end = head.size() + 4 * items.size();
  std::string objects;
  for (const Flat& item : items) {
    if (item.entry < 0) {
      head += item.bytes.empty() ? little_endian(0) : item.bytes;
    } else {
      head += little_endian(end + objects.size() + item.entry - head.size());
      objects += item.bytes;
    }
  }
  return head + objects;
}

Flat list(const std::vector<Flat>& items) {
  return {with_slots(little_endian(items.size()), items), 0};
}

Flat table(const std::vector<Flat>& fields) {
  const std::size_t count = fields.size();
  std::string vtable = little_endian(4 + 2 * count, 2) + little_endian(4 + 4 * count, 2);
  for (std::size_t i = 0; i < count; ++i) {
    vtable += little_endian(fields[i].bytes.empty() ? 0 : 4 + 4 * i, 2);
  }
  vtable.append(vtable.size() % 4, '\0');
  return {with_slots(vtable + little_endian(vtable.size()), fields),
          static_cast<int>(vtable.size())};
}

std::string tflite_model() {
  // Float32, the empty buffer, the first operator code and ADD itself are all defaults.
  const Flat absent;
  const Flat defaults = table({});
  const Flat shape = list({scalar(1), scalar(kTinyModelSize)});
  const Flat tensors = list(
      {table({shape, absent, absent, letter('x')}), table({shape, absent, absent, letter('y')})});
  const Flat x = scalar(0);
  const Flat y = scalar(1);
  const Flat add_options = scalar(11);
  const Flat add = table({absent, list({x, x}), list({y}), add_options, defaults});
  const Flat graph = table({tensors, list({x}), list({y}), list({add})});
  const Flat version = scalar(3);
  const Flat model = table({version, list({defaults}), list({graph}), absent, list({defaults})});
  return little_endian(8 + model.entry) + "TFL3" + model.bytes;
}

}  // namespace

std::string tiny_model(ModelFormat format) {
  switch (format) {
    case ModelFormat::onnx: return onnx_model();
    case ModelFormat::tflite: return tflite_model();
    default: return {};
  }
}

}  // namespace foveal::doctor
