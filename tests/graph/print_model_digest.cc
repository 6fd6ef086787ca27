#include <cstdio>

#include "graph/model_digest.h"

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    std::puts(foveal::model_digest(argv[i]).c_str());
  }
}
