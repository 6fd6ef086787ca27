#include "graph/onnx_cut.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/fail.h"
#include "core/text.h"

namespace foveal {
namespace {

using Names = std::set<std::string>;
/// A flag for each node.
using Nodes = std::vector<bool>;

using Operators = std::set<std::pair<std::string, std::string>>;

/// Adds the domain and the type of each node, also in its branches and loops.
void add_operators(const std::vector<OnnxNode>& nodes, Operators& used) {
  for (const OnnxNode& node : nodes) {
    used.emplace(node.domain, node.type);
    for (const OnnxDocument& graph : node.subgraphs()) {
      add_operators(graph.nodes, used);
    }
  }
}

/// A compiler may refuse a model for a function or a domain that no node uses.
void keep_used_operators(const OnnxDocument& whole, OnnxDocument& part) {
  Operators used;
  add_operators(part.nodes, used);
  const auto is_called = [&](const OnnxFunction& function) {
    return used.contains({function.domain, function.name});
  };
  for (std::size_t known = 0; std::exchange(known, used.size()) < used.size();) {
    for (const OnnxFunction& function : whole.functions) {
      if (is_called(function)) {
        add_operators(function.nodes, used);
      }
    }
  }
  std::ranges::copy_if(whole.functions, std::back_inserter(part.functions), is_called);
  std::ranges::copy_if(whole.opsets, std::back_inserter(part.opsets), [&](const auto& set) {
    return set.first.empty() ||
           std::ranges::any_of(used, [&](const auto& one) { return one.first == set.first; });
  });
  // Runtimes supply a set that a model leaves out, but refuse a model that names none.
  if (part.opsets.empty()) {
    part.opsets = whole.opsets;
  }
}

class Cutter {
 public:
  explicit Cutter(const OnnxDocument& whole) : whole_(whole) {
    for (const OnnxWeight& weight : whole.weights) {
      weights_.insert(weight.name);
    }
    for (std::size_t i = 0; i < whole.nodes.size(); ++i) {
      for (const std::string& name : reads_.emplace_back(whole.nodes[i].reads())) {
        readers_[name].push_back(i);
      }
      for (const std::string& output : whole.nodes[i].outputs) {
        makers_[output] = i;
      }
    }
    makers_.erase("");
    for (const OnnxValue& input : whole.inputs) {
      if (!weights_.contains(input.name)) {
        inputs_.insert(input.name);
      }
    }
    for (const OnnxValue& output : whole.outputs) {
      outputs_.push_back(output.name);
    }
    find_variables();
  }

  OnnxCut cut(std::span<const std::string> at) {
    require(!at.empty(), "name the tensors to cut at");
    std::ranges::for_each(at, [&](const std::string& name) { check_name(name); });
    first_ = ancestors({at.begin(), at.end()}, false);
    move_quantizers();
    move_shapes(at);
    const Nodes second = ancestors(outputs_, true);
    const std::vector<std::string> crossing = crossing_into(second, at);
    const Nodes first = ancestors(crossing, false);
    require(has_work(first),
            "the first part would be empty: no output needs anything that is computed before this "
            "cut");
    require(has_work(second), "the second part would be empty: nothing is computed after this cut");
    return assemble(first, second, crossing);
  }

  OnnxDocument up_to(std::span<const std::string> outputs) {
    const std::vector<std::string> names(outputs.begin(), outputs.end());
    const Nodes kept = ancestors(names, false);
    OnnxDocument part = part_with(kept, names, {});
    std::ranges::copy_if(whole_.inputs, std::inserter(part.inputs, part.inputs.begin()),
                         [&](const OnnxValue& input) {
                           return inputs_.contains(input.name) &&
                                  std::ranges::any_of(readers_[input.name],
                                                      [&](std::size_t i) { return kept[i]; });
                         });
    for (const std::string& name : names) {
      part.outputs.push_back({name});
    }
    return part;
  }

