#include <algorithm>

#include "ops/shim.h"

namespace foveal::shim {
namespace {

/// The numbers are the interpolation, the border's mode and its four values.
ops::Sampling sampling(const Call& call) {
  ops::Sampling result{call.as<ops::Interpolation>(0), {call.as<ops::BorderMode>(1)}};
  std::ranges::copy(call.numbers.subspan(2, 4), result.border.value.begin());
  return result;
}

template <std::size_t kCount>
std::array<double, kCount> matrix(const Call& call) {
  std::array<double, kCount> values{};
  std::ranges::copy(call.span<double>(2), values.begin());
  return values;
}

void warp_affine(const Call& call) {
  ops::warp_affine(call.image(0), call.image(1), matrix<6>(call), sampling(call), call.work);
}

void warp_perspective(const Call& call) {
  ops::warp_perspective(call.image(0), call.image(1), matrix<9>(call), sampling(call), call.work);
}

void remap(const Call& call) {
  ops::remap(call.image(0), call.image(1), call.image(2), call.image(3), sampling(call), call.work);
}

void crop_and_resize(const Call& call) {
  ops::crop_and_resize(call.image(0), call.span<Box>(1), std::span(call.images).subspan(2),
                       sampling(call), call.work);
}

void grid_sample(const Call& call) {
  const ops::GridSample options{call.as<ops::Interpolation>(0), call.as<ops::GridPadding>(1),
                                call.as<bool>(2)};
  ops::grid_sample(call.tensor(0), call.tensor(1), call.tensor(2), options, call.work);
}

void roi_align(const Call& call) {
  const ops::RoiAlign options{static_cast<float>(call.number(0)), call.as(1), call.as<bool>(2)};
  ops::roi_align(call.tensor(0), call.span<Box>(1), call.tensor(2), options, call.work);
}

void box_iou(const Call& call) {
  ops::box_iou(call.span<Box>(0), call.span<Box>(1), call.span<float>(2));
}

double nms(const Call& call) {
  const std::vector<int> kept = ops::nms(call.span<Box>(0), call.span<float>(1),
                                         static_cast<float>(call.number(0)), call.span<int>(2));
  std::ranges::copy(kept, call.span<int>(3).begin());
  return static_cast<double>(kept.size());
}

const std::array kSampleOffers{
    Offer("warp_affine", warp_affine),
    Offer("warp_perspective", warp_perspective),
    Offer("remap", remap),
    Offer("crop_and_resize", crop_and_resize),
    Offer("grid_sample", grid_sample),
    Offer("roi_align", roi_align),
    Offer("box_iou", box_iou),
    Offer("nms", nms),
};

}  // namespace
}  // namespace foveal::shim
