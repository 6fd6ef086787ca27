foveal_check_sdk(modbus modbus.h)
