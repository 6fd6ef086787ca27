"""`foveal doctor` on described boards, healthy and broken."""

import pytest

from boxes import Box, assert_one
from harness import foveal

CANN = "/usr/local/Ascend/ascend-toolkit"
DRIVER_LIBS = "/usr/local/Ascend/driver/lib64/driver"
PACKAGES = "/usr/local/lib/python3.10/site-packages"


def add_tflite(box, delegate):
    box.library("/usr/lib/libtensorflow-lite.so.2.16.2")
    box.library(f"/usr/lib/{delegate}", "libtensorflow-lite.so.2.16.2")


def add_rknn(box, **parts):
    text = b"librknnrt version: 2.3.2 (429f97ae6b@2025-04-09T09:09:27)"
    box.library("/usr/lib/librknnrt.so", text=text, **parts)


def rk3588_vendor(box):
    box.board("Radxa ROCK 5B", "radxa,rock-5b", "rockchip,rk3588")
    gpu = box.platform_device("gpu@fb000000", "arm,mali-valhall-csf", driver="panthor")
    npu = box.platform_device("npu@fdab0000", "rockchip,rk3588-rknpu", driver="RKNPU")
    box.class_node("renderD128", gpu)
    box.class_node("renderD129", npu)
    box.write("/sys/kernel/debug/rknpu/version", "RKNPU driver: v0.9.6\n")
    add_rknn(box)


def rk3588_mainline(box):
    box.board("Radxa ROCK 5B", "radxa,rock-5b", "rockchip,rk3588")
    for core in "bcd":
        box.platform_device(f"npu@fda{core}0000", "rockchip,rk3588-rknn-core", driver="rocket")
    box.class_node("accel0", box.device("platform", "rknn"))
    add_tflite(box, "libteflon.so")


def imx8mp_vendor(box):
    box.board("NXP i.MX8MPlus EVK board", "fsl,imx8mp-evk", "fsl,imx8mp")
    box.platform_device("gpu3d@38000000", "fsl,imx8-gpu")
    box.platform_device("vipsi@38500000", "fsl,imx8-gpu", "fsl,imx8-vipsi")
    box.platform_device("mix_gpu_ml@40000000", "fsl,imx8mp-gpu", driver="galcore")
    box.node("/dev/galcore")
    add_tflite(box, "libvx_delegate.so")


def imx8mp_mainline(box):
    box.board("NXP i.MX8MPlus EVK board", "fsl,imx8mp-evk", "fsl,imx8mp")
    box.platform_device("soc@0/gpu@38000000", "vivante,gc", driver="etnaviv-gpu")
    box.platform_device("soc@0/npu@38500000", "vivante,gc", driver="etnaviv-gpu")
    box.class_node("renderD128", box.device("platform", "etnaviv", "etnaviv"))
    add_tflite(box, "libteflon.so")


def imx93(box):
    box.board("NXP i.MX93 11X11 EVK board", "fsl,imx93-11x11-evk", "fsl,imx93")
    box.platform_device("ethosu", "arm,ethosu", driver="ethosu")
    box.node("/dev/ethosu0")
    add_tflite(box, "libethosu_delegate.so")


def imx93_mainline(box):
    box.board("NXP i.MX93 11X11 EVK board", "fsl,imx93-11x11-evk", "fsl,imx93")
    npu = box.platform_device("soc@0/npu@4a900000", "arm,ethos-u65", driver="ethosu")
    box.class_node("accel0", npu)
    add_tflite(box, "libteflon.so")


def imx95(box):
    box.board("NXP i.MX95 19X19 board", "fsl,imx95-19x19-evk", "fsl,imx95")
    box.platform_device("soc/imx95-neutron@4ab00004", "fsl,imx95-neutron", driver="neutron")
    box.node("/dev/neutron0")
    add_tflite(box, "libneutron_delegate.so")


def am62a(box, state="attached"):
    box.board("Texas Instruments AM62A7 SK", "ti,am62a7-sk", "ti,am62a7")
    dsp = box.platform_device("bus@f0000/dsp@7e000000", "ti,am62a-c7xv-dsp", driver="k3-dsp-rproc")
    box.write(f"{dsp}/remoteproc/remoteproc0/state", state + "\n")
    box.write(f"{dsp}/remoteproc/remoteproc0/firmware", "am62a-c71_0-fw\n")
    box.node("/dev/dma_heap/carveout_edgeai_shared-memories")
    box.library("/usr/lib/libonnxruntime.so.1.23.0")
    box.library("/usr/lib/libtidl_onnxrt_EP.so")


