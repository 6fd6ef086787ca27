#include "sensors/json.h"

#include "bringup/doctor/doctor.h"

namespace foveal::doctor {
namespace {

/// What is unknown is null.
Json known(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json known(std::optional<std::int64_t> number) { return number ? Json(*number) : Json(); }

template <class Item>
Json describe(const std::vector<Item>& items);

Json describe(const Host& host) {
  return {{"board", known(host.board)},
          {"soc", known(host.soc)},
          {"system", known(host.system)},
          {"kernel", known(host.kernel)},
          {"architecture", known(host.architecture)},
          {"cpu", known(host.cpu)},
          {"features", host.features},
          {"simd", known(host.simd)},
          {"cpus", known(host.cpus)},
          {"thread_budget", known(host.thread_budget)},
          {"big_cpus", known(host.big_cpus)},
          {"governors", host.governors},
          {"memory", known(host.memory)},
          {"memory_available", known(host.memory_available)},
          {"memory_limit", known(host.memory_limit)}};
}

Json describe(const DeviceNode& node) {
  return {{"path", node.path},
          {"mode", node.mode},
          {"owner", node.owner},
          {"group", node.group},
          {"accessible", node.accessible}};
}

Json describe(const Accelerator& accelerator) {
  return {{"name", accelerator.name},
          {"title", accelerator.title},
          {"state", name(accelerator.state)},
          {"devices", accelerator.devices},
          {"driver", known(accelerator.driver)},
          {"driver_version", known(accelerator.driver_version)},
          {"nodes", describe(accelerator.nodes)},
          {"libraries", accelerator.libraries}};
}

Json describe(const LibraryCopy& copy) {
  return {{"path", copy.path},
          {"source", copy.source},
          {"version", known(copy.version)},
          {"architecture", known(copy.architecture)},
          {"missing", copy.missing},
          {"fault", known(copy.fault)},
          {"chosen", copy.chosen}};
}

Json describe(const Library& library) {
  return {{"name", library.name},
          {"title", library.title},
          {"backend", library.is_backend},
          {"state", name(library.state)},
          {"version", known(library.version)},
          {"proof", known(library.proof)},
          {"copies", describe(library.copies)},
          {"remedy", library.remedy}};
}

Json describe(const Package& package) {
  return {{"name", package.name},
          {"version", package.version},
          {"python", known(package.python)},
          {"folder", package.folder}};
}

Json describe(const Finding& finding) {
  return {{"severity", finding.severity == Finding::Severity::problem ? "problem" : "note"},
          {"subject", finding.subject},
          {"message", finding.message},
          {"remedy", finding.remedy}};
}

template <class Item>
Json describe(const std::vector<Item>& items) {
  Json list = Json::array();
  for (const Item& item : items) {
    list.push_back(describe(item));
  }
  return list;
}

}  // namespace

std::string to_json(const Report& report) {
  const Json whole{{"ok", !report.has_problem()},
                   {"sysroot", known(report.sysroot)},
                   {"host", describe(report.host)},
                   {"accelerators", describe(report.accelerators)},
                   {"libraries", describe(report.libraries)},
                   {"packages", describe(report.packages)},
                   {"readings", json_of(report.readings)},
                   {"findings", describe(report.findings)}};
  return whole.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace foveal::doctor
