// The C++ half of `./dev bench`, which makes tables of what this prints.

#include <iostream>

#include "contest.h"

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  cv::setNumThreads(1);
  try {
    if (args == std::vector<std::string>{"version"}) {
      std::cout << "OpenCV " << CV_VERSION << ", SIMD target " << foveal::simd_target() << '\n';
    } else if (args == std::vector<std::string>{"letterbox"}) {
      foveal::bench::letterbox_suite();
    } else if (args.size() == 3 && args[0] == "pipeline") {
      foveal::bench::pipeline_suite(args[1], args[2]);
    } else {
      std::cerr << "usage: foveal_bench version | letterbox | pipeline MODEL IMAGE\n";
      return 2;
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
