#include <atomic>
#include <cmath>
#include <new>

#include "c_api/handles.h"

// NOLINTNEXTLINE(readability-identifier-naming): it is C's.
struct foveal_engine {
  foveal::Engine engine;
};

namespace foveal::c_api {
namespace {

/// Gives the pixels back when its last holder has gone, if their request was accepted.
struct Loan {
  explicit Loan(const foveal_request& request)
      : on_release(request.on_release), user(request.user) {}
  ~Loan() {
    if (is_accepted && on_release != nullptr) {
      on_release(user);
    }
  }

  void (*on_release)(void*);
  void* user;
  std::atomic<bool> is_accepted = false;
};

Request request_for(const foveal_request& stated, const std::shared_ptr<Loan>& loan) {
  given(stated.on_result, "the request's on_result");
  if ((stated.frame == nullptr) == (stated.path == nullptr)) {
    refuse("a request has either a frame or a path");
  }
  if (!std::isfinite(stated.deadline_ms) || stated.deadline_ms < 0) {
    refuse("a request's deadline_ms must be 0 or more");
  }
  Request request{.sequence = stated.sequence != nullptr ? stated.sequence : ""};
  if (stated.deadline_ms > 0) {
    request.options.deadline = std::chrono::duration<double, std::milli>(stated.deadline_ms);
  }
  if (stated.path != nullptr) {
    request.origin.source = stated.path;
    request.read = [path = request.origin.source, loan](const ReadPlan& reading) {
      return read_frame(path, reading);
    };
    return request;
  }
  given(stated.on_release, "the request's on_release");
  const ImageView view = view_of(stated.frame);
  MutableImageView lent{view, {}, view.memory};
  for (std::size_t i = 0; i < view.planes.size(); ++i) {
    lent.planes[i] = {const_cast<std::uint8_t*>(view.planes[i].data), view.planes[i].stride};
  }
  request.origin.source = request.sequence;
  request.read = [image = Image(lent, [loan] {})](const ReadPlan&) { return image; };
  request.borrows_pixels = true;
  return request;
}

}  // namespace
}  // namespace foveal::c_api

using foveal::c_api::created;
using foveal::c_api::given;
using foveal::c_api::guarded;

foveal_status foveal_engine_new(const foveal_recipe* recipe, foveal_engine** engine) {
  return created(engine, [&] {
    return new foveal_engine{foveal::Engine(given(recipe, "the recipe")->recipe)};
  });
}

foveal_status foveal_engine_submit(foveal_engine* engine, const foveal_request* request) {
  return guarded([&] {
    const foveal_request& stated = foveal::c_api::checked(request, "the request");
    const auto loan = std::make_shared<foveal::c_api::Loan>(stated);
    given(engine, "the engine")
        ->engine.submit(foveal::c_api::request_for(stated, loan),
                        [on_result = stated.on_result, user = stated.user](foveal::Answer answer) {
                          on_result(user, new (std::nothrow) foveal_result(std::move(answer)));
                        });
    loan->is_accepted = true;
  });
}

foveal_status foveal_engine_drain(foveal_engine* engine) {
  return guarded([&] { given(engine, "the engine")->engine.drain(); });
}

foveal_status foveal_engine_finish(foveal_engine* engine, const char* sequence,
                                   foveal_result** result) {
  return created(result, [&] {
    return new foveal_result(given(engine, "the engine")
                                 ->engine.finish(std::string(sequence != nullptr ? sequence : "")));
  });
}

int32_t foveal_engine_health(const foveal_engine* engine) {
  foveal::Health health = foveal::Health::down;
  guarded([&] { health = given(engine, "the engine")->engine.status().health; });
  if (health == foveal::Health::down) {
    return FOVEAL_HEALTH_DOWN;
  }
  return health == foveal::Health::ok ? FOVEAL_HEALTH_OK : FOVEAL_HEALTH_DEGRADED;
}

void foveal_engine_free(foveal_engine* engine) { delete engine; }
