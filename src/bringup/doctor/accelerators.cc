#include "bringup/doctor/accelerators.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "bringup/doctor/hardware.h"
#include "bringup/doctor/host.h"
#include "core/fail.h"

namespace foveal::doctor {
namespace {

namespace fs = std::filesystem;
using State = Accelerator::State;
using Severity = Finding::Severity;

constexpr std::string_view kNul("\0", 1);

/// A device on a bus, or a node of the device tree.
struct Device {
  std::string label;
  /// In the device tree, without the address.
  std::string name;
  Strings ids;
  bool enabled = true;
  /// Only for a device on a bus.
  std::string folder;
  std::string driver;
};

Device tree_node(const Sysroot& root, const std::string& folder) {
  const std::string label = file_name(folder);
  const std::string status = root.value(folder + "/status");
  return {.label = label,
          .name = label.substr(0, label.find('@')),
          .ids = split(root.read(folder + "/compatible"), kNul),
          .enabled = status.empty() || status.starts_with("ok")};
}

Device bus_device(const Sysroot& root, const std::string& folder) {
  Device device{
      .label = file_name(folder), .folder = folder, .driver = root.link_name(folder + "/driver")};
  if (root.exists(folder + "/vendor")) {
    const auto hex = [&](const char* file) {
      const std::string text = root.value(folder + file);
      return text.substr(text.find('x') + 1);
    };
    device.ids = {fmt::format("pci:{}:{}:{}", hex("/vendor"), hex("/device"), hex("/class"))};
  }
  // A container cannot read the device tree, but can read this.
  for (const std::string& line : split(root.read(folder + "/uevent"), "\n")) {
    if (matches("OF_COMPATIBLE_[0-9]*", line)) {
      device.ids.push_back(line.substr(line.find('=') + 1));
    } else if (line.starts_with("OF_NAME=")) {
      device.name = field(line, "OF_NAME");
    }
  }
  return device;
}

std::vector<Device> list_devices(const Sysroot& root) {
  std::vector<Device> devices;
  for (const char* bus : {"/sys/bus/pci/devices/*", "/sys/bus/platform/devices/*"}) {
    for (const std::string& folder : root.glob(bus)) {
      devices.push_back(bus_device(root, folder));
    }
  }
  std::string pattern = device_tree(root);
  for (int depth = 0; depth < 4 && !pattern.empty(); ++depth) {
    for (const std::string& file : root.glob(pattern.append("/*") + "/compatible")) {
      devices.push_back(tree_node(root, folder_of(file)));
    }
  }
  return devices;
}

/// What the box shows of one stack.
struct Evidence {
  const Stack* stack = nullptr;
  /// Those on a bus if there are any, else those that the device tree enables.
  std::vector<Device> devices;
  Strings disabled;
  Strings nodes;
  bool driven = false;

