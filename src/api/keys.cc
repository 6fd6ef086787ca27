#include "api/keys.h"

#include <algorithm>
#include <vector>

#include "engine/keys.h"
#include "line/track_keys.h"
#include "line/verdict_keys.h"
#include "pipeline/settings.h"
#include "sinks/reject_keys.h"
#include "sinks/station_keys.h"
#include "sources/source_keys.h"

namespace foveal {

KeyList all_keys() {
  static const std::vector keys = [] {
    std::vector<KeyInfo> all;
    list_pipeline_keys(all);
    track_table().list(all);
    count_table().list(all);
    verdict_table().list(all);
    reject_table().list(all);
    engine_table().list(all);
    source_table().list(all);
    modbus_table().list(all);
    mqtt_table().list(all);
    record_table().list(all);
    // Two layers may share a table.
    const std::vector listed = all;
    const auto table_of = [](const KeyInfo& key) { return key.name.substr(0, key.name.find('.')); };
    std::ranges::stable_sort(all, {}, [&](const KeyInfo& key) {
      return std::ranges::find(listed, table_of(key), table_of) - listed.begin();
    });
    return all;
  }();
  return keys;
}

}  // namespace foveal
