#include "backends/ascend/runtime.h"

#include <algorithm>
#include <mutex>

#include "core/fail.h"
#include "core/text.h"

namespace foveal::ascend {
namespace {

/// The halves must come from one release, so this looks only beside the first.
SharedLibrary other_half(const SharedLibrary& mdl) {
  return SharedLibrary(
      {.title = "AscendCL",
       .files = {std::filesystem::path(mdl.path()).replace_filename("libacl_rt.so")},
       .remedy = library_spec().remedy});
}

Api load() {
  const SharedLibrary mdl(library_spec());
  const SharedLibrary rt = mdl.has("aclInit") ? mdl : other_half(mdl);
  try {
    return {rt, mdl};
  } catch (const Error& error) {
    fail(error.code(), "{}; if it is from CANN, that release is too old", error.what());
  }
}

/// Never finalised: the process may have other users, and older releases cannot start twice.
Status initialize() {
  static std::mutex mutex;
  static bool is_done = false;
  const std::scoped_lock lock(mutex);
  const Status status = is_done ? Status::ok : api().aclInit(nullptr);
  is_done = status == Status::ok || status == Status::already_initialized;
  return is_done ? Status::ok : status;
}

}  // namespace

const LibrarySpec& library_spec() {
  // Newer releases split libascendcl.so in two, and are retiring it.
  static const LibrarySpec spec{
      .title = "AscendCL",
      .variable = "FOVEAL_ASCEND",
      .files = {"libacl_mdl.so", "libascendcl.so"},
      .folders = {"$ASCEND_HOME_PATH/lib64", "/usr/local/Ascend/cann/lib64",
                  "/usr/local/Ascend/*/latest/lib64"},
      .remedy = "install CANN and source its set_env.sh"};
  return spec;
}

const Api& api() {
  static const Api instance = load();
  return instance;
}

std::string version() {
  constexpr const char* kFunction = "aclsysGetVersionStr";
  std::string package = "runtime";
  std::array<char, kVersionSize> text{};
  const SharedLibrary& library = api().rt;
  const bool tells = library.has(kFunction) && library.function<GetVersion>(kFunction)(
                                                   package.data(), text.data()) == Status::ok;
  return tells ? text.data() : "";
}

void require_device(int index) {
  std::uint32_t count = 0;
  Status status = initialize();
  if (status == Status::ok) {
    status = api().aclrtGetDeviceCount(&count);
  }
  if (status == Status::driver_failed || status == Status::driver_internal_error) {
    fail(ErrorCode::device_missing,
         "the Ascend driver does not answer ({}); check that its version matches CANN's, and that "
         "this user may open /dev/davinci_manager",
         explain(status));
  }
  if (status != Status::ok) {
    fail(ErrorCode::device_missing, "AscendCL finds no NPU ({}); it needs /dev/davinci{}",
         explain(status), index);
  }
  if (std::cmp_greater_equal(index, count)) {
    fail(ErrorCode::device_missing,
         "there is no npu:{}: AscendCL sees {} of /dev/davinci*; check ASCEND_RT_VISIBLE_DEVICES",
         index, count);
  }
}

std::string explain(Status status) {
  const char* recent = api().aclGetRecentErrMsg();
  std::string text(trim(recent != nullptr ? recent : ""));
  std::ranges::replace(text, '\n', ' ');
  return fmt::format("code {}{}{}", static_cast<int>(status), text.empty() ? "" : ": ", text);
}

void check(Status status, std::string_view call) {
  if (status != Status::ok) {
    fail(ErrorCode::runtime_failed, "{} failed with {}", call, explain(status));
  }
}

}  // namespace foveal::ascend