  [[nodiscard]] auto strength() const {
    return std::tuple(!devices.empty(), driven, !nodes.empty(), !disabled.empty());
  }
};

void find_devices(const std::vector<Device>& all, Evidence& evidence) {
  const Stack& stack = *evidence.stack;
  const auto is_known = [&](const std::string& id) {
    return std::ranges::any_of(stack.ids, [&](const auto& known) { return matches(known, id); });
  };
  for (const Device& device : all) {
    const bool is_ours = stack.ids.empty() ? device.driver == stack.driver
                                           : std::ranges::any_of(device.ids, is_known) &&
                                                 matches(stack.device_name, device.name);
    if (is_ours && !device.enabled) {
      evidence.disabled.push_back(device.label);
    } else if (is_ours && (evidence.devices.empty() ||
                           evidence.devices.front().folder.empty() == device.folder.empty())) {
      evidence.devices.push_back(device);
    }
  }
}

void find_nodes(const Sysroot& root, Evidence& evidence) {
  const Stack& stack = *evidence.stack;
  for (const std::string& pattern : stack.nodes) {
    std::ranges::copy(root.glob(pattern), std::back_inserter(evidence.nodes));
  }
  for (const auto& [pattern, folder] : {std::pair("/sys/class/drm/renderD*", "/dev/dri/"),
                                        std::pair("/sys/class/accel/accel*", "/dev/accel/")}) {
    for (const std::string& entry : stack.node_parent.empty() ? Strings() : root.glob(pattern)) {
      const std::string node = folder + file_name(entry);
      if (root.exists(node) && (root.link_name(entry + "/device/driver") == stack.node_parent ||
                                root.link_name(entry + "/device") == stack.node_parent)) {
        evidence.nodes.push_back(node);
      }
    }
  }
}

Evidence gather(const Sysroot& root, const std::vector<Device>& all, const Stack& stack) {
  Evidence evidence{.stack = &stack};
  find_devices(all, evidence);
  if (stack.device_name != "*" && evidence.devices.empty()) {
    return evidence;
  }
  find_nodes(root, evidence);
  const bool on_a_bus = !evidence.devices.empty() && !evidence.devices.front().folder.empty();
  const auto has_driver = [](const Device& device) { return !device.driver.empty(); };
  const std::string drivers = "/sys/bus/*/drivers/" + stack.driver;
  if (!on_a_bus) {
    // The entries of a driver's folder that have a dot are the devices that it is bound to.
    evidence.driven = !evidence.nodes.empty() || !root.glob(drivers + "/*.*").empty();
  } else if (std::ranges::count(evidence.devices, stack.driver, &Device::driver) > 0) {
    evidence.driven = true;
  } else {
    // The driver may have another name, or bind to a device above this one, as galcore does.
    // A node alone proves nothing, since it can outlive its driver.
    evidence.driven =
        !evidence.nodes.empty() &&
        (std::ranges::any_of(evidence.devices, has_driver) || !root.glob(drivers).empty());
  }
  return evidence;
}

/// By a file such as /etc/group, or else the number itself.
std::string name_of_id(const Sysroot& root, const std::string& file, unsigned id) {
  std::string number = std::to_string(id);
  for (const std::string& line : split(root.read(file), "\n")) {
    if (const Strings parts = split(line, ":"); parts.size() > 2 && parts[2] == number) {
      return parts[0];
    }
  }
  return number;
}

/// A tree is judged for the user of its proc/self/status, or else for the one who asks.
bool may_use(const Sysroot& root, const fs::path& file, const struct stat& node) {
  const std::string status = root.is_live() ? "" : root.read("/proc/self/status");
  const Strings users = split(field(status, "Uid"), " \t");
  if (users.empty()) {
    return faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) == 0;
  }
  const Strings groups = split(field(status, "Gid") + " " + field(status, "Groups"), " \t");
  unsigned wanted = S_IROTH | S_IWOTH;
  if (users.back() == std::to_string(node.st_uid)) {
    wanted = S_IRUSR | S_IWUSR;
  } else if (contains(groups, std::to_string(node.st_gid))) {
    wanted = S_IRGRP | S_IWGRP;
  }
  return users.back() == "0" || (node.st_mode & wanted) == wanted;
}

DeviceNode describe_node(const Sysroot& root, const std::string& path) {
  const fs::path file = root.locate(path);
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    return {.path = path, .mode = "?????????"};
  }
  std::string mode = "rwxrwxrwx";
  for (std::size_t i = 0; i < mode.size(); ++i) {
    mode[i] = (status.st_mode & (S_IRUSR >> i)) != 0 ? mode[i] : '-';
  }
  return {path, mode, name_of_id(root, "/etc/passwd", status.st_uid),
          name_of_id(root, "/etc/group", status.st_gid), may_use(root, file, status)};
}

/// One accelerator's way from the hardware to its nodes.
class Examination {
 public:
  Examination(const Sysroot& root, const Evidence& evidence, Accelerator& accelerator,
              std::vector<Finding>& findings)
      : root_(root),
        evidence_(evidence),
        stack_(*evidence.stack),
        accelerator_(accelerator),
        findings_(findings) {}

  State run() {
    if (evidence_.devices.empty() && !evidence_.driven) {
      return evidence_.disabled.empty() ? State::absent : report_disabled();
    }
    name_devices();
    accelerator_.libraries = stack_.libraries;
    if (!evidence_.driven) {
      return report_no_driver();
    }
    name_driver();
    const State state = check_nodes();
    return remote_processors_run() || state != State::ready ? state : State::broken;
  }

 private:
  void add(Severity severity, const std::string& message, const std::string& remedy) {
    findings_.push_back({severity, stack_.name, accelerator_.title + ": " + message, remedy});
  }

