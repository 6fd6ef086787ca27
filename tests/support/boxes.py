"""Describes a box as a tree of files, for `foveal doctor --sysroot`, and reads the report."""

import os
import posixpath
import shutil
import struct

from harness import foveal

MACHINES = {"aarch64": (183, True), "x86_64": (62, True), "arm": (40, False), "i386": (3, False)}


def elf(architecture, needed=(), runpath="", rpath="", wants=None, defines=(), text=b""):
    """A shared library with no code. `wants` is a library and a symbol version of it."""
    machine, wide = MACHINES[architecture]
    strings = bytearray(b"\0")

    def string(value):
        strings.extend(value.encode() + b"\0")
        return len(strings) - len(value.encode()) - 1

    base, start = 0x10000, 256
    entries = [(1, string(name)) for name in needed]
    entries += [(tag, string(path)) for tag, path in ((15, rpath), (29, runpath)) if path]
    versions = b""
    if wants:
        entries.append((0x6FFFFFFE, base + start))
        versions += struct.pack("<HHIII", 1, 1, string(wants[0]), 16, 0)
        versions += struct.pack("<IHHII", 0, 0, 2, string(wants[1]), 0)
    if defines:
        entries.append((0x6FFFFFFC, base + start + len(versions)))
    for index, name in enumerate(defines, 1):
        to_next = 28 if index < len(defines) else 0
        versions += struct.pack("<HHHHIIIII", 1, 0, index, 1, 0, 20, to_next, string(name), 0)
    entries += [(5, base + start + len(versions)), (0, 0)]
    body = versions + strings + text + b"\0"
    dynamic = b"".join(struct.pack("<qQ" if wide else "<iI", *entry) for entry in entries)

    def segment(kind, offset, size):
        place = (offset, base + offset, 0, size, size)
        if wide:
            return struct.pack("<II6Q", kind, 4, *place, 8)
        return struct.pack("<8I", kind, *place, 4, 4)

    head = b"\x7fELF" + bytes([1 + wide, 1, 1]).ljust(12, b"\0")
    layout, sizes = ("<HHIQQQI6H", (64, 56)) if wide else ("<HHIIIII6H", (52, 32))
    head += struct.pack(layout, 3, machine, 1, 0, sizes[0], 0, 0, *sizes, 2, 0, 0, 0)
    head += segment(1, 0, start + len(body) + len(dynamic))
    head += segment(2, start + len(body), len(dynamic))
    return head.ljust(start, b"\0") + body + dynamic


class Report:
    def __init__(self, *args, env=None):
        done = foveal("doctor", "--json", *args, env=env)
        assert done.status in (0, 1), done.err
        (self.json,) = done.lines
        self.host = self.json["host"]
        self.problems, self.notes = self.findings("problem"), self.findings("note")
        assert done.status == bool(self.problems) == (not self.json["ok"])
        assert all(finding["remedy"] for finding in self.json["findings"])
        accelerators = self.json["accelerators"]
        self.fitted = {each["name"]: each for each in accelerators if each["state"] != "absent"}
        self.states = {name: each["state"] for name, each in self.fitted.items()}
        self.libraries = {each["name"]: each for each in self.json["libraries"]}

    def findings(self, severity, subject=None):
        return [
            f"{each['message']} => {each['remedy']}"
            for each in self.json["findings"]
            if each["severity"] == severity and subject in (None, each["subject"])
        ]

    def copies(self, name, *fields):
        return [tuple(copy[key] for key in fields) for copy in self.libraries[name]["copies"]]


def assert_one(findings, *words):
    assert len(findings) == 1, findings
    for word in words:
        assert word in findings[0]


