#pragma once

// How well a detection fits a labelled object, on each basis.

#include "bringup/eval/dataset.h"
#include "foveal/result.h"

namespace foveal::eval {

/// In the pixels of an image of this size, with its area, and in the form that the basis takes. An
/// image that was not read has no size, and then neither has an object in fractions.
Object prepared(Object object, Basis basis, Size image, bool is_in_fractions);

/// The IoU, or for key points COCO's OKS. For a crowd, the share of the detection that lies in it.
double overlap_of(const Detection& found, const Object& object, Basis basis);

/// It decides whether a false detection is small, medium or large.
double area_of(const Detection& found, Basis basis);

}  // namespace foveal::eval
