foveal_layer(bank SOURCES features.cc file.cc scorer.cc witness.cc USES graph io ops)
