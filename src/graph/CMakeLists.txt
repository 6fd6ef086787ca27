foveal_layer(graph SOURCES model_format.cc USES io)
