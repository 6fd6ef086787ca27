#include "api/digests.h"

#include "graph/model_digest.h"
#include "pipeline/stages/stages.h"
#include "tasks/decoding.h"

namespace foveal {

std::vector<std::string> file_digests(const Entries& entries) {
  std::vector<std::string> digests;
  for (const std::filesystem::path& model : model_files(entries)) {
    std::error_code absent;
    digests.push_back(std::filesystem::exists(model, absent) ? model_digest(model) : "");
  }
  if (const std::filesystem::path bank = bank_of(entries); std::filesystem::exists(bank)) {
    digests.push_back(content_digest({&bank, 1}));
  }
  return digests;
}

}  // namespace foveal
