#include "bringup/inspect/inspect.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "cli/commands.h"
#include "cli/page.h"
#include "core/tensors.h"

namespace foveal::cli {
namespace {

using inspect::Partition;
using inspect::Placement;

std::string list_pairs(const auto& pairs) {
  std::string text;
  for (const auto& [key, value] : pairs) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", key, value);
  }
  return text;
}

std::string tensor_text(const GraphTensor& tensor) {
  std::string text = fmt::format("{}: {} {}", tensor.name, tensor.dtype ? name(*tensor.dtype) : "?",
                                 tensor.shape ? describe(*tensor.shape) : "of an open shape");
  if (tensor.quantization) {
    text += fmt::format(", scale {}, zero point {}", tensor.quantization->scale,
                        tensor.quantization->zero_point);
  }
  return text;
}

/// The start of a long value, such as a list of labels, on one line.
std::string shortened(std::string text) {
  constexpr std::size_t kLongest = 64;
  std::erase(text, '\r');
  std::ranges::replace(text, '\n', ' ');
  return text.size() <= kLongest
             ? text
             : text.substr(0, std::min(text.rfind(' ', kLongest), kLongest)) + " ...";
}

void show_file(const inspect::Report& report, Page& page) {
  const Graph& graph = report.graph;
  page.heading(report.path.string());
  page.row("format", fmt::format("{}, {}", name(report.format), size_text(report.bytes)));
  page.row("versions", list_pairs(graph.versions));
  page.row("target", report.compiled_for);
  for (const int input : graph.inputs) {
    page.row("input", tensor_text(graph.tensors[input]));
  }
  for (const int output : graph.outputs) {
    page.row("output", tensor_text(graph.tensors[output]));
  }
  for (const auto& [key, value] : graph.metadata) {
    page.row("metadata", fmt::format("{}: {}", key, shortened(value)));
  }
  if (!graph.nodes.empty()) {
    page.heading(counted(graph.nodes.size(), "operator"));
    page.row("types", list_pairs(inspect::count_operators(graph)));
  }
}

void show_share(const Placement& placement, const Partition& share, Page& page) {
  const auto partitions = std::ranges::count_if(placement.partitions, [&](const Partition& one) {
    return one.provider == share.provider && one.device == share.device;
  });
  double microseconds = 0;
  for (const int i : share.nodes) {
    microseconds += placement.nodes[i].microseconds.value_or(0);
  }
  page.row(share.device,
           fmt::format("{}: {}{}{}", share.provider, counted(share.nodes.size(), "operator"),
                       partitions > 0 ? " in " + counted(partitions, "partition") : "",
                       microseconds > 0 ? fmt::format(", {:.2f} ms", microseconds / 1e3) : ""),
           share.device == "cpu" ? Style::dim : Style::green);
  if (placement.shares.size() > 1) {
    page.row("", list_pairs(inspect::count_operators(placement, share.nodes)));
  }
}

void show_placement(const inspect::Report& report, const Placement& placement, Page& page) {
  constexpr std::size_t kMostCuts = 12;
  const int accelerated = placement.accelerated();
  page.heading(report.backend.empty() ? "As compiled" : "In " + report.backend,
               accelerated == 0 ? "all on the CPU"
                                : fmt::format("{} of {} on an accelerator", accelerated,
                                              counted(placement.nodes.size(), "operator")),
               accelerated > 0 && placement.cuts.empty() ? Style::green : Style::plain);
  for (const Partition& share : placement.shares) {
    show_share(placement, share, page);
  }
  const auto kept = std::ranges::count_if(placement.nodes,
                                          [](const auto& node) { return node.index.has_value(); });
  if (kept > 0 && kept < std::ssize(report.graph.nodes) && placement.crossings) {
    page.row("removed", counted(std::ssize(report.graph.nodes) - kept, "operator") +
                            ", folded or fused by the runtime");
  }
  if (placement.crossings && !placement.crossings->empty()) {
    const std::optional bytes = placement.crossing_bytes();
    page.row("crossing",
             fmt::format("{} in {} for each frame", bytes ? size_text(*bytes) : "an unknown size",
                         counted(placement.crossings->size(), "tensor")));
  }
  for (std::size_t i = 0; i < std::min(placement.cuts.size(), kMostCuts); ++i) {
    const PlacedNode& node = placement.nodes[placement.cuts[i]];
    page.row(i == 0 ? "cut by" : "",
             fmt::format("{}{}{}", node.type, node.name.empty() ? "" : " '" + node.name + "'",
                         node.index ? fmt::format(", operator {}", *node.index) : ""),
             Style::yellow);
  }
  if (placement.cuts.size() > kMostCuts) {
    page.row("", fmt::format("and {} more, which --json lists", placement.cuts.size() - kMostCuts));
  }
  if (kept == 0 ? !report.graph.nodes.empty() : placement.partitions.empty()) {
    page.row(
        "note",
        "this runtime counts a compiled partition as one operator; ONNX Runtime 1.24 tells more");
  }
}

std::string for_shell(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-+=/.,:@").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) {
    return std::string(word);
  }
  std::string quoted;
  for (const char c : word) {
    quoted += c == '\'' ? R"('\'')" : std::string{c};
  }
  return '\'' + quoted + '\'';
}

