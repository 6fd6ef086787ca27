// The C++ half of `./dev bench`, which makes tables of what this prints.

#include <iostream>
#include <map>

#include "contest.h"

int main(int argc, char** argv) {
  using namespace foveal::bench;
  try {
    const std::vector<std::string> args(argv + 1, argv + argc);
    const std::map<std::string, std::function<void()>> suites{
        {"version",
         [] {
           std::cout << "OpenCV " CV_VERSION ", SIMD target " << foveal::simd_target() << '\n';
         }},
        {"letterbox", letterbox_suite},
        {"nv12-letterbox", nv12_letterbox_suite},
        {"nv12-crop", nv12_crop_suite},
        {"jpeg", [&] { jpeg_suite(args.at(1)); }},
        {"colors", colors_suite},
        {"geometry", geometry_suite},
        {"warps", warps_suite},
        {"filters", filters_suite},
        {"threads", threads_suite},
        {"peak", peak_suite},
        {"copy", copy_suite},
        {"c-api", [&] { c_api_suite(args.at(1), args.at(2)); }},
        {"backend", [&] { backend_suite(args.at(1), args.at(2), args.at(3)); }},
        {"executorch", [&] { executorch_suite(args.at(1)); }},
        {"chain", [&] { chain_suite(args.at(1), args.at(2), args.at(3)); }},
        {"cascade", [&] { cascade_suite(args.at(1), args.at(2), args.at(3)); }},
        {"tracking", [&] { tracking_suite(args.at(1)); }},
        {"camera", [&] { camera_suite(args.at(1), args.at(2), std::stod(args.at(3))); }},
        {"pipeline", [&] { pipeline_suite(args.at(1), args.at(2)); }}};
    cv::setNumThreads(1);
    suites.at(args.at(0))();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