 private:
  /// The others are constants, which both parts can compute for themselves.
  void find_variables() {
    std::vector<std::string> open(inputs_.begin(), inputs_.end());
    for (const OnnxNode& node : whole_.nodes) {
      if (node.type.starts_with("Random") || node.type == "Bernoulli" ||
          node.type == "Multinomial") {
        open.insert(open.end(), node.outputs.begin(), node.outputs.end());
      }
    }
    while (!open.empty()) {
      const auto [name, is_new] = variables_.insert(open.back());
      open.pop_back();
      for (const std::size_t reader : is_new ? readers_[*name] : std::vector<std::size_t>()) {
        const std::vector<std::string>& outputs = whole_.nodes[reader].outputs;
        open.insert(open.end(), outputs.begin(), outputs.end());
      }
    }
    variables_.erase("");
  }

  void check_name(const std::string& name) const {
    require(!inputs_.contains(name),
            "'{}' is the model's input, so the first part would be empty; cut at a later tensor",
            name);
    if (variables_.contains(name)) {
      return;
    }
    require(!weights_.contains(name) && !makers_.contains(name),
            "'{}' is a constant; cut at a tensor that is computed from the input", name);
    const auto node = std::ranges::find(whole_.nodes, name, &OnnxNode::name);
    if (!name.empty() && node != whole_.nodes.end() && !node->outputs.empty()) {
      fail(ErrorCode::bad_argument, "'{}' is an operator; did you mean its output '{}'?", name,
           node->outputs[0]);
    }
    const std::vector<std::string_view> known(variables_.begin(), variables_.end());
    const std::string_view near = nearest(name, known);
    fail(
        ErrorCode::bad_argument, "the model has no tensor '{}'; {}", name,
        near.empty() ? "`foveal dump --list` names them" : fmt::format("did you mean '{}'?", near));
  }

  [[nodiscard]] bool is_type(std::size_t node, std::string_view type) const {
    return whole_.nodes[node].type == type && !reads_[node].empty();
  }

  /// Whether the second part gets it from the first. It dequantises for itself.
  [[nodiscard]] bool comes_from_first(const std::string& name) const {
    const auto maker = makers_.find(name);
    return inputs_.contains(name) ||
           (maker != makers_.end() && variables_.contains(name) && first_[maker->second] &&
            !is_type(maker->second, "DequantizeLinear"));
  }

  /// The nodes that these tensors are made by, at any remove or only back to the cut.
  [[nodiscard]] Nodes ancestors(std::vector<std::string> open, bool stops_at_cut) const {
    Nodes found(whole_.nodes.size());
    while (!open.empty()) {
      const auto maker = makers_.find(open.back());
      open.pop_back();
      if (maker != makers_.end() && !found[maker->second] &&
          !(stops_at_cut && comes_from_first(maker->first))) {
        found[maker->second] = true;
        open.insert(open.end(), reads_[maker->second].begin(), reads_[maker->second].end());
      }
    }
    return found;
  }

  /// A QuantizeLinear belongs to the operator whose output it takes.
  void move_quantizers() {
    for (std::size_t i = 0; i < first_.size(); ++i) {
      if (is_type(i, "QuantizeLinear") && !inputs_.contains(reads_[i][0]) &&
          std::ranges::all_of(reads_[i], [&](const std::string& name) {
            return !variables_.contains(name) || comes_from_first(name);
          })) {
        first_[i] = true;
      }
    }
  }

  /// A tensor need not cross for the sake of its shape.
  void move_shapes(std::span<const std::string> at) {
    const Nodes second = ancestors(outputs_, true);
    for (const std::string& name : crossing_into(second, at)) {
      const std::vector<std::size_t>& readers = readers_[name];
      if (std::ranges::count(at, name) + std::ranges::count(outputs_, name) == 0 &&
          std::ranges::all_of(readers,
                              [&](std::size_t i) { return !second[i] || is_type(i, "Shape"); })) {
        std::ranges::for_each(readers, [&](std::size_t i) { first_[i] = first_[i] || second[i]; });
      }
    }
  }

  /// The named ones first, in their order, and the others as they are read.
  [[nodiscard]] std::vector<std::string> crossing_into(const Nodes& second,
                                                       std::span<const std::string> at) const {
    std::vector<std::string> needed;
    for (std::size_t i = 0; i < second.size(); ++i) {
      needed.insert(needed.end(), reads_[i].begin(),
                    second[i] ? reads_[i].end() : reads_[i].begin());
    }
    needed.insert(needed.end(), outputs_.begin(), outputs_.end());
    Names seen;
    std::erase_if(needed, [&](const std::string& name) {
      return !comes_from_first(name) || !seen.insert(name).second;
    });
    std::ranges::stable_sort(needed, {}, [&](const std::string& name) {
      return std::ranges::find(at, name) - at.begin();
    });
    return needed;
  }

