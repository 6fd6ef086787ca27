#include "serve/inference.h"

#include <array>
#include <charconv>
#include <numeric>

#include "core/fail.h"
#include "core/text.h"
#include "engine/json.h"
#include "io/address.h"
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

/// `owner` keeps the file, and its part of the budget. `source` hears what became of a reject.
Job image_job(std::string_view file, std::shared_ptr<const void> owner, const Head& head,
              Source& source) {
  source.is_remote = true;
  return {.read =
              [file, owner = std::move(owner), budget = head.budget](const Settings& settings) {
                const BudgetScope scope(budget);
                return decode_frame(bytes_of(file), settings);
              },
          .source = source,
          .note_reject = [&source](const Reject& reject) { source.reject = reject; }};
}

/// The image files of one request, which its jobs may outlive.
struct Files {
  MemoryLease lease;
  std::vector<std::string> images;
};

Source source_in(const Head& head) {
  const auto name = head.query.find("name");
  return {name != head.query.end() ? masking_urls(name->second) : "image"};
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

Reply answer_infer(ServedModel& model, const Head& head, Body body, int most_depth) {
  const Clock::time_point arrived = Clock::now();
  const BudgetScope scope(head.budget);
  std::optional<std::size_t> json_size;
  if (head.json_size) {
    json_size = number_in<std::int64_t>(*head.json_size, kJsonSizeHeader);
  }
  auto files = std::make_shared<Files>(Files{MemoryLease(memory_to_parse(body.text(), json_size))});
  InferRequest request = parse_request(Body(std::move(body)).text(), json_size, most_depth);
  files->images = std::move(request.images);
  files->lease.resize(std::transform_reduce(files->images.begin(), files->images.end(),
                                            std::size_t{0}, std::plus(), std::ranges::size));

  const std::shared_ptr scheduler = model.scheduler();
  if (const std::size_t most = scheduler->description().settings.engine.queue;
      files->images.size() > most) {
    throw Refusal(413, fmt::format("the request has {} images, and the queue holds {} "
                                   "(engine.queue)",
                                   files->images.size(), most));
  }
  std::vector<Source> sources(files->images.size());
  std::vector<Job> jobs;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    sources[i].path = fmt::format("{:.200}-{}", masking_urls(request.id.value_or("image")), i);
    jobs.push_back(image_job(files->images[i], files, head, sources[i]));
  }
  files.reset();
  if (jobs.empty()) {
    jobs.push_back({.tensors = request.tensors});
  }
  for (Job& job : jobs) {
    job.request = request.options;
    job.arrived = arrived;
  }
  const Answers answers = model.run(*scheduler, std::move(jobs), head);
  return infer_reply(model.name(), scheduler->description(), request, sources, answers.outcomes);
}

Reply answer_run(ServedModel& model, const Head& head, Body body) {
  const RunQuery query = query_in(head);
  Source source = source_in(head);
  const auto lease = std::make_shared<MemoryLease>(head.budget);
  const auto as_url = [&](std::string_view type, const std::vector<std::uint8_t>& file) {
    // Its text stands in the source, the JSON, the reply and the bytes that are sent.
    constexpr std::size_t kCopies = 4;
    lease->resize(lease->size() + kCopies * file.size() / 3 * 4);
    return fmt::format("data:image/{};base64,{}", type, base64(file));
  };
  std::vector<Job> jobs;
  const std::string_view file = body.text();
  Job& job =
      jobs.emplace_back(image_job(file, std::make_shared<Body>(std::move(body)), head, source));
  job.request = query.options;
  // The job is answered only after this has run, or in place of it.
  job.finish = [&](const Frame& frame, const Result& result) {
    const BudgetScope scope(head.budget);
    source.output_error = error_of([&] {
      if (query.mask && result.mask.width > 0) {
        source.mask = as_url("png", encode_png(result.mask));
      }
      if (query.draw) {
        source.drawing = as_url("jpeg", encode_jpeg(draw(frame.whole(), result)));
      }
    });
  };
  const std::shared_ptr scheduler = model.scheduler();
  const Answers answers = model.run(*scheduler, std::move(jobs), head);
  const auto* error = std::get_if<Error>(answers.outcomes.data());
  return {.status = error != nullptr ? http_status(*error) : 200,
          .body = json_line(source, answers.outcomes.front(), scheduler->description().settings),
          .lease = lease};
}

Reply run_error_reply(const Head& head, const Error& error, const Settings& settings) {
  return {http_status(error), json_line(source_in(head), error, settings)};
}

}  // namespace foveal::serve