  State report_disabled() {
    accelerator_.devices = evidence_.disabled;
    add(Severity::note, "the device tree disables " + join(evidence_.disabled),
        "set its status to \"okay\", unless this variant of the chip has none");
    return State::disabled;
  }

  void name_devices() {
    Strings chips;
    for (const Device& device : evidence_.devices) {
      accelerator_.devices.push_back(device.label);
      add_once(chips, std::string(chip_of(join(device.ids))));
      const std::string notes =
          fmt::format("/proc/driver/nvidia/gpus/{}/information", device.label);
      add_once(chips, field(root_.read(notes), "Model"));
      add_once(drivers_, device.driver);
    }
    accelerator_.title = chips.empty() ? stack_.title : join(chips);
    accelerator_.driver = join(drivers_);
  }

  State report_no_driver() {
    if (drivers_.empty()) {
      add(Severity::problem, "no driver is bound to it", stack_.driver_remedy);
    } else {
      // Somebody may have chosen nouveau, or given the device to a virtual machine.
      add(Severity::note,
          fmt::format("its driver is {}, and its runtime needs {}", join(drivers_), stack_.driver),
          stack_.driver_remedy);
    }
    return State::no_driver;
  }

  void name_driver() {
    accelerator_.driver = drivers_.empty() ? stack_.driver : join(drivers_);
    for (const std::string& file : stack_.version_files) {
      if (accelerator_.driver_version.empty()) {
        accelerator_.driver_version = version_in(root_.read(file));
      }
    }
    for (const Device& device : drivers_.empty() ? std::vector<Device>() : evidence_.devices) {
      if (device.driver.empty()) {
        add(Severity::problem, "the driver has not taken " + device.label,
            "look for that name in `dmesg`");
      }
    }
  }

  State check_nodes() {
    Strings missing;
    if (evidence_.nodes.empty()) {
      missing.emplace_back("device node");
    }
    for (const std::string& path : evidence_.nodes) {
      accelerator_.nodes.push_back(describe_node(root_, path));
    }
    for (const std::string& path : stack_.control_nodes) {
      if (root_.exists(path)) {
        accelerator_.nodes.push_back(describe_node(root_, path));
      } else {
        missing.push_back(path);
      }
    }
    for (const std::string& path : stack_.optional_nodes) {
      if (root_.exists(path)) {
        accelerator_.nodes.push_back(describe_node(root_, path));
      }
    }
    const bool accessible = check_access();
    if (missing.empty() || root_.exists(stack_.node_maker)) {
      return accessible ? State::ready : State::no_access;
    }
    add(Severity::problem, "its driver is loaded, but there is no " + join(missing, " and no "),
        "in a container, pass the device in (`--device`, or `--gpus all`); otherwise look for the "
        "driver's errors in `dmesg`");
    return State::no_node;
  }

  bool check_access() {
    Strings closed;
    Strings remedies;
    for (const DeviceNode& node : accelerator_.nodes) {
      if (node.accessible) {
        continue;
      }
      closed.push_back(node.path);
      if (node.mode.substr(6, 2) == "rw") {
        add_once(remedies, "its mode allows it, so let the container or the service use it");
      } else if (node.mode.substr(3, 2) == "rw" && node.group != "root" && node.group != "0") {
        add_once(remedies,
                 fmt::format("run `sudo usermod -aG {} $USER`, and log in again", node.group));
      } else {
        add_once(remedies, fmt::format(R"(add the udev rule KERNEL=="{}", GROUP="video", )"
                                       R"(MODE="0660", and join that group)",
                                       file_name(node.path)));
      }
    }
    if (!closed.empty()) {
      add(Severity::problem, "this user may not open " + join(closed), join(remedies, "; "));
    }
    return closed.empty();
  }

  bool remote_processors_run() {
    bool all_run = true;
    for (const Device& device : evidence_.devices) {
      const std::string pattern = device.folder + "/remoteproc/remoteproc*";
      for (const std::string& folder : device.folder.empty() ? Strings() : root_.glob(pattern)) {
        const std::string state = root_.value(folder + "/state");
        if (!state.empty() && state != "running" && state != "attached") {
          add(Severity::problem, fmt::format("the processor {} is {}", device.label, state),
              fmt::format("install its firmware as /lib/firmware/{}, and reboot",
                          root_.value(folder + "/firmware")));
          all_run = false;
        }
      }
    }
    return all_run;
  }

