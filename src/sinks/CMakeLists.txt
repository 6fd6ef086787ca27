find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(sinks
  SOURCES drawn_video.cc file_saver.cc journal.cc json_line.cc label_files.cc network.cc
          part_report.cc reject_folder.cc reject_keys.cc reject_ledger.cc reject_saver.cc
          result_table.cc station_keys.cc
          modbus/handshake.cc modbus/modbus_server.cc
          mqtt/publisher.cc mqtt/session.cc
          record/database.cc record/export.cc record/part_log.cc
  USES engine
  LINKS Threads::Threads nlohmann_json::nlohmann_json)
foveal_keep_small(foveal_sinks -O2)
foveal_keep_small(foveal_sinks -Os mqtt record)
foreach(folder IN ITEMS modbus mqtt record)
  add_subdirectory(${folder})
endforeach()
