// Compiled only with FOVEAL_CHECK_MOSQUITTO_SDK: mosquitto_api.h must agree with the library's
// header.

#if __has_include(<mosquitto.h>)

#include "core/sdk_check.h"

#include <mosquitto.h>

#include "sinks/mqtt/mosquitto_api.h"

namespace foveal::mqtt {

FOVEAL_FOR_EACH_MOSQUITTO_CALL(FOVEAL_CHECK_CALL)

CHECK_VALUE(kSystemError, MOSQ_ERR_ERRNO);
CHECK_VALUE(kUseSystemAuthorities, MOSQ_OPT_TLS_USE_OS_CERTS);
CHECK_VALUE(kNoDelay, MOSQ_OPT_TCP_NODELAY);
CHECK_VALUE(kErrorLevel, MOSQ_LOG_ERR);

}  // namespace foveal::mqtt

#endif
