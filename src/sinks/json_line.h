#pragma once

// An answer as a line of JSON.

#include "foveal/request.h"
#include "io/json.h"

namespace foveal {

Json json_of(const Origin& origin);
Json json_of(const Answer& answer);

/// A part's id: a number where that loses nothing of it, and otherwise text.
Json json_of_id(const std::string& part);

/// Whether a program that holds it as a number would write it the same way again.
bool is_plain_number(std::string_view text);

}  // namespace foveal
