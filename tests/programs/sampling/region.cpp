#include "spin.h"

namespace mesh {
__attribute__((noinline)) int solve(double seconds) {
#pragma omp parallel num_threads(2) /* hot: region */
  SPIN(seconds)
  return time(nullptr) == 0;
}
}  // namespace mesh

int main(int argc, char **) { return mesh::solve(0.1 * argc); }
