// The external weights of an OnnxDocument: where they lie, and taking them along to a new file.

#include <algorithm>
#include <charconv>
#include <functional>
#include <map>
#include <optional>

#include "core/fail.h"
#include "graph/onnx_document.h"
#include "graph/onnx_fields.h"
#include "graph/proto.h"
#include "io/bytes.h"
#include "io/files.h"

namespace foveal {
namespace {

namespace fs = std::filesystem;
using proto::Field;
using Text = std::string_view;

enum class Holder : std::uint8_t { model, function, graph, node, attribute, sparse, tensor };

struct Nesting {
  Holder outer;
  int field;
  Holder inner;
};

/// Every way from a model to a TensorProto.
constexpr std::array kNestings = std::to_array<Nesting>({
    {Holder::model, InModel::graph, Holder::graph},
    {Holder::model, InModel::function, Holder::function},
    {Holder::function, InFunction::node, Holder::node},
    {Holder::function, InFunction::attribute, Holder::attribute},
    {Holder::graph, InGraph::node, Holder::node},
    {Holder::graph, InGraph::initializer, Holder::tensor},
    {Holder::graph, InGraph::sparse_initializer, Holder::sparse},
    {Holder::node, InNode::attribute, Holder::attribute},
    {Holder::attribute, InAttribute::tensor, Holder::tensor},
    {Holder::attribute, InAttribute::tensors, Holder::tensor},
    {Holder::attribute, InAttribute::graph, Holder::graph},
    {Holder::attribute, InAttribute::graphs, Holder::graph},
    {Holder::attribute, InAttribute::sparse, Holder::sparse},
    {Holder::attribute, InAttribute::sparses, Holder::sparse},
    {Holder::sparse, 1, Holder::tensor},
    {Holder::sparse, 2, Holder::tensor},
});

/// The keys `location`, `offset` and `length` of a TensorProto's external_data.
using Whereabouts = std::map<Text, Text>;
/// Gives the external_data fields that replace a tensor's own.
using Relocate = std::function<std::string(Whereabouts)>;

bool is_external(Text tensor) {
  constexpr std::uint64_t kExternal = 1;
  return proto::find_field(tensor, InTensor::location).value == kExternal;
}

Whereabouts whereabouts_of(Text tensor) {
  Whereabouts where;
  proto::for_each_field(tensor, [&](const Field& field) {
    if (field.number == InTensor::external) {
      where[proto::find_field(field.bytes, 1).bytes] = proto::find_field(field.bytes, 2).bytes;
    }
  });
  return where;
}

/// What this field of a message is, if it may hold a tensor.
std::optional<Holder> inner_holder(Holder outer, const Field& field, int depth) {
  // Each level of graphs is a graph, a node and an attribute.
  if (depth > 3 * (kDeepestGraph + 2)) {
    throw proto::Damaged();
  }
  const auto* way = std::ranges::find_if(kNestings, [&](const Nesting& nesting) {
    return nesting.outer == outer && std::cmp_equal(nesting.field, field.number);
  });
  return way == kNestings.end() ? std::nullopt : std::optional(way->inner);
}

void for_each_external(Text message, Holder holder, const std::function<void(Whereabouts)>& visit,
                       int depth = 0) {
  if (holder == Holder::tensor) {
    return is_external(message) ? visit(whereabouts_of(message)) : void();
  }
  proto::for_each_field(message, [&](const Field& field) {
    if (const std::optional inner = inner_holder(holder, field, depth)) {
      for_each_external(field.bytes, *inner, visit, depth + 1);
    }
  });
}

std::string relocated(Text message, Holder holder, const Relocate& relocate, int depth = 0) {
  if (holder == Holder::tensor && !is_external(message)) {
    return std::string(message);
  }
  std::string changed;
  proto::for_each_field(message, [&](const Field& field) {
    if (holder == Holder::tensor) {
      changed += field.number == InTensor::external ? Text() : field.whole;
    } else if (const std::optional inner = inner_holder(holder, field, depth)) {
      changed += proto::encode(field.number, relocated(field.bytes, *inner, relocate, depth + 1));
    } else {
      changed += field.whole;
    }
  });
  return holder == Holder::tensor ? changed + relocate(whereabouts_of(message)) : changed;
}

/// As runtimes do, it refuses a file outside the model's folder.
fs::path weights_path(const fs::path& model, Text location) {
  const fs::path relative = fs::path(location).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == "..") {
    fail(ErrorCode::bad_model, "{}: its external weights must lie in its own folder, not in '{}'",
         model.native(), location);
  }
  return model.parent_path() / relative;
}

/// Collects the weights of a new model from the files of the old one.
class WeightMover {
 public:
  WeightMover(fs::path old_model, std::string new_name)
      : old_model_(std::move(old_model)), new_name_(std::move(new_name)) {}

