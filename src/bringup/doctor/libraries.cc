#include "bringup/doctor/libraries.h"

#include <algorithm>
#include <span>

#include "bringup/doctor/copies.h"
#include "bringup/doctor/probe.h"
#include "core/fail.h"

namespace foveal::doctor {
namespace {

using Kind = Wanted::Kind;
using Severity = Finding::Severity;

/// What the examinations of all libraries share.
struct Box {
  const Sysroot& root;
  CopyFinder& finder;
  const Options& options;
  Report& report;

  [[nodiscard]] std::string chosen_path(std::string_view name) const {
    const Library* library = report.library(name);
    return library != nullptr && library->chosen() != nullptr ? library->chosen()->path : "";
  }

  [[nodiscard]] Accelerator::State state_of(std::string_view name) const {
    const auto found = std::ranges::find(report.accelerators, name, &Accelerator::name);
    return found != report.accelerators.end() ? found->state : Accelerator::State::absent;
  }
};

/// One library: what its files predict, corrected by what happens when it is loaded.
class LibraryExamination {
 public:
  LibraryExamination(const Box& box, const Wanted& wanted)
      : box_(box),
        wanted_(wanted),
        title_(wanted.spec.title),
        library_{.name = wanted.name,
                 .title = wanted.spec.title,
                 .is_backend = wanted.kind == Kind::backend,
                 .remedy = wanted.spec.remedy} {}

  Library run() {
    const bool is_provider = wanted_.kind == Kind::provider;
    copies_ = box_.finder.find(wanted_,
                               box_.chosen_path(is_provider ? "onnxruntime" : wanted_.loaded_by));
    for (Copy& copy : copies_) {
      if (is_provider) {
        copy.facts.version = box_.report.library("onnxruntime")->version;
      }
    }
    chosen_ =
        index_where([](const Copy& copy) { return copy.reachable && copy.facts.fault.empty(); });
    if (std::ranges::none_of(copies_, &Copy::reachable)) {
      report_absence();
    } else {
      library_.state = has_chosen() ? Library::State::found : Library::State::broken;
      take(probe());
      report_older_choice();
    }
    if (has_chosen()) {
      copies_[chosen_].facts.chosen = true;
      library_.version = copies_[chosen_].facts.version;
    } else if (library_.state == Library::State::broken && copies_.size() == 1) {
      // So that the mismatches which it will have once it loads show now.
      library_.version = copies_.front().facts.version;
    }
    std::ranges::transform(copies_, std::back_inserter(library_.copies), &Copy::facts);
    return library_;
  }

 private:
  template <class Test>
  [[nodiscard]] std::size_t index_where(Test test) const {
    return std::ranges::find_if(copies_, test) - copies_.begin();
  }

  [[nodiscard]] bool has_chosen() const { return chosen_ < copies_.size(); }

  void add(Severity severity, const std::string& message, const std::string& remedy) {
    box_.report.findings.push_back({severity, wanted_.name, title_ + ": " + message, remedy});
  }

  /// Packages of ONNX Runtime come with providers that a box may have no use for.
  [[nodiscard]] Severity severity_of_fault() const {
    const bool is_spare = (wanted_.kind == Kind::provider || wanted_.is_opened_late) &&
                          box_.state_of(wanted_.accelerator) == Accelerator::State::absent;
    return is_spare ? Severity::note : Severity::problem;
  }

  [[nodiscard]] std::string how_to_choose(const std::string& path) const {
    return wanted_.spec.variable.empty() ? box_.finder.how_to_reach(path)
                                         : fmt::format("set {}={}", wanted_.spec.variable, path);
  }

  void report_absence() {
    const std::string& variable = wanted_.spec.variable;
    if (const std::string named = box_.root.variable(variable); !named.empty()) {
      library_.state = Library::State::broken;
      add(Severity::problem, fmt::format("{} names {}, which is not there", variable, named),
          "correct the variable, or unset it");
    } else if (!wanted_.promised_by.empty()) {
      library_.state = Library::State::broken;
      add(Severity::problem,
          fmt::format("{} names {}, which is not there", wanted_.promised_by,
                      wanted_.spec.files.front()),
          wanted_.spec.remedy);
    } else if (wanted_.is_opened_late && !box_.chosen_path(wanted_.loaded_by).empty()) {
      add(severity_of_fault(),
          fmt::format("{} opens {} when a model runs, and would not find it",
                      box_.report.library(wanted_.loaded_by)->title, wanted_.spec.files.front()),
          copies_.empty() ? wanted_.spec.remedy : how_to_choose(copies_.front().facts.path));
    } else if (!copies_.empty()) {
      const std::string& path = copies_.front().facts.path;
      library_.remedy = how_to_choose(path);
      // What is only a dependency is missed by the library that needs it.
      if (wanted_.kind != Kind::dependency) {
        add(Severity::note, path + " lies outside the search", library_.remedy);
      }
    }
  }

