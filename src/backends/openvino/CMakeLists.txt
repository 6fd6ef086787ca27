target_sources(foveal_backends PRIVATE model.cc properties.cc runtime.cc session.cc)
foveal_check_sdk(openvino openvino/c/openvino.h)