  std::string move(Whereabouts& where) {
    const fs::path path = weights_path(old_model_, where["location"]);
    const auto [file, is_new] = files_.try_emplace(path, path, ErrorCode::bad_model);
    const Text whole = is_new ? contents_[path] = text_of(file->second.whole()) : contents_[path];
    const std::size_t offset = number(where["offset"], 0);
    const std::size_t length = number(where["length"], whole.size() - offset);
    if (offset > whole.size() || length > whole.size() - offset) {
      fail(ErrorCode::bad_model, "{}: the file is cut off, or does not belong to {}", path.native(),
           old_model_.native());
    }
    // A runtime maps a large weight only if it starts on a page.
    const std::size_t unit = length < std::size_t{1} << 16 ? 64 : 4096;
    const std::size_t start = (moved_.size() + unit - 1) / unit * unit;
    moved_.resize(start);
    moved_ += whole.substr(offset, length);
    return entry("location", new_name_) + entry("offset", std::to_string(start)) +
           entry("length", std::to_string(length));
  }

  [[nodiscard]] bool has_moved() const { return !files_.empty(); }
  [[nodiscard]] Bytes bytes() const { return bytes_of(moved_); }

 private:
  static std::string entry(Text key, Text value) {
    return proto::encode(InTensor::external, proto::encode(1, key) + proto::encode(2, value));
  }

  [[nodiscard]] std::size_t number(Text text, std::size_t if_absent) const {
    std::size_t value = if_absent;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (!text.empty() && (error != std::errc() || end != text.data() + text.size())) {
      fail(ErrorCode::bad_model, "{}: '{}' is no offset or length of an external weight",
           old_model_.native(), text);
    }
    return value;
  }

  fs::path old_model_;
  std::string new_name_;
  std::map<fs::path, InputFile> files_;
  std::map<fs::path, Text> contents_;
  std::string moved_;
};

std::vector<fs::path> with_weight_files(const fs::path& source, Text model) {
  std::vector<fs::path> paths{source};
  for_each_external(model, Holder::model, [&](Whereabouts where) {
    const fs::path path = weights_path(source, where["location"]);
    if (std::ranges::find(paths, path) == paths.end()) {
      paths.push_back(path);
    }
  });
  return paths;
}

}  // namespace

void check_onnx_nesting(std::string_view model) {
  for_each_external(model, Holder::model, [](const Whereabouts&) {});
}

std::vector<fs::path> OnnxDocument::files() const { return with_weight_files(source, encode()); }

std::vector<fs::path> onnx_files(const fs::path& model) {
  return with_onnx_file(
      model, [&](const proto::Message& file) { return with_weight_files(model, file.bytes()); });
}

void OnnxDocument::write(const fs::path& path) const {
  const fs::path weights_file = onnx_weights_file(path);
  WeightMover mover(source, weights_file.filename());
  const std::string model =
      relocated(encode(), Holder::model, [&](Whereabouts where) { return mover.move(where); });
  const std::vector<fs::path> originals = files();
  refuse_to_overwrite(path, originals);
  if (mover.has_moved()) {
    refuse_to_overwrite(weights_file, originals);
    write_file(weights_file, mover.bytes());
  }
  write_file(path, bytes_of(model));
}

fs::path onnx_weights_file(const fs::path& model) { return model.native() + ".data"; }

}  // namespace foveal