def qcs6490(box):
    box.board(
        "Qualcomm Technologies, Inc. Robotics RB3gen2", "qcom,qcs6490-rb3gen2", "qcom,qcm6490"
    )
    box.platform_device("soc@0/remoteproc@a300000", "qcom,sc7280-cdsp-pas", driver="qcom_q6v5_pas")
    box.node("/dev/fastrpc-cdsp")
    for name in ("libonnxruntime.so.1", "libcdsprpc.so", "libonnxruntime_providers_qnn.so"):
        box.library(f"/usr/lib/{name}")


def pi5_hailo8(box, library="4.20.0", driver="4.20.0"):
    box.board("Raspberry Pi 5 Model B Rev 1.0", "raspberrypi,5-model-b", "brcm,bcm2712")
    box.pci_device("0000:01:00.0", "1e60", "2864", "0b4000", "hailo")
    box.write("/sys/module/hailo_pci/version", driver + "\n")
    box.node("/dev/hailo0")
    box.library(f"/usr/lib/libhailort.so.{library}", aliases=["libhailort.so"])


def ascend_server(box, torch_npu="2.1.0.post6", torch="2.1.0+cpu", packages=PACKAGES):
    box.pci_device("0000:7d:00.0", "19e5", "a222", "020000", "hns3")
    for index in range(2):
        box.pci_device(f"0000:c{index}:00.0", "19e5", "d802", "120000", "devdrv_device_driver")
    box.node("/dev/davinci0", "/dev/davinci1")
    box.node("/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc")
    box.write("/usr/local/Ascend/driver/version.info", "Version=24.1.rc2\n")
    box.library(f"{DRIVER_LIBS}/libascend_hal.so")
    home = f"{CANN}/8.0.RC2/aarch64-linux"
    box.library(f"{home}/lib64/libascendcl.so", "libascend_hal.so")
    box.write(f"{home}/ascend_toolkit_install.info", "package_name=toolkit\nversion=8.0.RC2\n")
    box.link(f"{CANN}/latest/lib64", "../8.0.RC2/aarch64-linux/lib64")
    box.set_variables(LD_LIBRARY_PATH=DRIVER_LIBS)
    box.package(packages, "torch_npu", torch_npu)
    box.package(packages, "torch", torch)


def ascend_module(box, *nodes):
    """It is its own host, and on no PCI bus."""
    box.node("/dev/davinci0", "/dev/davinci_manager", *nodes)
    box.library(f"{CANN}/latest/lib64/libascendcl.so")


def cuda_machine(
    box, driver="550.54.15", libcuda=None, cuda="12.4.127", cudnn="9.1.0", linked=True
):
    box.pci_device("0000:01:00.0", "10de", "2684", "030000", "nvidia")
    box.pci_device("0000:01:00.1", "10de", "22ba", "040300", "snd_hda_intel")
    box.write("/proc/driver/nvidia/gpus/0000:01:00.0/information", "Model: \t\t NVIDIA RTX 4090\n")
    box.write("/proc/driver/nvidia/version", f"NVRM version: NVIDIA x86_64 Kernel Module  {driver}")
    box.node("/dev/nvidia0", "/dev/nvidiactl", "/dev/nvidia-uvm")
    box.library(f"libcuda.so.{libcuda or driver}", aliases=["libcuda.so.1"])
    box.write("/etc/ld.so.conf", "include ld.so.conf.d/*.conf\n")
    box.write("/etc/ld.so.conf.d/cuda.conf", "# CUDA\n/usr/local/cuda/lib64\n")
    box.library(f"/usr/local/cuda/lib64/libcudart.so.{cuda}", aliases=[f"libcudart.so.{cuda[:2]}"])
    box.library(f"libcudnn.so.{cudnn}", aliases=[f"libcudnn.so.{cudnn[0]}"])
    box.library("/usr/local/lib/libonnxruntime.so.1.24.2")
    needed = ["libcudart.so.12", "libcudnn.so.9"] if linked else []
    box.library("/usr/local/lib/libonnxruntime_providers_shared.so")
    provider = "/usr/local/lib/libonnxruntime_providers_cuda.so"
    box.library(provider, "libonnxruntime_providers_shared.so", *needed)


