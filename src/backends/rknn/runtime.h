#pragma once

#include "backends/rknn/api.h"
#include "graph/compiled_model.h"

namespace foveal::rknn {

const Backend& backend();
const LibrarySpec& library_spec();

/// These load the runtime on first use.
const Api& api();
const std::string& version();

/// Throws `runtime_failed` unless `status` is success.
void check(Status status, std::string_view call);

/// A model on the NPU, for one thread at a time.
class Context {
 public:
  Context(const std::filesystem::path& path, const CompiledModel& model, std::uint32_t flags);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Another context that shares this one's weights, and must not outlive it.
  [[nodiscard]] std::unique_ptr<Context> duplicate() const;

  [[nodiscard]] Handle handle() const { return handle_; }

  template <class Answer>
  [[nodiscard]] Answer ask(Query query, Answer answer = {}) const {
    check(api().rknn_query(handle_, query, &answer, sizeof(answer)), "rknn_query");
    return answer;
  }

 private:
  explicit Context(Handle handle) : handle_(handle) {}

  const Api& api_ = api();
  Handle handle_ = 0;
};

}  // namespace foveal::rknn
