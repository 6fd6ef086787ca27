include("${PROJECT_SOURCE_DIR}/cmake/CudaKernels.cmake")

target_sources(foveal_ops PRIVATE driver.cc kernels.cc queue.cc transfer.cc)
foveal_embed_cuda_kernels(foveal_ops)
foveal_check_sdk(cuda cuda.h)
