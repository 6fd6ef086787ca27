#include "sinks/drawn_video.h"

#include <utility>
#include <variant>

#include "core/errors.h"

namespace foveal {

DrawnVideo::Picture DrawnVideo::draw_for(Request& request) {
  auto picture = std::make_shared<Image>();
  request.save = [picture, others = std::move(request.save)](const Frame& frame, Answer& answer) {
    if (others) {
      others(frame, answer);
    }
    *picture = draw(frame.full(), std::get<Result>(answer.outcome));
  };
  return picture;
}

void DrawnVideo::add(const Picture& picture, Answer& answer) {
  if (picture->width > 0) {
    const std::optional error = error_of([&] { writer_.add(*picture, answer.origin.time); });
    answer.file_error = answer.file_error ? answer.file_error : error;
  }
}

}  // namespace foveal