  [[nodiscard]] bool has_work(const Nodes& nodes) const {
    return std::ranges::any_of(makers_, [&](const auto& made) {
      return nodes[made.second] && variables_.contains(made.first);
    });
  }

  /// With all that its nodes and `outputs` need, and no inputs yet but weights.
  [[nodiscard]] OnnxDocument part_with(const Nodes& nodes, std::vector<std::string> outputs,
                                       const std::vector<std::string>& crossing) const {
    OnnxDocument part{.source = whole_.source,
                      .ir_version = whole_.ir_version,
                      .metadata = whole_.metadata,
                      .rest = whole_.rest,
                      .graph_rest = whole_.graph_rest};
    Names used(outputs.begin(), outputs.end());
    Names made;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i]) {
        const OnnxNode& node = part.nodes.emplace_back(whole_.nodes[i]);
        used.insert(reads_[i].begin(), reads_[i].end());
        made.insert(node.outputs.begin(), node.outputs.end());
      }
    }
    outputs.insert(outputs.end(), crossing.begin(), crossing.end());
    std::ranges::copy_if(whole_.weights, std::back_inserter(part.weights),
                         [&](const OnnxWeight& weight) { return used.contains(weight.name); });
    std::ranges::copy_if(whole_.inputs, std::back_inserter(part.inputs), [&](const auto& input) {
      return weights_.contains(input.name) && used.contains(input.name);
    });
    std::ranges::copy_if(
        whole_.value_infos, std::back_inserter(part.value_infos), [&](const OnnxValue& value) {
          return made.contains(value.name) && std::ranges::count(outputs, value.name) == 0;
        });
    keep_used_operators(whole_, part);
    return part;
  }

  /// Not every runtime takes a model whose input is also its output.
  [[nodiscard]] std::string name_at_cut(const std::string& original,
                                        const std::vector<CutTensor>& earlier) const {
    if (!inputs_.contains(original) && std::ranges::count(outputs_, original) == 0) {
      return original;
    }
    std::string name = original + "_passed";
    while (makers_.contains(name) || inputs_.contains(name) || weights_.contains(name) ||
           std::ranges::count(earlier, name, &CutTensor::name) > 0) {
      name += '_';
    }
    return name;
  }

  [[nodiscard]] OnnxCut assemble(const Nodes& first, const Nodes& second,
                                 const std::vector<std::string>& crossing) const {
    OnnxCut cut{part_with(first, crossing, {}), part_with(second, outputs_, crossing)};
    std::ranges::copy_if(whole_.inputs, std::inserter(cut.first.inputs, cut.first.inputs.begin()),
                         [&](const OnnxValue& input) { return inputs_.contains(input.name); });
    for (const std::string& original : crossing) {
      const std::string name = name_at_cut(original, cut.crossing);
      cut.crossing.push_back({name, original});
      cut.first.outputs.push_back({name});
      if (name != original) {
        cut.first.nodes.push_back({"Identity", {original}, {name}});
        cut.second.nodes.insert(cut.second.nodes.begin(), {"Identity", {name}, {original}});
      }
    }
    cut.second.inputs.insert(cut.second.inputs.begin(), cut.first.outputs.begin(),
                             cut.first.outputs.end());
    cut.second.outputs = whole_.outputs;
    return cut;
  }

  const OnnxDocument& whole_;
  Names weights_;
  Names inputs_;
  std::vector<std::string> outputs_;
  /// The tensors that can differ from one run to the next.
  Names variables_;
  /// For each node.
  std::vector<std::vector<std::string>> reads_;
  std::map<std::string, std::size_t> makers_;
  std::map<std::string, std::vector<std::size_t>> readers_;
  Nodes first_;
};

}  // namespace

OnnxCut cut_onnx(const OnnxDocument& whole, std::span<const std::string> at) {
  return Cutter(whole).cut(at);
}

OnnxDocument onnx_up_to(const OnnxDocument& whole, std::span<const std::string> outputs) {
  return Cutter(whole).up_to(outputs);
}

}  // namespace foveal
