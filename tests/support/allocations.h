#pragma once

namespace foveal::test {

/// The calls to operator new so far, in a program that is linked with allocations.cc.
int allocations();

}  // namespace foveal::test
