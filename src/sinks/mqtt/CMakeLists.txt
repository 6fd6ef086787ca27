foveal_check_sdk(mosquitto mosquitto.h)
