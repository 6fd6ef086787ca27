find_package(nlohmann_json 3.11 REQUIRED)

foveal_layer(engine
  SOURCES attempt.cc device.cc dispatch.cc engine.cc forecast.cc job.cc json.cc ordered_engine.cc
          reject_folder.cc reject_ledger.cc rejects.cc scheduler.cc watchdog.cc worker.cc
  USES pipeline
  LINKS Threads::Threads nlohmann_json::nlohmann_json)
# Scheduling takes microseconds a frame, and optimising it fully would double its build's time.
target_compile_options(foveal_engine PRIVATE $<$<CONFIG:Release>:-O1>)