# Each board's accelerator, its driver, a node, and the library that is its own.
BOARDS = {
    rk3588_vendor: ("rknpu", "RKNPU", "/dev/dri/renderD129", "rknn"),
    rk3588_mainline: ("rknpu", "rocket", "/dev/accel/accel0", "teflon"),
    imx8mp_vendor: ("vivante", "galcore", "/dev/galcore", "vx"),
    imx8mp_mainline: ("vivante", "etnaviv-gpu", "/dev/dri/renderD128", "teflon"),
    imx93: ("ethosu", "ethosu", "/dev/ethosu0", "ethosu"),
    imx93_mainline: ("ethosu", "ethosu", "/dev/accel/accel0", "teflon"),
    imx95: ("neutron", "neutron", "/dev/neutron0", "neutron"),
    am62a: (
        "c7x",
        "k3-dsp-rproc",
        "/dev/dma_heap/carveout_edgeai_shared-memories",
        "onnxruntime-tidl",
    ),
    qcs6490: ("hexagon", "qcom_q6v5_pas", "/dev/fastrpc-cdsp", "onnxruntime-qnn"),
    pi5_hailo8: ("hailo", "hailo", "/dev/hailo0", "hailo"),
    ascend_server: ("ascend", "devdrv_device_driver", "/dev/davinci0", "ascend"),
    cuda_machine: ("nvidia", "nvidia", "/dev/nvidia0", "cuda"),
}


@pytest.fixture
def build(tmp_path):
    def described(board, **options):
        box = Box(tmp_path, "x86_64" if board is cuda_machine else "aarch64")
        board(box, **options)
        return box

    return described


@pytest.mark.parametrize("board", BOARDS)
def test_each_step_from_the_library_down_to_the_driver_fails_apart(build, board):
    name, driver, node, library = BOARDS[board]
    box = build(board)
    report = box.report()
    assert (report.states, report.problems, report.notes) == ({name: "ready"}, [], [])
    assert report.fitted[name]["driver"] == driver
    nodes = report.fitted[name]["nodes"]
    permissions = {"mode": "rw-rw----", "owner": "root", "group": "video", "accessible": True}
    assert nodes[0] == {"path": node, **permissions}
    assert library in report.fitted[name]["libraries"]
    assert report.libraries[library]["state"] == "found"

    ((path,),) = report.copies(library, "path")
    real = box.at(path).resolve()
    box.library(f"/{real.relative_to(box.root)}", "libgone.so.3")
    report = box.report()
    assert report.states == {name: "broken"}
    assert_one(report.problems, f"{path} lacks libgone.so.3", "install libgone.so.3")

    real.unlink()
    report = box.report()
    assert (report.states, report.problems) == ({name: "no-runtime"}, [])
    assert_one(report.notes, report.libraries[library]["remedy"])

    box.log_in(groups=[])
    report = box.report()
    assert report.states == {name: "no-access"}
    assert_one(report.problems, node, "usermod -aG video")

    box.remove(*(each["path"] for each in nodes))
    report = box.report()
    # galcore is bound to another device than the NPU, so only its node shows it.
    assert report.states == {name: "no-driver" if driver == "galcore" else "no-node"}
    assert len(report.problems) == 1

    box.unload(driver)
    report = box.report()
    assert report.states == {name: "no-driver"}
    assert_one(report.problems, "no driver is bound")


@pytest.mark.parametrize(
    ("board", "soc", "devices", "driver_version", "library_version"),
    [
        (rk3588_vendor, "Rockchip RK3588", ["fdab0000.npu"], "0.9.6", "2.3.2"),
        (imx8mp_mainline, "NXP i.MX 8M Plus", ["38500000.npu"], None, None),
        (imx93, "NXP i.MX 93", ["ethosu"], None, None),
        (imx95, "NXP i.MX 95", ["4ab00004.imx95-neutron"], None, None),
        (am62a, "TI AM62A", ["7e000000.dsp"], None, None),
        (qcs6490, "Qualcomm QCS6490", ["a300000.remoteproc"], None, None),
        (pi5_hailo8, "Broadcom BCM2712", ["0000:01:00.0"], "4.20.0", "4.20.0"),
        (ascend_server, None, ["0000:c0:00.0", "0000:c1:00.0"], "24.1.rc2", "8.0.RC2"),
        (cuda_machine, None, ["0000:01:00.0"], "550.54.15", "550.54.15"),
    ],
)
def test_names_and_versions(build, board, soc, devices, driver_version, library_version):
    name, _, _, library = BOARDS[board]
    report = build(board).report()
    assert report.host["soc"] == soc
    assert report.fitted[name]["devices"] == devices
    assert report.fitted[name]["driver_version"] == driver_version
    assert report.libraries[library]["version"] == library_version


