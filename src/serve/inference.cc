#include "serve/inference.h"

#include <array>
#include <charconv>
#include <numeric>

#include "core/errors.h"
#include "core/fail.h"
#include "core/stopwatch.h"
#include "core/text.h"
#include "io/address.h"
#include "io/base64.h"
#include "io/codecs/codec.h"
#include "io/decode_file.h"
#include "results/field.h"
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

/// `owner` keeps the file, and its part of the budget.
Request image_request(std::string_view file, std::shared_ptr<const void> owner, const Head& head,
                      std::string name) {
  return {.read =
              [file, owner = std::move(owner), budget = head.budget](const ReadPlan& reading) {
                const BudgetScope scope(budget);
                return decode_for_model(bytes_of(file), reading);
              },
          .origin = {.source = std::move(name), .is_remote = true}};
}

/// The image files of one HTTP request, which a worker may still be reading when that ends.
struct Files {
  MemoryLease lease;
  std::vector<std::string> images;
};

std::string name_in(const Head& head) {
  const auto name = head.query.find(head.query.contains("name") ? "name" : "camera");
  return name != head.query.end() ? masking_urls(name->second) : "image";
}

/// The plain route's query.
struct RunQuery {
  RequestOptions options;
  bool draw = false;
  bool mask = false;
  bool ends = false;
  std::optional<std::size_t> frame;
  std::optional<double> time;
};

/// The source whose tracks a request's images belong to.
std::string camera_in(const Head& head, const Description& recipe) {
  constexpr std::size_t kLongest = 200;
  for (const char* key : {"camera", "frame", "time", "end"}) {
    require(recipe.has_tracks || !head.query.contains(key),
            "the query's '{}' is for a recipe with [track]", key);
  }
  const auto camera = head.query.find("camera");
  require(camera == head.query.end() || camera->second.size() <= kLongest,
          "a camera's name has at most {} bytes", kLongest);
  return camera != head.query.end() ? camera->second : "";
}

RunQuery query_in(const Head& head) {
  constexpr std::array<std::string_view, 9> kKeys{"name",   "deadline_ms", "urgent", "draw", "mask",
                                                  "camera", "frame",       "time",   "end"};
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
    } else if (key == "end") {
      query.ends = flag_in(text, key);
    } else if (key == "frame") {
      query.frame = number_in<std::int64_t>(text, key);
    } else if (key == "time") {
      query.time = number_in<double>(text, key);
    }
  }
  return query;
}

}  // namespace

Reply answer_infer(ServedModel& model, const Head& head, Body body, int most_depth) {
  const Clock::time_point arrived = Clock::now();
  const BudgetScope scope(head.budget);
  for (const char* key : {"frame", "time", "end"}) {
    require(!head.query.contains(key), "the query's '{}' is only for /run", key);
  }
  std::optional<std::size_t> json_size;
  if (head.json_size) {
    json_size = number_in<std::int64_t>(*head.json_size, kJsonSizeHeader);
  }
  auto files = std::make_shared<Files>(Files{MemoryLease(memory_to_parse(body.text(), json_size))});
  InferRequest request = parse_request(Body(std::move(body)).text(), json_size, most_depth);
  files->images = std::move(request.images);
  files->lease.resize(std::transform_reduce(files->images.begin(), files->images.end(),
                                            std::size_t{0}, std::plus(), std::ranges::size));

  const std::shared_ptr engine = model.engine();
  if (const std::size_t most = engine->queue().capacity; files->images.size() > most) {
    throw Refusal(413, fmt::format("the request has {} images, and the queue holds {} "
                                   "(engine.queue)",
                                   files->images.size(), most));
  }
  std::vector<Request> requests;
  for (const std::string& image : files->images) {
    requests.push_back(image_request(
        image, files, head,
        fmt::format("{:.200}-{}", masking_urls(request.id.value_or("image")), requests.size())));
  }
  files.reset();
  if (requests.empty()) {
    requests.push_back({.tensors = request.tensors});
  }
  for (Request& each : requests) {
    each.options = request.options;
    each.options.arrived = arrived;
    each.sequence = camera_in(head, engine->description());
  }
  const Answers answers = model.run(*engine, std::move(requests), head);
  return infer_reply(model.name(), engine->description(), request, answers.each);
}

Reply answer_run(ServedModel& model, const Head& head, Body body) {
  const RunQuery query = query_in(head);
  const std::shared_ptr engine = model.engine();
  const std::string camera = camera_in(head, engine->description());
  if (query.ends) {
    require(body.text().empty(), "a request with 'end' takes no image");
    const std::vector endings = model.finish(*engine, camera);
    return {.body = to_json(endings.empty() ? SourceEnd{name_in(head)} : endings.front()) + '\n'};
  }
  const Clock::time_point arrived = Clock::now();
  const auto lease = std::make_shared<MemoryLease>(head.budget);
  const auto as_url = [&](std::string_view type, const std::vector<std::uint8_t>& file) {
    // Its text stands in the answer, the JSON, the reply and the bytes that are sent.
    constexpr std::size_t kCopies = 4;
    lease->resize(lease->size() + kCopies * file.size() / 3 * 4);
    return fmt::format("data:image/{};base64,{}", type, base64(file));
  };
  const std::string_view file = body.text();
  std::vector<Request> requests;
  Request& request = requests.emplace_back(
      image_request(file, std::make_shared<Body>(std::move(body)), head, name_in(head)));
  request.options = query.options;
  request.options.arrived = arrived;
  request.sequence = camera;
  request.origin.frame = query.frame;
  request.origin.time = query.time;
  // The request is answered only after this has run, or in place of it.
  const auto save = [&](const Frame& frame, Answer& answer) {
    const BudgetScope scope(head.budget);
    const auto& result = std::get<Result>(answer.outcome);
    answer.file_error = error_of([&] {
      for (const Column& column : query.mask ? columns(result) : std::vector<Column>()) {
        answer.files.push_back(
            column.kind == Column::Kind::image ? as_url("png", encode_png(image_of(column))) : "");
      }
      if (query.draw) {
        answer.drawing = as_url("jpeg", encode_jpeg(draw(frame.full(), result)));
      }
    });
  };
  if (query.mask || query.draw) {
    request.save = save;
  }
  const Answers answers = model.run(*engine, std::move(requests), head);
  const auto* error = std::get_if<Error>(&answers.each.front().outcome);
  return {.status = error != nullptr ? http_status(*error) : 200,
          .body = to_json(answers.each.front()) + '\n',
          .lease = lease};
}

void lose_frame(ServedModel& model, const Head& head, const Error& why) {
  const std::shared_ptr engine = model.engine();
  if (engine->description().has_tracks && !head.query.contains("end")) {
    error_of([&] {
      engine->submit({.failure = why, .sequence = camera_in(head, engine->description())},
                     [](const Answer&) {});
    });
  }
}

Reply run_error_reply(const Head& head, const Error& error, const Description& recipe) {
  return {http_status(error), to_json(refused(recipe, {name_in(head)}, error)) + '\n'};
}

}  // namespace foveal::serve