class Box:
    """Its user is not root, and is in `video`, the group of the files that a test makes."""

    def __init__(self, root, architecture="aarch64"):
        self.root, self.architecture = root, architecture
        self.lib = f"/usr/lib/{architecture}-linux-gnu"
        self.write("/usr/bin/env", elf(architecture))
        self.write(f"{self.lib}/libc.so.6", elf(architecture, defines=["libc.so.6", "GLIBC_2.31"]))
        self.link("/lib", "usr/lib")
        self.write("/etc/passwd", f"root:x:{os.getuid()}:0::/:/bin/sh\n")
        self.write("/etc/group", f"video:x:{os.getgid()}:\n")
        self.log_in(groups=[os.getgid()])

    def log_in(self, groups=(), cpus="0-3"):
        ids, groups = "\t".join(["54321"] * 4), " ".join(map(str, groups))
        status = f"Uid:\t{ids}\nGid:\t{ids}\nGroups:\t{groups}\nCpus_allowed_list:\t{cpus}\n"
        self.write("/proc/self/status", status)

    def set_variables(self, **variables):
        self.write("/proc/self/environ", "".join(f"{k}={v}\0" for k, v in variables.items()))

    def at(self, path):
        file = self.root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def write(self, path, contents=""):
        self.at(path).write_bytes(os.fsencode(contents))

    def link(self, path, target):
        self.at(path).unlink(missing_ok=True)
        self.at(path).symlink_to(target)

    def remove(self, *paths):
        for file in map(self.at, paths):
            if file.is_dir() and not file.is_symlink():
                shutil.rmtree(file)
            else:
                file.unlink()

    def library(self, path, *needed, aliases=(), architecture=None, **parts):
        """A relative path is in the default folder."""
        path = posixpath.join(self.lib, path)
        self.write(path, elf(architecture or self.architecture, [*needed, "libc.so.6"], **parts))
        for alias in aliases:
            self.link(f"{posixpath.dirname(path)}/{alias}", posixpath.basename(path))

    def package(self, folder, name, version):
        self.write(f"{folder}/{name}-{version}.dist-info/METADATA")

    def node(self, *paths, mode=0o660):
        for path in paths:
            self.write(path)
            self.at(path).chmod(mode)

    def board(self, model, *compatibles):
        self.link("/proc/device-tree", "/sys/firmware/devicetree/base")
        self.write("/sys/firmware/devicetree/base/model", model + "\0")
        self.tree_node("", *compatibles)

    def tree_node(self, path, *compatibles, status="okay"):
        folder = f"/sys/firmware/devicetree/base/{path}"
        self.write(f"{folder}/compatible", "".join(each + "\0" for each in compatibles))
        self.write(f"{folder}/status", status + "\0")

    def platform_device(self, path, *compatibles, driver=None):
        """A node of the device tree, and the device that the kernel makes of it."""
        self.tree_node(path, *compatibles)
        name, _, address = posixpath.basename(path).partition("@")
        lines = [f"OF_NAME={name}", f"OF_COMPATIBLE_N={len(compatibles)}"]
        lines += [f"OF_COMPATIBLE_{i}={each}" for i, each in enumerate(compatibles)]
        label = f"{address}.{name}" if address else name
        return self.device("platform", label, driver, {"uevent": "\n".join(lines)})

    def pci_device(self, address, vendor, device, kind, driver=None):
        files = {"vendor": f"0x{vendor}", "device": f"0x{device}", "class": f"0x{kind}"}
        return self.device("pci", address, driver, files)

    def device(self, bus, label, driver=None, files=None):
        folder = f"/sys/devices/{bus}/{label}"
        for name, contents in {"uevent": "", **(files or {})}.items():
            self.write(f"{folder}/{name}", contents + "\n")
        self.link(f"/sys/bus/{bus}/devices/{label}", f"../../../devices/{bus}/{label}")
        if driver:
            self.link(f"{folder}/driver", f"../../../bus/{bus}/drivers/{driver}")
            self.link(f"/sys/bus/{bus}/drivers/{driver}/{label}", folder)
        return folder

    def class_node(self, name, device):
        """Such as renderD128 or accel0."""
        kind, folder = ("accel", "accel") if name.startswith("accel") else ("drm", "dri")
        self.link(f"/sys/class/{kind}/{name}/device", device)
        self.node(f"/dev/{folder}/{name}")

    def unload(self, driver):
        for link in self.root.glob("sys/devices/*/*/driver"):
            if link.resolve().name == driver:
                link.unlink()
        for folder in self.root.glob(f"sys/bus/*/drivers/{driver}"):
            shutil.rmtree(folder)

    def report(self, env=None):
        return Report("--sysroot", self.root, env=env)
