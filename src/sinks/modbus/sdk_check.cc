// Compiled only with FOVEAL_CHECK_MODBUS_SDK: modbus_api.h must agree with the library's header.

#if __has_include(<modbus.h>)

#include "core/sdk_check.h"

#include <modbus.h>

#include "sinks/modbus/modbus_api.h"

namespace foveal::modbus {

FOVEAL_FOR_EACH_MODBUS_CALL(FOVEAL_CHECK_CALL)

CHECK_FIELD(Mapping, input_count, modbus_mapping_t, nb_input_registers);
CHECK_FIELD(Mapping, holding_count, modbus_mapping_t, nb_registers);
CHECK_FIELD(Mapping, inputs, modbus_mapping_t, tab_input_registers);
CHECK_FIELD(Mapping, holding, modbus_mapping_t, tab_registers);
CHECK_VALUE(kLongestMessage, MODBUS_TCP_MAX_ADU_LENGTH);
CHECK_VALUE(kMostRead, MODBUS_MAX_READ_REGISTERS);
CHECK_VALUE(kReadHolding, MODBUS_FC_READ_HOLDING_REGISTERS);
CHECK_VALUE(kReadInputs, MODBUS_FC_READ_INPUT_REGISTERS);
CHECK_VALUE(kWriteOne, MODBUS_FC_WRITE_SINGLE_REGISTER);
CHECK_VALUE(kWriteSeveral, MODBUS_FC_WRITE_MULTIPLE_REGISTERS);
CHECK_VALUE(Refusal::function, MODBUS_EXCEPTION_ILLEGAL_FUNCTION);
CHECK_VALUE(Refusal::address, MODBUS_EXCEPTION_ILLEGAL_DATA_ADDRESS);
CHECK_VALUE(Refusal::value, MODBUS_EXCEPTION_ILLEGAL_DATA_VALUE);

}  // namespace foveal::modbus

#endif
