#pragma once

// Compiled with FOVEAL_CHECK_TFLITE_SDK: holds c_api.h to a real SDK's headers.

#if __has_include(<tflite/c/c_api.h>)
#include <tflite/builtin_ops.h>
#include <tflite/c/c_api.h>
#include <tflite/c/c_api_experimental.h>
#include <tflite/delegates/external/external_delegate_interface.h>
#include <tflite/delegates/xnnpack/xnnpack_delegate.h>
#include <tflite/profiling/telemetry/c/profiler.h>
#else
#include <tensorflow/lite/builtin_ops.h>
#include <tensorflow/lite/c/c_api.h>
#include <tensorflow/lite/c/c_api_experimental.h>
#include <tensorflow/lite/delegates/external/external_delegate_interface.h>
#include <tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h>
#include <tensorflow/lite/profiling/telemetry/c/profiler.h>
#endif

#include "backends/tflite/c_api.h"
#include "backends/tflite/same_call.h"

namespace foveal::tflite::c {

#define FOVEAL_CHECK(name, ...) \
  static_assert(kSameCall<decltype(Api::name), decltype(&TfLite##name)>);
FOVEAL_TFLITE_FUNCTIONS(FOVEAL_CHECK)
FOVEAL_CHECK(XNNPackDelegateCreate)
FOVEAL_CHECK(XNNPackDelegateDelete)
FOVEAL_CHECK(InterpreterModifyGraphWithDelegate)
#undef FOVEAL_CHECK

static_assert(kSameCall<CreateDelegate*, decltype(&tflite_plugin_create_delegate)>);
static_assert(kSameCall<DestroyDelegate*, decltype(&tflite_plugin_destroy_delegate)>);

static_assert(kOk == kTfLiteOk && kUnresolvedOperators == kTfLiteUnresolvedOps);
static_assert(kUnsuited == kTfLiteApplicationError);
static_assert(kDelegateOperator == kTfLiteBuiltinDelegate);
static_assert(kAllowDynamicTensors == kTfLiteDelegateFlagsAllowDynamicTensors);

// Above 16 bytes, a struct is returned through memory, where ours has room to spare.
static_assert(sizeof(TfLiteXNNPackDelegateOptionsDefault()) > 16);
static_assert(sizeof(XnnpackOptions) >= sizeof(TfLiteXNNPackDelegateOptions));
static_assert(offsetof(TfLiteXNNPackDelegateOptions, num_threads) == 0);

static_assert(sizeof(Delegate) >= sizeof(TfLiteDelegate));
static_assert(offsetof(Delegate, data) == offsetof(TfLiteDelegate, data_));
static_assert(offsetof(Delegate, prepare) == offsetof(TfLiteDelegate, Prepare));
static_assert(offsetof(Delegate, flags) == offsetof(TfLiteDelegate, flags));
static_assert(sizeof(Profiler) == sizeof(TfLiteTelemetryProfilerStruct));
static_assert(offsetof(Profiler, begin) ==
              offsetof(TfLiteTelemetryProfilerStruct, ReportBeginOpInvokeEvent));
static_assert(sizeof(IntArray) == offsetof(TfLiteIntArray, data));
static_assert(offsetof(Node, builtin_data) == offsetof(TfLiteNode, builtin_data));
static_assert(offsetof(DelegateParams, delegate) == offsetof(TfLiteDelegateParams, delegate));
static_assert(offsetof(DelegateParams, nodes_to_replace) ==
              offsetof(TfLiteDelegateParams, nodes_to_replace));
static_assert(offsetof(Registration, builtin_code) == offsetof(TfLiteRegistration, builtin_code));
static_assert(offsetof(Registration, custom_name) == offsetof(TfLiteRegistration, custom_name));
static_assert(offsetof(Context, get_execution_plan) == offsetof(TfLiteContext, GetExecutionPlan));
static_assert(offsetof(Context, get_node) == offsetof(TfLiteContext, GetNodeAndRegistration));

static_assert(kSameCall<decltype(Delegate::prepare), decltype(TfLiteDelegate::Prepare)>);
static_assert(
    kSameCall<decltype(Context::get_execution_plan), decltype(TfLiteContext::GetExecutionPlan)>);
static_assert(
    kSameCall<decltype(Context::get_node), decltype(TfLiteContext::GetNodeAndRegistration)>);

}  // namespace foveal::tflite::c
