foveal_layer(graph SOURCES compiled_model.cc model_format.cc USES io)
