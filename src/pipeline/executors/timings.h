#pragma once

#include "foveal/result.h"

namespace foveal {

/// Adds the stages that an executor times.
inline void add_stages(const Timings& more, Timings& sum) {
  for (const auto stage : {&Timings::upload, &Timings::preprocess, &Timings::download,
                           &Timings::copy, &Timings::infer, &Timings::decode}) {
    sum.*stage += more.*stage;
  }
}

}  // namespace foveal
