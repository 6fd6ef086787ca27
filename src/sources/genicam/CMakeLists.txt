set(FOVEAL_GLIB_HEADERS "" CACHE STRING "The folders of GLib's headers, for the check of Aravis")
foveal_check_sdk(aravis arv.h ${FOVEAL_GLIB_HEADERS})