std::string split_command(const RecipeFlags& recipe, const inspect::Suggestion& cut) {
  std::string command = "foveal split " + for_shell(recipe.path);
  for (const auto& [key, value] : recipe.shortcuts) {
    command += " --set " + for_shell(fmt::format("{}={}", key, value));
  }
  for (const std::string& assignment : recipe.overrides) {
    command += " --set " + for_shell(assignment);
  }
  for (const std::string& tensor : cut.tensors) {
    const bool needs_flag = tensor.starts_with('-') || &tensor == cut.tensors.data();
    command += needs_flag ? " --at" : "";
    command += (tensor.starts_with('-') ? '=' : ' ') + for_shell(tensor);
  }
  return command;
}

void show_model(const inspect::Report& report, Page& page) {
  show_file(report, page);
  if (report.placement) {
    show_placement(report, *report.placement, page);
  } else if (!report.backend.empty()) {
    page.heading(
        "In " + report.backend,
        fmt::format("on the {}; it does not tell where each operator runs", report.device));
  }
}

std::string to_text(const inspect::Report& report, const RecipeFlags& recipe) {
  Page page;
  show_model(report, page);
  for (const inspect::Report& stage : report.later_stages) {
    page.heading(fmt::format("Stage {}", &stage - report.later_stages.data() + 2));
    show_model(stage, page);
  }
  if (!report.decoding.empty() || report.question) {
    page.heading("How its outputs are read");
  }
  for (const auto& [subject, value, source] : report.decoding) {
    page.row(subject == "type" ? "decoder" : "",
             fmt::format("{}{}, from {}", subject == "type" ? "" : subject + " ", value, source));
  }
  if (report.question) {
    page.row("open", report.question->what(), Style::yellow);
  }
  if (report.suggestion) {
    page.heading("Where to cut", report.suggestion->reason);
    page.line(split_command(recipe, *report.suggestion));
  }
  if (report.obstacle) {
    page.heading("Does not load here");
    page.row("because", report.obstacle->what(), Style::yellow);
  }
  return page.text();
}

int inspect_model(const RecipeFlags& recipe, bool json) {
  const inspect::Report report = inspect::inspect(recipe.load());
  console().print(json ? to_json(report) + '\n' : to_text(report, recipe));
  const bool is_broken = report.obstacle && report.obstacle->code() == ErrorCode::bad_model;
  return is_broken ? exit_status(ErrorCode::bad_model) : 0;
}

}  // namespace

Action declare_inspect(Flags& flags) {
  const auto recipe = std::make_shared<RecipeFlags>();
  flags.add_recipe(*recipe);
  return [recipe](bool json) { return inspect_model(*recipe, json); };
}

}  // namespace foveal::cli
