#include "spin.h"

void NAME(double seconds) {
  SPIN(seconds) /* hot: plugin */
}
