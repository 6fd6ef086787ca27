target_sources(foveal_backends PRIVATE layers.cc model.cc runtime.cc session.cc)
foveal_check_sdk(rknn rknn_api.h)
