// An external delegate for a real TFLite runtime. It takes NEG and the operator `ethos-u`, and
// computes both as a negation of f32.
//
// Under the file name of a maker's delegate it takes only that one's options. It aborts where a
// caller breaks the rules of a delegate's life, and notes each event in the file $STAND_IN_LOG.
// $STAND_IN_FAULT makes it fail to "create", "prepare" or "invoke".
//
// As NXP's two it caches as they do. Each trusts any file that it finds, and runs what that holds
// in place of the model. VX's has one for all partitions, makes it empty at load, and fills it at
// the first run. Ethos-U's has one in a folder for each partition, and writes it at load.

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "backends/tflite/c_api.h"

namespace {

using namespace foveal::tflite::c;

constexpr int kNeg = 59;
constexpr Status kError = 1;

// What a delegate needs beyond Foveal's own declarations.
struct Kernel : Registration {
  std::array<std::uint64_t, 4> later_members{};
};
struct DelegateContext : Context {
  Status (*replace_nodes)(Context*, Kernel, const IntArray*, Delegate*);
};
struct FloatTensor {
  int type;
  float* data;
  IntArray* dims;
  std::array<std::uint64_t, 11> later_members;
};

struct StandIn : Delegate {
  Context* served = nullptr;
  int live_partitions = 0;
  std::map<std::string, std::string> options;
};

struct Partition {
  StandIn* owner;
  /// Each node's input and output.
  std::vector<std::pair<int, int>> steps;
  /// What it is compiled to: the number of negations, or 0 if its cache was damaged.
  std::size_t program = 0;
  /// The cache's file, until that is written.
  std::string unwritten;
};

void note(const std::string& event) {
  const char* path = std::getenv("STAND_IN_LOG");
  if (std::FILE* log = path != nullptr ? std::fopen(path, "a") : nullptr) {
    std::fprintf(log, "%s\n", event.c_str());
    std::fclose(log);
  }
}

void insist(bool holds, const char* rule) {
  if (!holds) {
    std::fprintf(stderr, "broken rule: %s\n", rule);
    std::abort();
  }
}

bool fails_to(std::string_view step) {
  const char* fault = std::getenv("STAND_IN_FAULT");
  return fault != nullptr && fault == step;
}

std::string_view own_file() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(own_file), &self);
  return self.dli_fname;
}

bool takes_option(const std::string& key) {
  const std::string_view file = own_file();
  const auto is_among = [&](std::string_view keys) {
    return keys.find(' ' + key + ' ') != std::string_view::npos;
  };
  if (file.ends_with("libvx_delegate.so")) {
    return is_among(" allowed_cache_mode cache_file_path device_id allowed_builtin_code ");
  }
  if (file.ends_with("libethosu_delegate.so")) {
    return is_among(" device_name cache_file_path timeout enable_cycle_counter enable_profiling ");
  }
  if (file.ends_with("libtidl_tfl_delegate.so")) {
    return is_among(" artifacts_folder debug_level core_number ");
  }
  return !file.ends_with("libneutron_delegate.so");
}

std::pair<Node*, Registration*> node_at(Context* context, int index) {
  std::pair<Node*, Registration*> found;
  insist(context->get_node(context, index, &found.first, &found.second) == kOk, "nodes exist");
  return found;
}

void write_cache(Partition& partition) {
  if (!partition.unwritten.empty()) {
    note("compile");
    std::ofstream(std::exchange(partition.unwritten, {})) << partition.program;
  }
}

void open_cache(Partition& partition, int first_node) {
  std::map<std::string, std::string>& options = partition.owner->options;
  const bool is_vx = own_file().ends_with("libvx_delegate.so");
  std::string file = options["cache_file_path"];
  if (file.empty() || (is_vx && options["allowed_cache_mode"] != "true")) {
    return;
  }
  file += is_vx ? "" : '/' + std::to_string(first_node);
  if (std::filesystem::exists(file)) {
    partition.program = 0;
    std::ifstream(file) >> partition.program;
    return;
  }
  std::ofstream(file).flush();
  partition.unwritten = file;
  if (!is_vx) {
    write_cache(partition);
  }
}

void* open_partition(Context* context, const char* buffer, std::size_t /*size*/) {
  const auto& params = *reinterpret_cast<const DelegateParams*>(buffer);
  auto* partition = new Partition{static_cast<StandIn*>(params.delegate)};
  for (const int index : params.nodes_to_replace->items()) {
    const Node* node = node_at(context, index).first;
    partition->steps.emplace_back(node->inputs->items()[0], node->outputs->items()[0]);
  }
  partition->program = partition->steps.size();
  open_cache(*partition, params.nodes_to_replace->items()[0]);
  ++partition->owner->live_partitions;
  return partition;
}

void close_partition(Context* /*context*/, void* data) {
  auto* partition = static_cast<Partition*>(data);
  --partition->owner->live_partitions;
  delete partition;
}

/// A partition is a chain, and only its ends have memory.
Status run_partition(Context* context, Node* node) {
  note("invoke");
  Partition& partition = *static_cast<Partition*>(node->user_data);
  if (fails_to("invoke") || partition.program == 0) {
    return kError;
  }
  write_cache(partition);
  const auto& steps = partition.steps;
  const auto* tensors = static_cast<FloatTensor*>(context->tensors);
  const FloatTensor& input = tensors[steps.front().first];
  int count = 1;
  for (const int axis : input.dims->items()) {
    count *= axis;
  }
  std::transform(input.data, input.data + count, tensors[steps.back().second].data,
                 [&](float value) { return partition.program % 2 == 1 ? -value : value; });
  return kOk;
}

Status take_nodes(Context* context, Delegate* delegate) {
  Context*& served = static_cast<StandIn*>(delegate)->served;
  insist(served == nullptr || served == context, "a delegate serves one interpreter");
  served = context;
  IntArray* plan = nullptr;
  if (fails_to("prepare") || context->get_execution_plan(context, &plan) != kOk) {
    return kError;
  }
  // An IntArray: its size, then its items.
  std::vector<int> taken{0};
  for (const int index : plan->items()) {
    const Registration& kind = *node_at(context, index).second;
    if (kind.builtin_code == kNeg ||
        (kind.custom_name != nullptr && kind.custom_name == std::string_view("ethos-u"))) {
      taken.push_back(index);
      ++taken[0];
    }
  }
  const Kernel kernel{{.init = open_partition,
                       .free = close_partition,
                       .invoke = run_partition,
                       .custom_name = "StandInDelegate"}};
  return static_cast<DelegateContext*>(context)->replace_nodes(
      context, kernel, reinterpret_cast<const IntArray*>(taken.data()), delegate);
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Delegate* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                        std::size_t count, void (*report)(const char*)) {
  std::string event = "create";
  std::map<std::string, std::string> options;
  for (std::size_t i = 0; i < count; ++i) {
    if (!takes_option(keys[i])) {
      report((std::string("unknown option ") + keys[i]).c_str());
      return nullptr;
    }
    event += std::string(" ") + keys[i] + '=' + values[i];
    options[keys[i]] = values[i];
  }
  if (fails_to("create")) {
    return nullptr;
  }
  note(event);
  return new StandIn{{.prepare = take_nodes, .flags = kAllowDynamicTensors}, nullptr, 0, options};
}

void tflite_plugin_destroy_delegate(Delegate* delegate) {
  const auto* stand_in = static_cast<StandIn*>(delegate);
  insist(stand_in->live_partitions == 0, "a delegate outlives its interpreter");
  note("destroy");
  delete stand_in;
}

}  // extern "C"
#pragma GCC visibility pop
