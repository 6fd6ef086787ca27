#include "bringup/doctor/packages.h"

#include <algorithm>

#include "bringup/doctor/catalog.h"
#include "core/fail.h"

namespace foveal::doctor {
namespace {

/// "3.11" for a folder below lib/python3.11.
std::string python_of(const std::string& folder) {
  const std::string parent = file_name(folder_of(folder));
  return parent.starts_with("python") ? version_in(parent.substr(6)) : "";
}

/// From the path of its record, as in FOLDER/NAME-VERSION.dist-info.
Package package_at(const std::string& dist_info) {
  const std::string stem = std::filesystem::path(dist_info).stem();
  const std::size_t dash = stem.find('-');
  const std::string folder = folder_of(dist_info);
  return {stem.substr(0, dash), stem.substr(dash + 1), python_of(folder), folder};
}

/// Each build of ONNX Runtime has a name of its own, and installs the same files. pip lets one
/// overwrite another, and removes both with either.
void examine_onnxruntime(const Sysroot& root, const std::string& folder, Report& report) {
  const std::string shared_file = "onnxruntime/__init__.py";
  Strings owners;
  for (const std::string& dist_info : root.glob(folder + "/*-[0-9]*.dist-info")) {
    if (("\n" + root.read(dist_info + "/RECORD")).find("\n" + shared_file) != std::string::npos) {
      std::string& name = report.packages.emplace_back(package_at(dist_info)).name;
      std::ranges::replace(name, '_', '-');
      owners.push_back(name);
    }
  }
  const auto add = [&](const std::string& message, const std::string& remedy) {
    report.findings.push_back(
        {Finding::Severity::problem, "onnxruntime", "ONNX Runtime: " + message, remedy});
  };
  if (owners.size() > 1) {
    add(fmt::format("{} have overwritten each other's files in {}", join(owners, " and "), folder),
        fmt::format("run `pip uninstall {}`, and install only the one that you want",
                    join(owners, " ")));
  } else if (owners.size() == 1 && !root.exists(folder + "/" + shared_file)) {
    add(fmt::format("{} has lost its files in {}", owners.front(), folder),
        fmt::format("run `pip install --force-reinstall --no-deps {}=={}`", owners.front(),
                    report.packages.back().version));
  }
}

void examine_torch_npu(const Sysroot& root, const std::string& folder, const Components& of_box,
                       Report& report) {
  if (package_version(root, folder, "torch_npu").empty()) {
    return;
  }
  Components components{{"python", {"Python", python_of(folder)}}};
  if (const auto cann = of_box.find("ascend"); cann != of_box.end()) {
    components["ascend"] = {"CANN", cann->second.version};
  }
  for (const std::string name : {"torch_npu", "torch"}) {
    if (const std::string version = package_version(root, folder, name); !version.empty()) {
      components[name] = {name, version};
      report.packages.push_back({name, version, python_of(folder), folder});
    }
  }
  std::ranges::move(mismatches(components), std::back_inserter(report.findings));
}

}  // namespace

void examine_packages(const Sysroot& root, const Components& of_box, Report& report) {
  for (const std::string& folder : python_folders(root)) {
    examine_onnxruntime(root, folder, report);
    examine_torch_npu(root, folder, of_box, report);
  }
}

std::string package_version(const Sysroot& root, const std::string& folder,
                            const std::string& package) {
  const Strings found = root.glob(fmt::format("{}/{}-[0-9]*.dist-info", folder, package));
  return found.empty() ? "" : package_at(found.back()).version;
}

}  // namespace foveal::doctor
