foveal_layer(engine
  SOURCES answer.cc attempt.cc callback_guard.cc dispatch.cc forecast.cc job.cc keys.cc
          reorder_buffer.cc replica.cc request_queue.cc scheduler.cc watchdog.cc worker.cc
  USES line
  LINKS Threads::Threads)
foveal_keep_small(foveal_engine -O2)
