#pragma once

#include <string>

#include "graph/model_format.h"

namespace foveal::doctor {

constexpr int kTinyModelSize = 4;

/// The file of a model that adds a float tensor of shape [1, kTinyModelSize] to itself. It is empty
/// for a format that only its maker's compiler can write.
std::string tiny_model(ModelFormat format);

}  // namespace foveal::doctor