  const Sysroot& root_;
  const Evidence& evidence_;
  const Stack& stack_;
  Accelerator& accelerator_;
  std::vector<Finding>& findings_;
  Strings drivers_;
};

void name_soc(const Sysroot& root, Report& report) {
  const std::string tree = device_tree(root);
  const Strings ids = tree.empty() ? Strings() : tree_node(root, tree).ids;
  const auto soc = std::ranges::find_if(known_socs(), [&](const Soc& known) {
    return std::ranges::any_of(ids, [&](const auto& id) { return matches(known.compatible, id); });
  });
  if (soc == known_socs().end()) {
    report.host.soc = ids.empty() ? "" : ids.back();
    return;
  }
  report.host.soc = soc->title;
  for (const Accelerator& accelerator : report.accelerators) {
    if (accelerator.name == soc->accelerator && accelerator.state == State::absent) {
      report.findings.push_back(
          {Severity::note, accelerator.name,
           fmt::format("{}: the {} can have one, but the device tree shows none", accelerator.title,
                       soc->title),
           "if this variant of the chip has one, boot a kernel and a device tree that know it"});
    }
  }
}

/// Finds a library that was made for another driver of this hardware, as librknnrt is of no use
/// on a mainline kernel.
bool has_wrong_runtime(const Accelerator& accelerator, const std::string& right_one,
                       Report& report) {
  for (const Stack& other : known_stacks()) {
    const Library* library = report.library(other.libraries.back());
    if (other.name == accelerator.name && other.libraries != accelerator.libraries &&
        library != nullptr && library->state != Library::State::absent) {
      report.findings.push_back(
          {Severity::problem, accelerator.name,
           fmt::format("{}: {} is installed, which does not work with this kernel's {} driver",
                       accelerator.title, library->title, accelerator.driver),
           fmt::format("boot a kernel with the {} driver that it was made for, or use {}",
                       other.driver, right_one)});
      return true;
    }
  }
  return false;
}

State judge_libraries(const Accelerator& accelerator, Report& report) {
  Strings absent;
  Strings remedies;
  bool lacks_last = false;
  for (const std::string& name : accelerator.libraries) {
    const Library* library = report.library(name);
    lacks_last = library == nullptr || library->state == Library::State::absent;
    if (lacks_last) {
      absent.push_back(library != nullptr ? library->title : "the backend " + name);
      add_once(remedies, library != nullptr ? library->remedy : "build Foveal with it");
    }
  }
  const bool is_broken = std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.severity == Severity::problem &&
           (finding.subject == accelerator.name ||
            contains(accelerator.libraries, finding.subject));
  });
  if (is_broken || (lacks_last && has_wrong_runtime(accelerator, absent.back(), report))) {
    return State::broken;
  }
  if (absent.empty()) {
    return State::ready;
  }
  report.findings.push_back(
      {Severity::note, accelerator.name,
       fmt::format("{}: to use it, this box needs {}", accelerator.title, join(absent)),
       join(remedies, "; ")});
  return State::no_runtime;
}

}  // namespace

void examine_accelerators(const Sysroot& root, Report& report, Components& components) {
  const std::vector<Device> devices = list_devices(root);
  std::vector<Evidence> strongest;
  for (const Stack& stack : known_stacks()) {
    Evidence evidence = gather(root, devices, stack);
    if (strongest.empty() || strongest.back().stack->name != stack.name) {
      strongest.push_back(std::move(evidence));
    } else if (evidence.strength() > strongest.back().strength()) {
      strongest.back() = std::move(evidence);
    }
  }
  for (const Evidence& evidence : strongest) {
    const Stack& stack = *evidence.stack;
    Accelerator accelerator{.name = stack.name, .title = stack.title};
    accelerator.state = Examination(root, evidence, accelerator, report.findings).run();
    if (accelerator.state != State::absent) {
      components[stack.name + "-chip"] = {.version = accelerator.title};
      components[stack.name + "-driver"] = {fmt::format("the {} driver", stack.driver),
                                            accelerator.driver_version};
    }
    report.accelerators.push_back(std::move(accelerator));
  }
  name_soc(root, report);
}

void judge_accelerators(Report& report) {
  for (Accelerator& accelerator : report.accelerators) {
    if (accelerator.state == State::ready) {
      accelerator.state = judge_libraries(accelerator, report);
    }
  }
}

}  // namespace foveal::doctor
