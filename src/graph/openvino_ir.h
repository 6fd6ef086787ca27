#pragma once

// The files of a model in OpenVINO's IR. Only the runtime reads its graph.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace foveal {

/// The .xml file, and the .bin file of its weights if that is there.
std::vector<std::filesystem::path> ir_files(const std::filesystem::path& model);

/// The entries of the metadata.yaml that Ultralytics writes beside its export, with lists and maps
/// as JSON. Empty for any other model.
std::map<std::string, std::string, std::less<>> read_ir_metadata(
    const std::filesystem::path& model);

}  // namespace foveal
