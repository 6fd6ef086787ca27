#include "serve/document.h"

#include "core/fail.h"

namespace foveal::serve {
namespace {

/// Takes the events of one `data` array, and checks that it is a block with no ragged rows.
class ElementReader {
 public:
  void start(Elements& elements) {
    elements_ = &(elements = {});
    leaf_depth_ = 0;
    open();
  }
  [[nodiscard]] std::size_t depth() const { return lengths_.size(); }

  void open() {
    if (!lengths_.empty()) {
      ++lengths_.back();
    }
    lengths_.push_back(0);
    elements_->nesting.resize(std::max(elements_->nesting.size(), depth()), -1);
    require_even(leaf_depth_ == 0 || depth() <= leaf_depth_);
  }

  void close() {
    std::int64_t& length = elements_->nesting[depth() - 1];
    require_even(length < 0 || length == lengths_.back());
    length = lengths_.back();
    lengths_.pop_back();
  }

  /// Counts an element, which the caller then adds.
  Elements& next() {
    require_even(depth() == elements_->nesting.size());
    leaf_depth_ = depth();
    ++lengths_.back();
    return *elements_;
  }

 private:
  static void require_even(bool is_even) {
    require(is_even, "the nested arrays in a tensor's data differ in length or depth");
  }

  Elements* elements_ = nullptr;
  /// Of the arrays that are open.
  Shape lengths_;
  std::size_t leaf_depth_ = 0;
};

/// The events of nlohmann/json's parser.
class DocumentReader {
 public:
  DocumentReader(Document& document, int most_depth)
      : document_(document), most_depth_(most_depth) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return in_data() ? add_number(value ? 1 : 0) : add(value); }
  bool number_float(double value, const std::string& /*text*/) {
    return in_data() ? add_number(value) : add(value);
  }
  bool number_unsigned(std::uint64_t value) {
    return value > INT64_MAX ? number_float(static_cast<double>(value), {})
                             : number_integer(static_cast<std::int64_t>(value));
  }
  bool number_integer(std::int64_t value) {
    if (!in_data()) {
      return add(value);
    }
    Elements& elements = data_.next();
    if (constexpr std::int64_t kExact = 1LL << 53; value > kExact || value < -kExact) {
      elements.large.emplace_back(elements.numbers.size(), value);
    }
    elements.numbers.push_back(static_cast<double>(value));
    return true;
  }
  bool string(std::string& value) {
    if (!in_data()) {
      return add(std::move(value));
    }
    std::vector<std::string>& strings = data_.next().strings;
    require(strings.size() < kMostItems, "a tensor has over {} strings", kMostItems);
    strings.push_back(std::move(value));
    return true;
  }
  static bool binary(Json::binary_t& /*value*/) { return false; }

  bool key(std::string& name) {
    require(!path_.back().value->contains(name), "the JSON has the key '{:.100}' twice", name);
    path_.back().key = std::move(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) { return enter(Json::object()); }
  bool end_object() {
    path_.pop_back();
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    const bool is_data = path_.size() == 3 && path_[0].key == "inputs" &&
                         path_[1].value->is_array() && path_[2].key == "data";
    if (!is_data) {
      return enter(Json::array());
    }
    require_room();
    in_data() ? data_.open() : data_.start(document_.data[path_[1].value->size() - 1]);
    return true;
  }
  bool end_array() {
    in_data() ? data_.close() : path_.pop_back();
    return true;
  }

  static bool parse_error(std::size_t position, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    fail(ErrorCode::bad_argument,
         "the request is not valid JSON, at byte {}; binary tensors need the header "
         "Inference-Header-Content-Length, and a bare image goes to /run",
         position);
  }

 private:
  struct Step {
    Json* value;
    std::string key;
  };

  [[nodiscard]] bool in_data() const { return data_.depth() > 0; }

  void require_room() const {
    require(std::cmp_less(path_.size() + data_.depth(), most_depth_),
            "the JSON is nested over {} deep (--max-json-depth)", most_depth_);
  }

  Json& place(Json value) {
    require(!in_data(), "a tensor's data may hold only numbers, booleans or strings");
    require(++values_ <= kMostItems, "the JSON has over {} values beside its tensors", kMostItems);
    if (path_.empty()) {
      return document_.envelope = std::move(value);
    }
    Json& parent = *path_.back().value;
    return parent.is_array() ? parent.emplace_back(std::move(value))
                             : parent[path_.back().key] = std::move(value);
  }
  bool add(Json value) {
    place(std::move(value));
    return true;
  }
  bool add_number(double value) {
    data_.next().numbers.push_back(value);
    return true;
  }
  bool enter(Json empty) {
    require_room();
    path_.push_back({&place(std::move(empty))});
    return true;
  }

  Document& document_;
  int most_depth_;
  /// The arrays and objects that are open, outermost first.
  std::vector<Step> path_;
  std::size_t values_ = 0;
  ElementReader data_;
};

}  // namespace

Document read_document(std::string_view text, int most_depth) {
  Document document;
  DocumentReader reader(document, most_depth);
  Json::sax_parse(text, &reader);
  return document;
}

}  // namespace foveal::serve
