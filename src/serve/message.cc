#include "serve/message.h"

#include "engine/json.h"
#include "engine/rejects.h"
#include "io/json.h"

namespace foveal::serve {

int http_status(const Error& error) {
  if (const auto* refusal = dynamic_cast<const Refusal*>(&error)) {
    return refusal->status();
  }
  switch (error.code()) {
    case ErrorCode::bad_argument:
    case ErrorCode::bad_image: return 400;
    case ErrorCode::busy:
    case ErrorCode::dropped:
    case ErrorCode::device_missing:
    case ErrorCode::runtime_missing: return 503;
    case ErrorCode::timeout: return 504;
    case ErrorCode::bad_recipe:
    case ErrorCode::bad_model:
    case ErrorCode::bad_file:
    case ErrorCode::runtime_failed: break;
  }
  return 500;
}

Reply error_reply(const Error& error, const Settings& settings, const Source& source) {
  Json body{{"error", error.what()}, {"code", name(error.code())}};
  if (settings.verdict.enabled) {
    body["verdict"] = "NG";
  }
  if (saves_rejects(settings)) {
    body["reject"] = json_of(fate_of(source));
  }
  return {http_status(error), json_text(body) + '\n'};
}

}  // namespace foveal::serve
