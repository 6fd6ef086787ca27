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
  Conversation(Connection& connection, const serve::Options& options, const Planner& planner)
      : connection_(connection), options_(options), planner_(planner) {
    using httplib::Request;
    using httplib::Response;
    // `read_and_answer` keeps the limit, and can say which it is.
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
    Post("/",
         [this](const Request& request, Response& response, const httplib::ContentReader& reader) {
           respond(read_and_answer(request, response, reader), response);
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
    for (bool is_last = false; !is_last;) {
      if (!connection_.await_request()) {
        return;
      }
      bool is_closed = false;
      const bool was_answered = process_request(stream, {}, 0, {}, 0, false, is_closed,
                                                [this](httplib::Request& head) { begin(head); });
      is_last = std::exchange(exchange_, {}).is_last || !was_answered;
    }
    connection_.linger();
  }

 private:
  [[nodiscard]] std::size_t body_limit() const {
    return static_cast<std::size_t>(options_.max_body_mb * 1e6);
  }

  [[nodiscard]] Refusal fault_of(int status) const {
    if (connection_.has_timed_out()) {
      return {408, fmt::format("the request took over {:g} s to arrive (--client-timeout)",
                               options_.client_timeout_s)};
    }
    switch (status) {
      case 400: return {status, "the request is cut off, or its HTTP or compression is not valid"};
      case 413:
        return {status, fmt::format("the body is over {:g} MB (--max-body)", options_.max_body_mb)};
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
    Plan& plan = exchange_.plan = planner_(head);

    const bool is_chunked = request.has_header("Transfer-Encoding");
    if (!is_chunked && !request.has_header("Content-Length")) {
      request.set_header("Content-Length", "0");
    }
    exchange_.is_in_step = !is_chunked && request.get_header_value("Content-Length") == "0";
    if (!plan.reply && request.get_header_value_u64("Content-Length") > body_limit()) {
      plan.reply = plan.refuse(fault_of(413));
    } else if (!plan.reply && request.is_multipart_form_data()) {
      plan.reply =
          plan.refuse(Refusal(415, "send the file itself and no form, as curl --data-binary does"));
    }
    // The plan has routed it. A reply goes whole, and its CPU time is better spent on the model.
    request.path = "/";
    request.ranges.clear();
    request.headers.erase("Accept-Encoding");
    if (request.get_header_value("Content-Encoding") == "identity") {
      request.headers.erase("Content-Encoding");
    }
  }

  Reply read_and_answer(const httplib::Request& request, const httplib::Response& response,
                        const httplib::ContentReader& reader) {
    std::string body;
    body.reserve(request.get_header_value_u64("Content-Length"));
    bool fits = true;
    exchange_.is_in_step = reader([&](const char* bytes, std::size_t size) {
      fits = size <= body_limit() - body.size();
      body.append(bytes, fits ? size : 0);
      return fits;
    });
    if (!exchange_.is_in_step) {
      return exchange_.plan.refuse(fault_of(fits ? std::max(response.status, 400) : 413));
    }
    connection_.begin_work();
    return exchange_.plan.answer(std::move(body));
  }

  static int respond(Reply reply, httplib::Response& response) {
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
  const Planner& planner_;
  Exchange exchange_;
};

}  // namespace

void speak_http(Connection& connection, const Options& options, const Planner& planner) {
  Conversation(connection, options, planner).run();
}

}  // namespace foveal::serve
