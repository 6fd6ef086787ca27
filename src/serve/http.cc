// The one file that sees cpp-httplib. That parses, inflates and writes HTTP, over Foveal's sockets.

#include "serve/http.h"

#include <httplib.h>

#include "core/fail.h"
#include "core/text.h"

namespace foveal::serve {
namespace {

/// One request and its reply.
struct Exchange {
  Plan plan;
  /// Set unless the plan has a reply.
  std::unique_ptr<Body> body;
  std::shared_ptr<MemoryLease> reply_lease;
  /// Whether the next byte is known to start a request.
  bool is_in_step = false;
  bool is_last = false;
};

class ConnectionStream final : public httplib::Stream {
 public:
  ConnectionStream(Connection& connection, const Exchange& exchange)
      : connection_(connection), exchange_(exchange) {}

  ssize_t read(char* bytes, std::size_t size) override {
    // httplib would wait for the rest of a body that was refused.
    return exchange_.is_last ? -1 : connection_.read({bytes, size});
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    return connection_.write({bytes, size});
  }
  [[nodiscard]] socket_t socket() const override { return connection_.socket(); }
  [[nodiscard]] bool is_readable() const override { return connection_.has_buffered(); }
  [[nodiscard]] bool wait_readable() const override { return true; }
  [[nodiscard]] bool wait_writable() const override { return true; }
  [[nodiscard]] time_t duration() const override { return 0; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}

 private:
  Connection& connection_;
  const Exchange& exchange_;
};

class Conversation final : httplib::Server {
 public:
  Conversation(Connection& connection, const serve::Options& options,
               std::shared_ptr<MemoryBudget> budget, const Planner& planner)
      : connection_(connection), options_(options), budget_(std::move(budget)), planner_(planner) {
    using httplib::Request;
    using httplib::Response;
    // A Body keeps the limit, and can say which it is.
    set_payload_max_length(SIZE_MAX);
    set_expect_100_continue_handler([this](const Request&, Response& response) {
      const std::optional<Reply>& reply = exchange_.plan.reply;
      return reply && reply->status >= 400 ? respond(*reply, response) : 100;
    });
    set_pre_routing_handler([this](const Request&, Response& response) {
      if (!exchange_.plan.reply) {
        return HandlerResponse::Unhandled;
      }
      respond(*exchange_.plan.reply, response);
      return HandlerResponse::Handled;
    });
    Post("/", [this](const Request&, Response& response, const httplib::ContentReader& reader) {
      respond(read_and_answer(response, reader), response);
    });
    set_error_handler([this](const Request&, Response& response) {
      if (response.body.empty()) {
        respond(error_reply(fault_of(response.status)), response);
      }
      return HandlerResponse::Handled;
    });
    set_post_routing_handler(
        [this](const Request& request, Response& response) { end_head(request, response); });
  }

  void run() {
    ConnectionStream stream(connection_, exchange_);
    bool is_in_step = true;
    for (bool is_last = false; !is_last;) {
      if (!connection_.await_request()) {
        return;
      }
      bool is_closed = false;
      const bool was_answered = process_request(stream, {}, 0, {}, 0, false, is_closed,
                                                [this](httplib::Request& head) { begin(head); });
      is_in_step = exchange_.is_in_step;
      is_last = std::exchange(exchange_, {}).is_last || !was_answered;
    }
    connection_.linger(!is_in_step && !connection_.has_timed_out());
  }

 private:
  [[nodiscard]] Refusal fault_of(int status) const {
    if (connection_.has_timed_out()) {
      return {408, fmt::format("the request took over {:g} s to arrive (--client-timeout)",
                               options_.client_timeout_s)};
    }
    switch (status) {
      case 400: return {status, "the request is cut off, or its HTTP or compression is not valid"};
      case 415: return {status, "Content-Encoding must be gzip or deflate"};
      default: return {status, httplib::status_message(status)};
    }
  }

