#include "serve/inference.h"

#include <array>
#include <charconv>

#include "core/fail.h"
#include "core/text.h"
#include "engine/json.h"
#include "io/base64.h"
#include "io/codecs/codec.h"
#include "pipeline/reading.h"
#include "serve/outputs.h"
#include "serve/protocol.h"

namespace foveal::serve {
namespace {

template <class T>
T number_in(std::string_view text, std::string_view what) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size() && value >= 0,
          "{} must be a number of 0 or more, not '{:.100}'", what, text);
  return value;
}

bool flag_in(std::string_view text, std::string_view what) {
  constexpr std::array<std::string_view, 5> kFlags{"", "1", "true", "0", "false"};
  require(std::ranges::count(kFlags, text) > 0, "{} must be true or false", what);
  return text != "0" && text != "false";
}

Job image_job(std::string file, const RequestOptions& options, Source source) {
  source.is_remote = true;
  Job job{.request = options, .source = std::move(source)};
  job.read = [file = std::move(file)](const Settings& settings) {
    return decode_frame(bytes_of(file), settings);
  };
  return job;
}

Source source_in(const Head& head) {
  const auto name = head.query.find("name");
  return {name != head.query.end() ? name->second : "image"};
}

/// The plain route's query.
struct RunQuery {
  RequestOptions options;
  bool draw = false;
  bool mask = false;
};

RunQuery query_in(const Head& head) {
  constexpr std::array<std::string_view, 5> kKeys{"name", "deadline_ms", "urgent", "draw", "mask"};
  RunQuery query;
  for (const auto& [key, text] : head.query) {
    require(std::ranges::count(kKeys, key) > 0, "the query has '{:.100}', which is not {}", key,
            alternatives(kKeys));
    if (key == "deadline_ms") {
      query.options.deadline =
          std::chrono::duration<double, std::milli>(number_in<double>(text, key));
    } else if (key == "urgent") {
      query.options.urgent = flag_in(text, key);
    } else if (key == "draw") {
      query.draw = flag_in(text, key);
    } else if (key == "mask") {
      query.mask = flag_in(text, key);
    }
  }
  return query;
}

}  // namespace

Reply answer_infer(ServedModel& model, const Head& head, std::string body, int most_depth) {
  std::optional<std::size_t> json_size;
  if (head.json_size) {
    json_size = number_in<std::int64_t>(*head.json_size, kJsonSizeHeader);
  }
  InferRequest request = parse_request(body, json_size, most_depth);
  std::string().swap(body);

  const std::shared_ptr scheduler = model.scheduler();
  if (const std::size_t most = scheduler->description().settings.engine.queue;
      request.images.size() > most) {
    throw Refusal(413, fmt::format("the request has {} images, and the queue holds {} "
                                   "(engine.queue)",
                                   request.images.size(), most));
  }
  std::vector<Job> jobs;
  jobs.reserve(request.images.size());
  for (std::string& image : request.images) {
    jobs.push_back(
        image_job(std::move(image), request.options, image_source(request, jobs.size())));
  }
  if (jobs.empty()) {
    jobs.push_back({.request = request.options, .tensors = request.tensors});
  }
  return infer_reply(model.name(), scheduler->description(), request,
                     model.run(*scheduler, std::move(jobs), head.is_abandoned));
}

Reply answer_run(ServedModel& model, const Head& head, std::string body) {
  const RunQuery query = query_in(head);
  Source source = source_in(head);
  std::vector<Job> jobs;
  // The job is answered only after this has run, or in place of it.
  jobs.emplace_back(image_job(std::move(body), query.options, source)).finish =
      [&](const Frame& frame, const Result& result) {
        if (query.draw) {
          source.drawing =
              "data:image/jpeg;base64," + base64(encode_jpeg(draw(frame.whole(), result)));
        }
        if (query.mask && result.mask.width > 0) {
          source.mask = "data:image/png;base64," + base64(encode_png(result.mask));
        }
      };
  const std::shared_ptr scheduler = model.scheduler();
  const std::vector outcomes = model.run(*scheduler, std::move(jobs), head.is_abandoned);
  const auto* error = std::get_if<Error>(outcomes.data());
  return {error != nullptr ? http_status(*error) : 200,
          json_line(source, outcomes.front(), scheduler->description().settings)};
}

Reply run_error_reply(const Head& head, const Error& error, const Settings& settings) {
  return {http_status(error), json_line(source_in(head), error, settings)};
}

}  // namespace foveal::serve
