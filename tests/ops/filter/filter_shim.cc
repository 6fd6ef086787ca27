// Each takes the images in and out. The numbers start with a border: its mode, or -1 for none, and
// four values.

#include "ops/shim.h"

namespace foveal::shim {
namespace {

constexpr int kAfterBorder = 5;

ops::Border border_of(const Call& call) {
  ops::Border border{call.as<ops::BorderMode>(0)};
  for (int i = 0; i < 4; ++i) {
    border.value[i] = static_cast<float>(call.number(1 + i));
  }
  return border;
}

Size size_in(const Call& call) { return {call.as(kAfterBorder), call.as(kAfterBorder + 1)}; }

template <auto kOperator>
void morphology(const Call& call) {
  ops::Element element{size_in(call), call.as<ops::ElementShape>(kAfterBorder + 2)};
  if (call.as(0) >= 0) {
    element.border = border_of(call);
  }
  kOperator(call.image(0), call.image(1), element, call.work);
}

void box_blur(const Call& call) {
  ops::box_blur(call.image(0), call.image(1), size_in(call), border_of(call), call.work);
}

void gaussian_blur(const Call& call) {
  ops::gaussian_blur(call.image(0), call.image(1), call.as(kAfterBorder),
                     call.number(kAfterBorder + 1), border_of(call), call.work);
}

void separable_filter(const Call& call) {
  ops::separable_filter(call.image(0), call.image(1), call.span<float>(2), call.span<float>(3),
                        border_of(call), call.work);
}

void filter_2d(const Call& call) {
  ops::filter_2d(call.image(0), call.image(1), call.span<float>(2), size_in(call), border_of(call),
                 call.work);
}

void sobel(const Call& call) {
  ops::sobel(call.image(0), call.image(1), call.as(kAfterBorder), call.as(kAfterBorder + 1),
             call.as(kAfterBorder + 2), border_of(call), call.work);
}

void median_blur(const Call& call) {
  ops::median_blur(call.image(0), call.image(1), call.as(kAfterBorder), border_of(call), call.work);
}

/// Takes no border.
void threshold(const Call& call) {
  ops::threshold(call.image(0), call.image(1), static_cast<float>(call.number(0)),
                 static_cast<float>(call.number(1)), call.as<ops::Threshold>(2), call.work);
}

double otsu_level(const Call& call) { return ops::otsu_level(call.image(0), call.work); }

const std::array kOffers{
    Offer("box_blur", box_blur),
    Offer("gaussian_blur", gaussian_blur),
    Offer("separable_filter", separable_filter),
    Offer("filter_2d", filter_2d),
    Offer("sobel", sobel),
    Offer("median_blur", median_blur),
    Offer("threshold", threshold),
    Offer("otsu_level", otsu_level),
    Offer("erode", morphology<ops::erode>),
    Offer("dilate", morphology<ops::dilate>),
    Offer("morph_open", morphology<ops::morph_open>),
    Offer("morph_close", morphology<ops::morph_close>),
    Offer("morph_gradient", morphology<ops::morph_gradient>),
};

}  // namespace
}  // namespace foveal::shim
