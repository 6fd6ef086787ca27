#include "ops/shim.h"

namespace foveal::shim {
namespace {

void cvt_color(const Call& c) { ops::cvt_color(c.image(0), c.image(1), c.work); }

void convert_type(const Call& c) {
  ops::convert_type(c.image(0), c.image(1), c.number(0), c.number(1), c.work);
}

void to_planar(const Call& c) { ops::to_planar(c.image(0), c.tensor(1), c.work); }

void from_planar(const Call& c) { ops::from_planar(c.tensor(0), c.image(1), c.work); }

void resize(const Call& c) { ops::resize(c.image(0), c.image(1), c.as<Resize>(0), c.work); }

void flip(const Call& c) { ops::flip(c.image(0), c.image(1), c.as<Flip>(0), c.work); }

void rotate(const Call& c) { ops::rotate(c.image(0), c.image(1), c.as(0), c.work); }

void pad(const Call& c) {
  ops::pad(c.image(0), c.image(1), c.as(0), c.as(1), {c.as<ops::BorderMode>(2), {1, 2, 3, 4}},
           c.work);
}

const Offer cvt_color_offer("cvt_color", cvt_color);
const Offer convert_type_offer("convert_type", convert_type);
const Offer to_planar_offer("to_planar", to_planar);
const Offer from_planar_offer("from_planar", from_planar);
const Offer resize_offer("resize", resize);
const Offer flip_offer("flip", flip);
const Offer rotate_offer("rotate", rotate);
const Offer pad_offer("pad", pad);

}  // namespace
}  // namespace foveal::shim
