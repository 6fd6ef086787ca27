foveal_check_sdk(zxing ZXingC.h)
