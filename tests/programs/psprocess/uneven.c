/* OpenMP thread N works for N + 1 twentieths of a second. */
#include <omp.h>

int main(void) {
#pragma omp parallel
  {
    double end = omp_get_wtime() + 0.05 * (omp_get_thread_num() + 1);
    while (omp_get_wtime() < end) {
    }
  }
  return 0;
}
