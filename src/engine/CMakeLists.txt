foveal_layer(engine SOURCES engine.cc USES pipeline LINKS Threads::Threads)
