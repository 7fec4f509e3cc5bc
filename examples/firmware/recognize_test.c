#include "recognize.h"

int main(void) {
  const char *zero =
      "...##..."
      "..####.."
      "..#..#+."
      ".+#..++."
      ".+#..++."
      "..#..#+."
      "..####.."
      "...##...";
  return recognize(zero) == 0 ? 0 : 1;
}
