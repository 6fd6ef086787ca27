#pragma once

// Requests and replies, apart from the sockets that carry them.

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "foveal/description.h"
#include "foveal/request.h"
#include "serve/body.h"

namespace foveal::serve {

inline constexpr const char* kJsonSizeHeader = "Inference-Header-Content-Length";

/// What comes before a request's body.
struct Head {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> query;
  std::string authorization;
  std::string host;
  /// The site of the page that a browser sends it for.
  std::string origin;
  std::optional<std::string> json_size;
  /// Whether the client has hung up since.
  std::function<bool()> is_abandoned;
  /// What the request's body, frames and reply draw on.
  std::shared_ptr<MemoryBudget> budget;
};

struct Reply {
  int status = 200;
  std::string body;
  std::string type = "application/json";
  std::vector<std::pair<std::string, std::string>> headers;
  /// For a large body, until it is sent.
  std::shared_ptr<MemoryLease> lease;
};

/// An error for which HTTP has a more exact status than its code gives.
class Refusal : public Error {
 public:
  Refusal(int status, const std::string& message)
      : Error(ErrorCode::bad_argument, message), status_(status) {}

  [[nodiscard]] int status() const { return status_; }

 private:
  int status_;
};

int http_status(const Error& error);

/// As the protocol has it: the message under "error", and beside that its "code". Under verdicts it
/// is an NG.
Reply error_reply(const Error& error, const Description& recipe = {});
/// The same for an answer that is an error, with its verdict and its reject.
Reply error_reply(const Answer& failed);

/// The answer for a request that no engine has accepted.
inline Answer refused(const Description& recipe, Origin origin, const Error& error) {
  return {std::move(origin), error, recipe.has_verdicts, recipe.saves_rejects};
}

/// What is to become of a request whose head has arrived.
struct Plan {
  /// Set if the body is of no use.
  std::optional<Reply> reply;
  /// Otherwise one of these is called, once: with the body, or with why that did not arrive.
  std::function<Reply(Body)> answer;
  std::function<Reply(const Error&)> refuse;
};

}  // namespace foveal::serve
