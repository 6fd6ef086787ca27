// Compiled only with FOVEAL_CHECK_RKNN_SDK: api.h must agree with Rockchip's header.

#if __has_include(<rknn_api.h>)

#include <rknn_api.h>

#include "backends/rknn/api.h"
#include "core/sdk_check.h"

namespace foveal::rknn {

CHECK_FUNCTION(rknn_init);
CHECK_FUNCTION(rknn_dup_context);
CHECK_FUNCTION(rknn_destroy);
CHECK_FUNCTION(rknn_query);
CHECK_FUNCTION(rknn_set_core_mask);
CHECK_FUNCTION(rknn_create_mem);
CHECK_FUNCTION(rknn_destroy_mem);
CHECK_FUNCTION(rknn_set_io_mem);
CHECK_FUNCTION(rknn_run);
CHECK_FUNCTION(rknn_inputs_set);
CHECK_FUNCTION(rknn_outputs_get);
CHECK_FUNCTION(rknn_outputs_release);

CHECK_VALUE(Status::ok, RKNN_SUCC);
CHECK_VALUE(Status::failed, RKNN_ERR_FAIL);
CHECK_VALUE(Status::timeout, RKNN_ERR_TIMEOUT);
CHECK_VALUE(Status::no_device, RKNN_ERR_DEVICE_UNAVAILABLE);
CHECK_VALUE(Status::no_memory, RKNN_ERR_MALLOC_FAIL);
CHECK_VALUE(Status::bad_parameter, RKNN_ERR_PARAM_INVALID);
CHECK_VALUE(Status::bad_model, RKNN_ERR_MODEL_INVALID);
CHECK_VALUE(Status::driver_mismatch, RKNN_ERR_DEVICE_UNMATCH);
CHECK_VALUE(Status::wrong_chip, RKNN_ERR_TARGET_PLATFORM_UNMATCH);

CHECK_VALUE(kTimeLayers, RKNN_FLAG_COLLECT_PERF_MASK);
CHECK_VALUE(kKeepPriority, RKNN_FLAG_DISABLE_PROC_HIGH_PRIORITY);
CHECK_VALUE(kAnyCore, RKNN_NPU_CORE_AUTO);
CHECK_VALUE(0b011, RKNN_NPU_CORE_0_1);
CHECK_VALUE(0b111, RKNN_NPU_CORE_0_1_2);
CHECK_VALUE(0b001, RKNN_NPU_CORE_0);
CHECK_VALUE(0b010, RKNN_NPU_CORE_1);
CHECK_VALUE(0b100, RKNN_NPU_CORE_2);

CHECK_VALUE(Query::counts, RKNN_QUERY_IN_OUT_NUM);
CHECK_VALUE(Query::input, RKNN_QUERY_INPUT_ATTR);
CHECK_VALUE(Query::output, RKNN_QUERY_OUTPUT_ATTR);
CHECK_VALUE(Query::layer_table, RKNN_QUERY_PERF_DETAIL);
CHECK_VALUE(Query::native_input, RKNN_QUERY_NATIVE_INPUT_ATTR);
CHECK_VALUE(Query::native_output, RKNN_QUERY_NATIVE_OUTPUT_ATTR);

CHECK_VALUE(Format::nchw, RKNN_TENSOR_NCHW);
CHECK_VALUE(Format::nhwc, RKNN_TENSOR_NHWC);
CHECK_VALUE(Format::nc1hwc2, RKNN_TENSOR_NC1HWC2);
CHECK_VALUE(Format::undefined, RKNN_TENSOR_UNDEFINED);

CHECK_VALUE(Type::f32, RKNN_TENSOR_FLOAT32);
CHECK_VALUE(Type::f16, RKNN_TENSOR_FLOAT16);
CHECK_VALUE(Type::i8, RKNN_TENSOR_INT8);
CHECK_VALUE(Type::u8, RKNN_TENSOR_UINT8);
CHECK_VALUE(Type::i16, RKNN_TENSOR_INT16);
CHECK_VALUE(Type::u16, RKNN_TENSOR_UINT16);
CHECK_VALUE(Type::i32, RKNN_TENSOR_INT32);
CHECK_VALUE(Type::u32, RKNN_TENSOR_UINT32);
CHECK_VALUE(Type::i64, RKNN_TENSOR_INT64);
CHECK_VALUE(Type::boolean, RKNN_TENSOR_BOOL);

CHECK_VALUE(Scheme::none, RKNN_TENSOR_QNT_NONE);
CHECK_VALUE(Scheme::fixed_point, RKNN_TENSOR_QNT_DFP);
CHECK_VALUE(Scheme::affine, RKNN_TENSOR_QNT_AFFINE_ASYMMETRIC);

CHECK_FIELD(Counts, inputs, rknn_input_output_num, n_input);
CHECK_FIELD(Counts, outputs, rknn_input_output_num, n_output);

CHECK_FIELD(Attributes, index, rknn_tensor_attr, index);
CHECK_FIELD(Attributes, rank, rknn_tensor_attr, n_dims);
CHECK_FIELD(Attributes, axes, rknn_tensor_attr, dims);
CHECK_FIELD(Attributes, name, rknn_tensor_attr, name);
CHECK_FIELD(Attributes, elements, rknn_tensor_attr, n_elems);
CHECK_FIELD(Attributes, bytes, rknn_tensor_attr, size);
CHECK_FIELD(Attributes, format, rknn_tensor_attr, fmt);
CHECK_FIELD(Attributes, type, rknn_tensor_attr, type);
CHECK_FIELD(Attributes, scheme, rknn_tensor_attr, qnt_type);
CHECK_FIELD(Attributes, fraction_bits, rknn_tensor_attr, fl);
CHECK_FIELD(Attributes, zero_point, rknn_tensor_attr, zp);
CHECK_FIELD(Attributes, scale, rknn_tensor_attr, scale);
CHECK_FIELD(Attributes, row_stride, rknn_tensor_attr, w_stride);
CHECK_FIELD(Attributes, padded_bytes, rknn_tensor_attr, size_with_stride);
CHECK_FIELD(Attributes, pass_through, rknn_tensor_attr, pass_through);
CHECK_FIELD(Attributes, padded_rows, rknn_tensor_attr, h_stride);

CHECK_FIELD(Buffer, data, rknn_tensor_mem, virt_addr);
CHECK_FIELD(Buffer, bytes, rknn_tensor_mem, size);

CHECK_FIELD(CopiedInput, index, rknn_input, index);
CHECK_FIELD(CopiedInput, data, rknn_input, buf);
CHECK_FIELD(CopiedInput, bytes, rknn_input, size);
CHECK_FIELD(CopiedInput, pass_through, rknn_input, pass_through);
CHECK_FIELD(CopiedInput, type, rknn_input, type);
CHECK_FIELD(CopiedInput, format, rknn_input, fmt);

CHECK_FIELD(CopiedOutput, as_floats, rknn_output, want_float);
CHECK_FIELD(CopiedOutput, is_callers, rknn_output, is_prealloc);
CHECK_FIELD(CopiedOutput, index, rknn_output, index);
CHECK_FIELD(CopiedOutput, data, rknn_output, buf);
CHECK_FIELD(CopiedOutput, bytes, rknn_output, size);

CHECK_FIELD(Text, data, rknn_perf_detail, perf_data);
CHECK_FIELD(Text, size, rknn_perf_detail, data_len);

}  // namespace foveal::rknn

#endif
