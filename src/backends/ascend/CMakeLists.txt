target_sources(foveal_backends PRIVATE instance.cc model.cc runtime.cc)
foveal_check_sdk(ascend acl/acl.h)
