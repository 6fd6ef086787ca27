#include "station/pictures.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <future>

#include "foveal/ops.h"
#include "io/codecs/codec.h"

namespace foveal::station {
namespace {

constexpr int kPreviewSide = 960;

std::string shrunk_jpeg(Image image, int longest_side) {
  if (const double scale = static_cast<double>(longest_side) / std::max(image.width, image.height);
      scale < 1) {
    const auto scaled = [scale](int side) {
      return std::max(1, static_cast<int>(std::lround(scale * side)));
    };
    const Image small({image.format, scaled(image.width), scaled(image.height)});
    ops::resize(image, small, Resize::opencv_area);
    image = small;
  }
  return std::string(text_of(encode_jpeg(image)));
}

}  // namespace

void in_spare_time(const std::function<void()>& work) {
  std::async(std::launch::async, [&work] {
    const sched_param none{};
    sched_setscheduler(0, SCHED_IDLE, &none);
    work();
  }).get();
}

std::string jpeg_of_file(const std::filesystem::path& file, int longest_side) {
  std::string jpeg;
  in_spare_time([&] { jpeg = shrunk_jpeg(read_image(file), longest_side); });
  return jpeg;
}

void Preview::show(Sight sight) {
  const auto next = std::make_shared<Sight>(std::move(sight));
  const std::scoped_lock lock(mutex_);
  next->number = (sight_ ? sight_->number : 0) + 1;
  sight_ = next;
}

std::pair<std::uint64_t, std::string> Preview::latest() const {
  const std::scoped_lock lock(mutex_);
  return sight_ ? std::pair(sight_->number, sight_->part) : std::pair<std::uint64_t, std::string>();
}

std::string Preview::jpeg() {
  const std::scoped_lock drawing(drawing_mutex_);
  std::unique_lock lock(mutex_);
  const std::shared_ptr sight = sight_;
  lock.unlock();
  if (sight && sight->number != drawn_) {
    in_spare_time(
        [&] { jpeg_ = shrunk_jpeg(draw(sight->frame.full(), sight->result), kPreviewSide); });
    drawn_ = sight->number;
  }
  return jpeg_;
}

}  // namespace foveal::station
