#pragma once

#include <functional>

#include "serve/connection.h"
#include "serve/message.h"
#include "serve/options.h"

namespace foveal::serve {

using Planner = std::function<Plan(const Head&)>;

/// Reads a connection's requests and writes their replies, until either side ends it.
void speak_http(Connection& connection, const Options& options,
                const std::shared_ptr<MemoryBudget>& budget, const Planner& planner);

}  // namespace foveal::serve
