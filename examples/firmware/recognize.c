#include "recognize.h"

#include "digits.h"

static digits_arena arena;

static int8_t quantized(float ink) {
  return (int8_t)((int)(ink / DIGITS_INPUT0_SCALE + 0.5f) + DIGITS_INPUT0_ZERO_POINT);
}

int recognize(const char *picture) {
  int8_t *pixels = digits_input0(&arena);
  for (int i = 0; i < DIGITS_INPUT0_LENGTH; ++i)
    pixels[i] = quantized(picture[i] == '#' ? 16 : picture[i] == '+' ? 8 : 0);
  if (digits_run(&arena)) return -1;

  const int8_t *scores = digits_output0(&arena);
  int best = 0;
  for (int i = 1; i < DIGITS_OUTPUT0_LENGTH; ++i)
    if (scores[i] > scores[best]) best = i;
  return best;
}
