// Compiled only with FOVEAL_CHECK_ARAVIS_SDK: aravis_api.h must agree with the library's headers.

#if __has_include(<arv.h>)

#include "core/sdk_check.h"

#include <arv.h>

#include "sources/genicam/aravis_api.h"

namespace foveal::aravis {

FOVEAL_FOR_EACH_ARAVIS_CALL(FOVEAL_CHECK_CALL)

CHECK_FIELD(Failure, domain, GError, domain);
CHECK_FIELD(Failure, message, GError, message);
CHECK_VALUE(kBufferSuccess, ARV_BUFFER_STATUS_SUCCESS);
CHECK_VALUE(kContinuousAcquisition, ARV_ACQUISITION_MODE_CONTINUOUS);
CHECK_VALUE(kRangeCheckEnabled, ARV_RANGE_CHECK_POLICY_ENABLE);
CHECK_VALUE(kAccessCheckEnabled, ARV_ACCESS_CHECK_POLICY_ENABLE);
CHECK_VALUE(kNoPacketSocket, ARV_GV_STREAM_OPTION_PACKET_SOCKET_DISABLED);
CHECK_VALUE(kFixedSocketBuffer, ARV_GV_STREAM_SOCKET_BUFFER_FIXED);

}  // namespace foveal::aravis

#endif