@pytest.mark.parametrize(
    ("board", "options", "words"),
    [
        (pi5_hailo8, {"library": "4.21.0"}, ["4.21.0", "same version", "has 4.20.0"]),
        (pi5_hailo8, {"library": "5.2.0", "driver": "5.2.0"}, ["Hailo-8 goes with", "has 5.2.0"]),
        (am62a, {"state": "offline"}, ["7e000000.dsp is offline", "am62a-c71_0-fw"]),
        (cuda_machine, {"libcuda": "550.90.07"}, ["550.90.07", "has 550.54.15", "reboot"]),
        (cuda_machine, {"driver": "470.256.02"}, ["CUDA 12.4.127", "525 or later", "470.256.02"]),
        (cuda_machine, {"cudnn": "8.9.7"}, ["lacks libcudnn.so.9", "for the libcudnn.so.8"]),
        (cuda_machine, {"cudnn": "8.9.7", "linked": False}, ["1.24.2 goes with cuDNN 9", "8.9.7"]),
        (cuda_machine, {"cuda": "13.0.48", "driver": "580.65.06"}, ["lacks libcudart.so.12"]),
    ],
)
def test_parts_that_do_not_go_together(build, board, options, words):
    report = build(board, **options).report()
    assert report.states == {BOARDS[board][0]: "broken"}
    assert_one(report.problems, *words)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"torch_npu": "2.1.0.post8"}, ["2.1.0.post8 goes with CANN 8.0.RC3", "has 8.0.RC2"]),
        ({"torch": "2.3.1"}, ["torch of the same version", "has 2.3.1"]),
        ({"packages": "/usr/lib/python3.12/site-packages"}, ["Python 3.8 to 3.11", "has 3.12"]),
    ],
)
def test_torch_npu_must_suit_cann_torch_and_python(build, options, words):
    report = build(ascend_server, **options).report()
    assert report.states == {"ascend": "ready"}
    assert [each["name"] for each in report.json["packages"]] == ["torch_npu", "torch"]
    assert_one(report.problems, *words)


def test_a_mismatch_shows_although_the_library_does_not_load(build):
    box = build(ascend_server, torch_npu="2.1.0.post8")
    box.set_variables()
    assert_one(box.report().findings("problem", "torch_npu"), "has 8.0.RC2")


def test_ascend_without_its_environment_or_its_cards(build):
    box = build(ascend_server)
    box.set_variables()
    assert_one(box.report().problems, "lacks libascend_hal.so", f"add {DRIVER_LIBS} to LD_LIBRARY")
    box.set_variables(LD_LIBRARY_PATH=DRIVER_LIBS)
    box.remove("/sys/devices/pci/0000:c1:00.0/driver")
    assert_one(box.report().problems, "has not taken 0000:c1:00.0")
    box.device("pci", "0000:c1:00.0", "devdrv_device_driver")
    box.remove("/dev/davinci0", "/dev/davinci1", "/dev/hisi_hdc")
    assert_one(box.report().problems, "no device node and no /dev/hisi_hdc")


@pytest.mark.parametrize("nodes", [[], ["/dev/svm0", "/dev/ts_aisle"]], ids=["Atlas 200", "310B"])
def test_an_ascend_module_has_not_the_nodes_of_a_card(tmp_path, nodes):
    box = Box(tmp_path)
    ascend_module(box, *nodes)
    report = box.report()
    assert (report.states, report.problems) == ({"ascend": "ready"}, [])
    listed = [node["path"] for node in report.fitted["ascend"]["nodes"]]
    assert listed == ["/dev/davinci0", "/dev/davinci_manager", *nodes]
    box.node(listed[-1], mode=0o600)
    assert_one(box.report().problems, f"may not open {listed[-1]}")
    box.node(listed[-1])
    box.remove("/dev/davinci_manager")
    assert_one(box.report().problems, "there is no /dev/davinci_manager =>")


