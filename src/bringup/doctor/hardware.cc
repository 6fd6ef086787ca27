#include "bringup/doctor/hardware.h"

#include <array>

namespace foveal::doctor {

std::span<const Soc> known_socs() {
  static constexpr std::array kSocs = std::to_array<Soc>({
      {"rockchip,rk3588s", "Rockchip RK3588S", "rknpu"},
      {"rockchip,rk3588", "Rockchip RK3588", "rknpu"},
      {"rockchip,rk3576", "Rockchip RK3576", "rknpu"},
      {"rockchip,rk3568", "Rockchip RK3568", "rknpu"},
      {"rockchip,rk3566", "Rockchip RK3566", "rknpu"},
      {"rockchip,rk3562", "Rockchip RK3562", "rknpu"},
      {"fsl,imx8mp", "NXP i.MX 8M Plus", "vivante"},
      {"fsl,imx93", "NXP i.MX 93", "ethosu"},
      {"fsl,imx95", "NXP i.MX 95", "neutron"},
      {"ti,am62a*", "TI AM62A", "c7x"},
      {"brcm,bcm2712", "Broadcom BCM2712", ""},
  });
  return kSocs;
}

std::span<const Stack> known_stacks() {
  static const std::array stacks = std::to_array<Stack>({
      {.name = "nvidia",
       .title = "NVIDIA GPU",
       .ids = {"pci:10de:*:03*"},
       .driver = "nvidia",
       .version_files = {"/sys/module/nvidia/version", "/proc/driver/nvidia/version"},
       .nodes = {"/dev/nvidia[0-9]*"},
       .control_nodes = {"/dev/nvidiactl", "/dev/nvidia-uvm"},
       .node_maker = "/usr/bin/nvidia-modprobe",
       .libraries = {"cuda", "cudart", "cudnn", "onnxruntime-cuda"},
       .driver_remedy = "install NVIDIA's driver for the running kernel, and reboot; under "
                        "Secure Boot its module must be signed"},
      {.name = "nvidia",
       .title = "NVIDIA Jetson GPU",
       .ids = {"nvidia,ga10b", "nvidia,gv11b"},
       .driver = "gk20a",
       .nodes = {"/dev/nvgpu/igpu0/ctrl", "/dev/nvhost-ctrl-gpu"},
       .control_nodes = {"/dev/nvmap"},
       .libraries = {"cuda", "cudart", "cudnn", "onnxruntime-cuda"},
       .driver_remedy = "boot JetPack's kernel, and run `modprobe nvgpu`"},
      {.name = "rknpu",
       .title = "Rockchip NPU",
       .ids = {"rockchip,*rknpu"},
       .driver = "RKNPU",
       .version_files = {"/sys/module/rknpu/version", "/proc/rknpu/version",
                         "/sys/kernel/debug/rknpu/version"},
       .nodes = {"/dev/rknpu"},
       .node_parent = "RKNPU",
       .libraries = {"rknn"},
       .driver_remedy = "run `modprobe rknpu`, or boot Rockchip's kernel, which has the driver"},
      {.name = "rknpu",
       .title = "Rockchip NPU",
       .ids = {"rockchip,*-rknn-core"},
       .driver = "rocket",
       .node_parent = "rknn",
       .libraries = {"tflite", "teflon"},
       .driver_remedy = "run `modprobe rocket`, or boot a kernel that has that driver"},
      {.name = "vivante",
       .title = "Vivante NPU",
       .ids = {"fsl,imx8-vipsi"},
       .device_name = "vipsi",
       .driver = "galcore",
       .nodes = {"/dev/galcore"},
       .libraries = {"tflite", "vx"},
       .driver_remedy = "run `modprobe galcore`, or boot NXP's kernel, which has the driver"},
      {.name = "vivante",
       .title = "Vivante NPU",
       .ids = {"vivante,gc"},
       .device_name = "npu",
       .driver = "etnaviv-gpu",
       .node_parent = "etnaviv",
       .libraries = {"tflite", "teflon"},
       .driver_remedy = "run `modprobe etnaviv`, or boot a kernel that has that driver"},
      {.name = "ethosu",
       .title = "Arm Ethos-U",
       .ids = {"arm,ethosu"},
       .driver = "ethosu",
       .nodes = {"/dev/ethosu[0-9]*"},
       .libraries = {"tflite", "ethosu"},
       .driver_remedy = "boot NXP's kernel, and look for \"ethosu\" in `dmesg`"},
      {.name = "ethosu",
       .title = "Arm Ethos-U",
       .ids = {"arm,ethos-u[0-9]*"},
       .driver = "ethosu",
       .node_parent = "ethosu",
       .libraries = {"tflite", "teflon"},
       .driver_remedy = "run `modprobe ethosu`, or boot a kernel that has that driver"},
      {.name = "neutron",
       .title = "NXP Neutron",
       .ids = {"fsl,imx95-neutron"},
       .driver = "neutron",
       .nodes = {"/dev/neutron[0-9]*"},
       .libraries = {"tflite", "neutron"},
       .driver_remedy = "boot NXP's kernel, and look for \"neutron\" in `dmesg`"},
      {.name = "c7x",
       .title = "TI C7x",
       .ids = {"ti,*-c7xv-dsp", "ti,*-c71-dsp"},
       .driver = "k3-dsp-rproc",
       .nodes = {"/dev/dma_heap/carveout_*_shared-memories"},
       .libraries = {"onnxruntime", "onnxruntime-tidl"},
       .driver_remedy = "run `modprobe ti_k3_dsp_remoteproc`, or boot the kernel of TI's SDK"},
      {.name = "hailo",
       .title = "Hailo",
       .ids = {"pci:1e60:2864:*"},
       .driver = "hailo",
       .version_files = {"/sys/module/hailo_pci/version"},
       .nodes = {"/dev/hailo[0-9]*"},
       .libraries = {"hailo"},
       .driver_remedy = "install version 4 of Hailo's PCIe driver and its firmware (`apt install "
                        "hailo-all` on Raspberry Pi OS), and reboot"},
      {.name = "hailo",
       .title = "Hailo",
       .ids = {"pci:1e60:45c4:*"},
       .driver = "hailo1x",
       .version_files = {"/sys/module/hailo1x_pci/version"},
       .nodes = {"/dev/hailo[0-9]*", "/dev/h1x-[0-9]*"},
       .libraries = {"hailo"},
       .driver_remedy = "install version 5 of Hailo's PCIe driver and its firmware, and reboot"},
      // As ascend-docker-runtime has it, only the larger cards need more than the manager's node.
      // This is a 310B, or a module such as the Atlas 200, which is its own host and on no PCI bus.
      {.name = "ascend",
       .title = "Huawei Ascend",
       .ids = {"pci:19e5:d10[!0]:*"},
       .driver = "devdrv_device_driver",
       .version_files = {"/usr/local/Ascend/driver/version.info"},
       .nodes = {"/dev/davinci[0-9]*"},
       .control_nodes = {"/dev/davinci_manager"},
       .optional_nodes = {"/dev/svm0", "/dev/ts_aisle", "/dev/devmm_svm", "/dev/hisi_hdc"},
       .libraries = {"ascend"},
       .driver_remedy = "install Huawei's NPU driver for the running kernel, and reboot"},
      {.name = "ascend",
       .title = "Huawei Ascend",
       .ids = {"pci:19e5:d100:*", "pci:19e5:d[58]0?:*"},
       .driver = "devdrv_device_driver",
       .version_files = {"/usr/local/Ascend/driver/version.info"},
       .nodes = {"/dev/davinci[0-9]*"},
       .control_nodes = {"/dev/davinci_manager", "/dev/devmm_svm", "/dev/hisi_hdc"},
       .libraries = {"ascend"},
       .driver_remedy = "install Huawei's NPU driver for the running kernel, and reboot"},
      {.name = "intel-npu",
       .title = "Intel NPU",
       .driver = "intel_vpu",
       .node_parent = "intel_vpu",
       .libraries = {"intel-npu"}},
      {.name = "amd-xdna",
       .title = "AMD XDNA",
       .driver = "amdxdna",
       .node_parent = "amdxdna",
       .libraries = {"amd-xdna"}},
  });
  return stacks;
}

std::string_view chip_of(const std::string& id) {
  static constexpr std::array kChips = std::to_array<std::pair<const char*, std::string_view>>({
      {"pci:1e60:2864:*", "Hailo-8"},
      {"pci:1e60:45c4:*", "Hailo-10H"},
  });
  for (const auto& [pattern, chip] : kChips) {
    if (matches(pattern, id)) {
      return chip;
    }
  }
  return {};
}

}  // namespace foveal::doctor
