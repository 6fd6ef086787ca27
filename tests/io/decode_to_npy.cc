// decode_to_npy IMAGE OUT.npy [--no-exif] [--keep-depth] [--bits=N]
//
// Writes an image's pixels as [height, width, channels]. An error goes to standard output with
// exit status 3, so that anything on standard error is a warning or a codec's own noise.

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include "core/formats.h"
#include "foveal/io.h"

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  foveal::ReadOptions options;
  for (const std::string& arg : args) {
    options.exif &= arg != "--no-exif";
    options.keep_depth |= arg == "--keep-depth";
    if (arg.starts_with("--bits=")) {
      options.bits = std::stoi(arg.substr(arg.find('=') + 1));
    }
  }
  const foveal::Image image = foveal::read_image(args.at(0), options);
  const foveal::Shape shape{image.height, image.width, foveal::channel_count(image.format)};
  foveal::write_npy(args.at(1), foveal::TensorView::dense(image.row(0), image.dtype, shape));
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 3;
}
