#include "serve/message.h"

#include "io/json.h"
#include "results/json.h"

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

Reply error_reply(const Error& error, const Description& recipe) {
  Reply reply = error_reply(refused(recipe, {}, error));
  // An answer does not keep a Refusal's own status.
  reply.status = http_status(error);
  return reply;
}

Reply error_reply(const Answer& failed) {
  const auto& error = std::get<Error>(failed.outcome);
  Json body{{"error", error.what()}, {"code", name(error.code())}};
  if (failed.has_verdicts) {
    body["verdict"] = "NG";
  }
  if (const std::optional fate = failed.reject_status()) {
    body["reject"] = json_of(*fate);
  }
  return {http_status(error), json_text(body) + '\n'};
}

}  // namespace foveal::serve