@pytest.mark.parametrize(
    ("chip", "state"),
    [("d105", "ready"), ("d100", "no-node"), ("d500", "no-node"), ("d801", "no-node")],
)
def test_of_the_ascends_on_a_pci_bus_only_the_310b_lacks_them(tmp_path, chip, state):
    box = Box(tmp_path)
    ascend_module(box, "/dev/svm0", "/dev/ts_aisle")
    box.pci_device("0000:01:00.0", "19e5", chip, "120000", "devdrv_device_driver")
    assert box.report().states == {"ascend": state}


def with_gpu_wheel(build, version, **options):
    """PyPI's onnxruntime-gpu, whose provider links CUDA 13 and opens cuDNN when it needs it."""
    box = build(cuda_machine, driver="580.65.06", cuda="13.0.48", **options)
    box.library(f"{PACKAGES}/onnxruntime/capi/libonnxruntime.so.{version}")
    box.library(f"{PACKAGES}/onnxruntime/capi/libonnxruntime_providers_cuda.so", "libcudart.so.13")
    box.set_variables(FOVEAL_PACKAGE_PATH=PACKAGES)
    return box


def test_a_provider_that_opens_cudnn_late_needs_it_all_the_same(build):
    box = with_gpu_wheel(build, "1.32.0", cudnn="8.9.7")
    assert_one(box.report().problems, "1.32.0 goes with cuDNN 9", "has 8.9.7")
    box.remove(f"{box.lib}/libcudnn.so.8")
    report = box.report()
    assert report.states == {"nvidia": "broken"}
    assert_one(report.problems, "opens libcudnn.so.9 when a model runs", "install cuDNN")
    box.remove("/sys/bus/pci", "/dev")
    report = box.report()
    assert report.problems == []
    assert_one(report.notes, "opens libcudnn.so.9")


def test_nvidias_wheels_serve_the_provider_since_the_backend_loads_them(build):
    box = with_gpu_wheel(build, "1.32.0", cudnn="8.9.7")
    box.remove("/usr/local/cuda")
    box.library(f"{PACKAGES}/nvidia/cu13/lib/libcudart.so.13")
    box.library(f"{PACKAGES}/nvidia/cudnn/lib/libcudnn.so.9")
    report = box.report()
    assert (report.states, report.json["findings"]) == ({"nvidia": "ready"}, [])
    assert report.copies("cudnn", "source", "chosen")[0] == ("Python package", True)


def test_a_version_beyond_the_table_is_said_to_be_unchecked(build):
    report = with_gpu_wheel(build, "1.99.0").report()
    assert (report.states, report.problems) == ({"nvidia": "ready"}, [])
    assert_one(report.notes, "1.99.0 is newer than Foveal's table", "against cuDNN 9.1.0")


def test_so_is_a_torch_npu(build):
    cann, python = build(ascend_server, torch_npu="2.99.0", torch="2.99.0").report().notes
    assert "not checked against CANN 8.0.RC2" in cann
    assert "not checked against Python 3.10" in python


def test_rknn_needs_the_vendor_kernel(build):
    box = build(rk3588_mainline)
    add_rknn(box)
    assert box.report().problems == []
    box.remove("/usr/lib/libteflon.so")
    assert_one(box.report().problems, "RKNN", "rocket driver", "kernel with the RKNPU driver")


def test_an_old_rknpu_driver_is_worth_a_note(build):
    box = build(rk3588_vendor)
    box.write("/sys/kernel/debug/rknpu/version", "RKNPU driver: v0.8.2\n")
    report = box.report()
    assert report.states == {"rknpu": "ready"}
    assert_one(report.notes, "0.8.8 or later", "has 0.8.2")


def test_a_node_for_root_alone_needs_a_udev_rule(build):
    box = build(pi5_hailo8)
    box.node("/dev/hailo0", mode=0o600)
    assert_one(box.report().problems, 'KERNEL=="hailo0"')


