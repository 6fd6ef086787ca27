// Compiled only with FOVEAL_CHECK_OPENVINO_SDK: api.h must agree with OpenVINO's headers.

#if __has_include(<openvino/c/openvino.h>)

#include <openvino/c/openvino.h>

#include "backends/openvino/api.h"
#include "core/sdk_check.h"

namespace foveal::openvino {

CHECK_FUNCTION(ov_get_openvino_version);
CHECK_FUNCTION(ov_version_free);
CHECK_FUNCTION(ov_get_last_err_msg);
CHECK_FUNCTION(ov_free);
CHECK_FUNCTION(ov_core_create);
CHECK_FUNCTION(ov_core_set_property);
CHECK_FUNCTION(ov_core_get_property);
CHECK_FUNCTION(ov_core_read_model);
CHECK_FUNCTION(ov_core_read_model_from_memory_buffer);
CHECK_FUNCTION(ov_core_compile_model);
CHECK_FUNCTION(ov_model_free);
CHECK_FUNCTION(ov_compiled_model_inputs_size);
CHECK_FUNCTION(ov_compiled_model_outputs_size);
CHECK_FUNCTION(ov_compiled_model_input_by_index);
CHECK_FUNCTION(ov_compiled_model_output_by_index);
CHECK_FUNCTION(ov_compiled_model_get_property);
CHECK_FUNCTION(ov_compiled_model_create_infer_request);
CHECK_FUNCTION(ov_compiled_model_free);
CHECK_FUNCTION(ov_port_get_any_name);
CHECK_FUNCTION(ov_port_get_element_type);
CHECK_FUNCTION(ov_port_get_partial_shape);
CHECK_FUNCTION(ov_partial_shape_free);
CHECK_FUNCTION(ov_output_const_port_free);
CHECK_FUNCTION(ov_tensor_create_from_host_ptr);
CHECK_FUNCTION(ov_tensor_get_shape);
CHECK_FUNCTION(ov_tensor_data);
CHECK_FUNCTION(ov_tensor_free);
CHECK_FUNCTION(ov_shape_free);
CHECK_FUNCTION(ov_infer_request_set_input_tensor_by_index);
CHECK_FUNCTION(ov_infer_request_get_output_tensor_by_index);
CHECK_FUNCTION(ov_infer_request_infer);
CHECK_FUNCTION(ov_infer_request_start_async);
CHECK_FUNCTION(ov_infer_request_wait);
CHECK_FUNCTION(ov_infer_request_get_profiling_info);
CHECK_FUNCTION(ov_profiling_info_list_free);
CHECK_FUNCTION(ov_infer_request_free);

CHECK_VALUE(Status::ok, OK);
CHECK_VALUE(Outcome::executed, ov_profiling_info_t::EXECUTED);
CHECK_VALUE(Type::boolean, BOOLEAN);
CHECK_VALUE(Type::f16, F16);
CHECK_VALUE(Type::f32, F32);
CHECK_VALUE(Type::f64, F64);
CHECK_VALUE(Type::i8, I8);
CHECK_VALUE(Type::i16, I16);
CHECK_VALUE(Type::i32, I32);
CHECK_VALUE(Type::i64, I64);
CHECK_VALUE(Type::u8, U8);
CHECK_VALUE(Type::u16, U16);

CHECK_FIELD(Version, build, ov_version_t, buildNumber);
CHECK_FIELD(StaticShape, rank, ov_shape_t, rank);
CHECK_FIELD(StaticShape, axes, ov_shape_t, dims);
CHECK_FIELD(Dimension, least, ov_dimension_t, min);
CHECK_FIELD(Dimension, most, ov_dimension_t, max);
CHECK_FIELD(PartialShape, rank, ov_partial_shape_t, rank);
CHECK_FIELD(PartialShape, axes, ov_partial_shape_t, dims);
CHECK_FIELD(Timing, outcome, ov_profiling_info_t, status);
CHECK_FIELD(Timing, microseconds, ov_profiling_info_t, real_time);
CHECK_FIELD(Timing, name, ov_profiling_info_t, node_name);
CHECK_FIELD(Timing, kernel, ov_profiling_info_t, exec_type);
CHECK_FIELD(Timing, type, ov_profiling_info_t, node_type);
CHECK_FIELD(Timings, items, ov_profiling_info_list_t, profiling_infos);
CHECK_FIELD(Timings, count, ov_profiling_info_list_t, size);

}  // namespace foveal::openvino

#endif