  void begin(httplib::Request& request) {
    Head head{request.method,
              request.path,
              request.params,
              request.get_header_value("Authorization"),
              request.get_header_value("Host"),
              request.get_header_value("Origin")};
    if (request.has_header(kJsonSizeHeader)) {
      head.json_size = request.get_header_value(kJsonSizeHeader);
    }
    head.is_abandoned = [this] { return connection_.is_abandoned(); };
    head.budget = budget_;
    Plan& plan = exchange_.plan = planner_(head);

    const bool is_chunked = request.has_header("Transfer-Encoding");
    if (!is_chunked && !request.has_header("Content-Length")) {
      request.set_header("Content-Length", "0");
    }
    exchange_.is_in_step = !is_chunked && request.get_header_value("Content-Length") == "0";
    if (!plan.reply) {
      plan.reply = unless_refused([&] {
        if (request.is_multipart_form_data()) {
          throw Refusal(415, "send the file itself and no form, as curl --data-binary does");
        }
        exchange_.body =
            std::make_unique<Body>(budget_, request.get_header_value_u64("Content-Length"),
                                   static_cast<std::size_t>(options_.max_body_mb * 1e6));
      });
    }
    // The plan has routed it. A reply goes whole, and its CPU time is better spent on the model.
    request.path = "/";
    request.ranges.clear();
    request.headers.erase("Accept-Encoding");
    if (request.get_header_value("Content-Encoding") == "identity") {
      request.headers.erase("Content-Encoding");
    }
  }

  /// The reply for what `step` throws, if anything.
  std::optional<Reply> unless_refused(const std::function<void()>& step) const {
    try {
      step();
      return std::nullopt;
    } catch (const Error& error) {
      return exchange_.plan.refuse(error);
    } catch (const std::bad_alloc&) {
      return exchange_.plan.refuse(out_of_memory());
    }
  }

  Reply read_and_answer(const httplib::Response& response, const httplib::ContentReader& reader) {
    Body body = std::move(*exchange_.body);
    if (std::optional refusal = unless_refused([&] {
          exchange_.is_in_step = reader([&](const char* bytes, std::size_t size) {
            body.append({bytes, size});
            return true;
          });
          if (!exchange_.is_in_step) {
            throw fault_of(std::max(response.status, 400));
          }
        })) {
      return *std::move(refusal);
    }
    connection_.begin_work();
    return exchange_.plan.answer(std::move(body));
  }

  int respond(Reply reply, httplib::Response& response) {
    exchange_.reply_lease = reply.lease;
    response.set_content(std::move(reply.body), reply.type);
    for (const auto& [key, value] : reply.headers) {
      response.set_header(key, value);
    }
    if (reply.status == 503) {
      response.set_header("Retry-After", "1");
    }
    response.set_header("X-Content-Type-Options", "nosniff");
    return response.status = reply.status;
  }

  /// httplib closes after any error, which would make an overloaded server's clients reconnect.
  void end_head(const httplib::Request& request, httplib::Response& response) {
    connection_.begin_work();
    const std::string wish = lowercase(request.get_header_value("Connection"));
    const bool wants_more = request.version == "HTTP/1.0" ? wish == "keep-alive" : wish != "close";
    exchange_.is_last = !wants_more || !exchange_.is_in_step || connection_.is_stopping();
    response.headers.erase("Keep-Alive");
    response.headers.erase("Connection");
    response.set_header("Connection", exchange_.is_last ? "close" : "keep-alive");
  }

  Connection& connection_;
  const serve::Options& options_;
  std::shared_ptr<MemoryBudget> budget_;
  const Planner& planner_;
  Exchange exchange_;
};

}  // namespace

void speak_http(Connection& connection, const Options& options,
                const std::shared_ptr<MemoryBudget>& budget, const Planner& planner) {
  Conversation(connection, options, budget, planner).run();
}

}  // namespace foveal::serve
