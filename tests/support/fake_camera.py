"""Aravis's fake GigE Vision camera on 127.0.0.1, with our pictures: `python fake_camera.py STAGE`.

STAGE is a file that the test maps too. It holds the orders below, and then what the lens sees.
"""

import ctypes
import mmap
import sys
import time
from pathlib import Path

# The orders, a byte each. The camera clears the first two once it has obeyed.
PULSE, SKIPPED_IDS, DELAY_CENTISECONDS, IS_FROZEN, LOST_PERCENT = range(5)
PICTURE = 16
LARGEST = 4_000_000
TRIGGER_SOURCE, TRIGGER = 0x304, 0x30C
MONO_12P = b'<EnumEntry Name="Mono12p"><Value>0x010C0047</Value></EnumEntry>'
Pointer = ctypes.c_void_p


def main(stage_file, ticks_a_second):
    library = ctypes.CDLL("libaravis-0.8.so.0")

    def call(name, *args, returns=None):
        function = getattr(library, name)
        function.restype = returns
        return function(*args)

    with open(stage_file, "r+b") as file:
        stage = mmap.mmap(file.fileno(), 0)
    plain, size = Pointer(call("arv_fake_camera_new", b"PLAIN", returns=Pointer)), ctypes.c_size_t()
    text = call("arv_fake_camera_get_genicam_xml", plain, ctypes.byref(size), returns=Pointer)
    first, description = b'<EnumEntry Name="Mono8"', Path(f"{stage_file}.xml")
    description.write_bytes(ctypes.string_at(text, size.value).replace(first, MONO_12P + first))
    arguments = b"127.0.0.1", b"FAKE", bytes(description)
    server = Pointer(call("arv_gv_fake_camera_new_full", *arguments, returns=Pointer))
    camera = Pointer(call("arv_gv_fake_camera_get_fake_camera", server, returns=Pointer))

    @ctypes.CFUNCTYPE(None, Pointer, Pointer, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32)
    def fill(buffer, *_):
        size = call("arv_fake_camera_get_payload", camera, returns=ctypes.c_size_t)
        picture = bytearray(stage[PICTURE : PICTURE + size])
        if not stage[IS_FROZEN]:
            picture[0] = call("arv_buffer_get_frame_id", Pointer(buffer), returns=ctypes.c_uint8)
        pixels = call("arv_buffer_get_data", Pointer(buffer), None, returns=Pointer)
        ctypes.memmove(pixels, bytes(picture), size)
        if stage[DELAY_CENTISECONDS]:
            time.sleep(stage[DELAY_CENTISECONDS] / 100)

    call("arv_fake_camera_set_fill_pattern", camera, fill, None)
    call("arv_fake_camera_set_trigger_frequency", camera, ctypes.c_double(ticks_a_second))
    spare = Pointer(call("arv_buffer_new_allocate", ctypes.c_size_t(LARGEST), returns=Pointer))
    print(flush=True)
    while True:
        lost = ctypes.c_double(stage[LOST_PERCENT] / 100)
        call("g_object_set", server, b"gvsp-lost-ratio", lost, None)
        if stage[SKIPPED_IDS]:
            for _ in range(stage[SKIPPED_IDS]):
                call("arv_fake_camera_fill_buffer", camera, spare, None)
            stage[SKIPPED_IDS] = 0
        if stage[PULSE]:
            # It has no input line, so the pulse goes where its software trigger does.
            call("arv_fake_camera_write_register", camera, TRIGGER_SOURCE, 1)
            call("arv_fake_camera_write_register", camera, TRIGGER, 1)
            stage[PULSE] = 0
        time.sleep(0.01)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