@pytest.mark.parametrize(
    ("board", "node", "device"),
    [
        (imx8mp_vendor, "vipsi@38500000", "38500000.vipsi"),
        (imx8mp_mainline, "soc@0/npu@38500000", "38500000.npu"),
    ],
)
def test_neither_the_soc_nor_a_vivante_gpu_proves_an_npu(build, board, node, device):
    box = build(board)
    box.remove(f"/sys/bus/platform/devices/{device}", f"/sys/devices/platform/{device}")
    box.write(f"/sys/firmware/devicetree/base/{node}/status", "disabled\0")
    report = box.report()
    assert (report.states, report.problems) == ({"vivante": "disabled"}, [])
    box.remove(f"/sys/firmware/devicetree/base/{node}")
    report = box.report()
    assert (report.states, report.problems) == ({}, [])
    assert_one(report.notes, "i.MX 8M Plus can have one")


def test_a_container_hides_the_device_tree(build):
    box = build(rk3588_vendor)
    box.remove("/sys/firmware")
    report = box.report()
    assert (report.host["soc"], report.states) == (None, {"rknpu": "ready"})


def test_what_is_odd_on_a_cuda_machine_but_not_broken(build):
    box = build(cuda_machine, driver="470.256.02")
    box.library("/usr/local/cuda/compat/libcuda.so.550.54.15", aliases=["libcuda.so.1"])
    box.set_variables(LD_LIBRARY_PATH="/usr/local/cuda/compat")
    box.library("/usr/local/lib/libonnxruntime_providers_tensorrt.so", "libnvinfer.so.10")
    box.remove("/dev/nvidia-uvm")
    box.write("/usr/bin/nvidia-modprobe")
    report = box.report()
    assert (report.states, report.problems) == ({"nvidia": "ready"}, [])
    assert_one(report.notes, "lacks libnvinfer.so.10")


def test_cudas_stub_and_nouveau(build):
    box = build(cuda_machine)
    box.library("/usr/local/cuda/lib64/stubs/libcuda.so", aliases=["libcuda.so.1"])
    box.set_variables(LD_LIBRARY_PATH="/usr/local/cuda/lib64/stubs")
    assert_one(box.report().problems, "is a stub")
    box.set_variables()
    box.unload("nvidia")
    box.remove("/dev")
    box.device("pci", "0000:01:00.0", "nouveau")
    report = box.report()
    assert (report.states, report.problems) == ({"nvidia": "no-driver"}, [])
    assert_one(report.notes, "its driver is nouveau")


def test_other_accelerators(tmp_path):
    box = Box(tmp_path)
    box.class_node("accel0", box.pci_device("0000:00:0b.0", "8086", "7d1d", "120000", "intel_vpu"))
    box.class_node("accel1", box.pci_device("0000:c5:00.1", "1022", "1502", "118000", "amdxdna"))
    box.library("libze_intel_npu.so.1")
    box.pci_device("0000:01:00.0", "1e60", "45c4", "0b4000", "hailo1x")
    box.platform_device("bus@0/gpu@17000000", "nvidia,ga10b", driver="gk20a")
    box.node("/dev/h1x-0", "/dev/nvgpu/igpu0/ctrl", "/dev/nvmap")
    seen = {
        each["title"]: (each["state"], each["nodes"][0]["path"])
        for each in box.report().fitted.values()
    }
    assert seen == {
        "Intel NPU": ("ready", "/dev/accel/accel0"),
        "AMD XDNA": ("no-runtime", "/dev/accel/accel1"),
        "Hailo-10H": ("no-runtime", "/dev/h1x-0"),
        "NVIDIA Jetson GPU": ("no-runtime", "/dev/nvgpu/igpu0/ctrl"),
    }


def test_the_page_gives_each_step_and_each_remedy(build):
    box = build(pi5_hailo8)
    box.log_in(groups=[])
    done = foveal("doctor", "--sysroot", box.root)
    assert done.status == 1
    assert (
        "Hailo-8: no access\n"
        "  device   0000:01:00.0\n"
        "  driver   hailo 4.20.0\n"
        "  node     /dev/hailo0 (rw-rw---- root:video, closed to this user)\n"
        "  library  HailoRT 4.20.0: found\n"
    ) in done.out
    assert done.out.endswith(
        "Result: 1 problem\n"
        "  problem  Hailo-8: this user may not open /dev/hailo0\n"
        "    fix    run `sudo usermod -aG video $USER`, and log in again\n"
    )