  [[nodiscard]] std::optional<ProbeResult> probe() const {
    if (!box_.root.is_live()) {
      return std::nullopt;
    }
    if (wanted_.kind == Kind::backend) {
      return probe_backend(wanted_.name, "", box_.options);
    }
    if (has_chosen() && wanted_.kind != Kind::provider) {
      return probe_library(copies_[chosen_].facts.path, wanted_.function, box_.options);
    }
    if (has_chosen() && !wanted_.device.empty() &&
        box_.state_of(wanted_.accelerator) == Accelerator::State::ready) {
      ProbeResult result = probe_backend("onnxruntime", wanted_.device, box_.options);
      // Both are about ONNX Runtime itself.
      result.path.clear();
      result.warnings.clear();
      return result;
    }
    return std::nullopt;
  }

  /// The file that really loaded outranks the prediction.
  void choose(const ProbeResult& result) {
    chosen_ = index_where(
        [&](const Copy& copy) { return box_.finder.is_same(copy.facts.path, result.path); });
    if (!has_chosen()) {
      copies_.push_back(box_.finder.describe(wanted_, {result.path, "the system's loader"}));
    }
    LibraryCopy& facts = copies_[chosen_].facts;
    facts.missing.clear();
    facts.fault.clear();
    // A file's name may have more digits. AscendCL tells the version of one of CANN's parts.
    if (!facts.version.starts_with(result.version) &&
        (wanted_.name != "ascend" || facts.version.empty())) {
      facts.version = result.version;
    }
  }

  void take(const std::optional<ProbeResult>& result) {
    if (result && !result->path.empty()) {
      choose(*result);
    }
    const bool explained = report_faults();
    if (!result) {
      return;
    }
    for (const std::string& warning : explained ? Strings() : result->warnings) {
      add(Severity::problem, warning, "repair or remove the copy that does not load");
    }
    library_.proof = result->proof;
    if (result->error.empty()) {
      library_.state = result->proof.empty() ? Library::State::loads : Library::State::works;
      return;
    }
    library_.state = Library::State::broken;
    if (explained && result->fatal && result->path.empty()) {
      // The loader died of a damaged copy before it came to a good one.
      chosen_ = copies_.size();
    } else if (result->fatal && has_chosen()) {
      add(severity_of_fault(), copies_[chosen_].facts.path + " " + result->error,
          "replace it with a build for this system and this CPU");
    } else if (has_chosen() || !explained) {
      add(severity_of_fault(), result->error, wanted_.repair);
    }
  }

  /// Those of the copies that are tried in vain. The loader itself passes over foreign ones.
  bool report_faults() {
    bool any = false;
    for (const Copy& copy : std::span(copies_).first(chosen_)) {
      if (copy.reachable && !copy.facts.fault.empty() && !(copy.foreign && has_chosen())) {
        add(severity_of_fault(), copy.facts.path + " " + copy.facts.fault, copy.remedy);
        any = true;
      }
    }
    return any;
  }

  void report_older_choice() {
    // NVIDIA's major versions are meant to lie side by side.
    if (!has_chosen() || !wanted_.loaded_by.empty()) {
      return;
    }
    const LibraryCopy& chosen = copies_[chosen_].facts;
    const LibraryCopy* newest = &chosen;
    // The copy that comes with Foveal is meant to give way to the environment's own.
    const bool outranks_ours =
        chosen.source == kPythonPackage && library_.state != Library::State::broken;
    for (const Copy& copy : copies_) {
      if (copy.facts.fault.empty() && is_older(newest->version, copy.facts.version) &&
          !(outranks_ours && copy.facts.source == kOwnFolder)) {
        newest = &copy.facts;
      }
    }
    if (newest != &chosen) {
      add(Severity::note,
          fmt::format("{} is the one that loads ({}), and hides {}", chosen.version, chosen.source,
                      newest->version),
          fmt::format("remove {}, or {}", chosen.path, how_to_choose(newest->path)));
    }
  }

  const Box& box_;
  const Wanted& wanted_;
  std::string title_;
  Library library_;
  std::vector<Copy> copies_;
  /// The count of copies if none loads.
  std::size_t chosen_ = 0;
};

Component component_of(const Library& library, const std::vector<Wanted>& all, Loader& loader) {
  Component component{library.title, library.version};
  const LibraryCopy& copy =
      library.chosen() != nullptr ? *library.chosen() : library.copies.front();
  for (const Wanted& other : all) {
    for (const std::string& needed : loader.elf(copy.path).needed) {
      if (other.loaded_by == library.name && contains(other.spec.files, needed)) {
        component.linked.push_back(other.name);
      }
    }
  }
  return component;
}

}  // namespace

void examine_libraries(const Sysroot& root, const Options& options, Report& report,
                       Components& components) {
  Loader loader(root, report.host.architecture, root.is_live() ? command_of(options) : "");
  CopyFinder finder(root, loader, report.host.architecture);
  const Box box{root, finder, options, report};
  const std::vector<Wanted> all = wanted_libraries(root);
  for (const Wanted& wanted : all) {
    const Library& library = report.libraries.emplace_back(LibraryExamination(box, wanted).run());
    if (!library.version.empty()) {
      components[library.name] = component_of(library, all, loader);
    }
  }
  // NVIDIA's forward-compatible libcuda stands in for a newer driver.
  if (matches("*/compat/*", root.resolve(box.chosen_path("cuda")))) {
    components["nvidia-driver"] = components["cuda"];
  }
}

}  // namespace foveal::doctor
