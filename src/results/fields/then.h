#pragma once

#include <functional>
#include <string>

#include "results/field.h"

namespace foveal {

/// A few words for a tag or a table, such as "good 0.98 OK".
std::string summary_of(const Later& later);

/// Of two detections of one object.
void compare_later(const Detection& a, const Detection& b, compare::AnswerCheck& check);

/// Calls `visit` for each, and for those within it.
void for_each_later(const Result& result, const std::function<void(const Later&)>& visit);

}  // namespace foveal
