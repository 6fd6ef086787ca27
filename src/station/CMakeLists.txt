find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(station
  SOURCES cycle.cc lane.cc monitor.cc outbox.cc pictures.cc plan.cc station.cc status.cc tally.cc
  USES api
  LINKS Threads::Threads nlohmann_json::nlohmann_json)
foveal_keep_small(foveal_station -O2)
