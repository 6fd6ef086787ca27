#pragma once

#include <onnxruntime_c_api.h>

#include <string>

/// The first CUDA or TensorRT provider that this thread has appended to these options.
void expect_gpu_session(const OrtSessionOptions* session, const std::string& provider,
                        const std::string& options, void* stream);

/// Makes that provider claim all nodes, and run them on the GPUs of $FOVEAL_CUDA_LIBRARY.
void add_gpu(OrtApi& table);
