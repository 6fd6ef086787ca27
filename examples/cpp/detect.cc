// Prints what a detector finds in one image: detect RECIPE IMAGE

#include <foveal/foveal.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: detect RECIPE IMAGE\n";
    return 2;
  }
  try {
    foveal::Pipeline pipeline(foveal::Recipe::load(argv[1]));
    for (const auto& d : pipeline.run(foveal::read_image(argv[2])).detections) {
      std::cout << d.label << ' ' << d.score << " at " << d.box.x1 << ',' << d.box.y1 << '\n';
    }
  } catch (const foveal::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
