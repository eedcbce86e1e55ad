#pragma once

#define TILE 4
#define AT(matrix, row, column, width) (matrix)[(row) * (width) + (column)]
#define SQUARE(x) ((x) * (x))
#define CLAMP(x, low, high) ((x) < (low) ? (low) : (x) > (high) ? (high) : (x))

inline uint scramble(uint state) {
  state ^= state << 13;
  state ^= state >> 17;
  return state ^ state << 5;
}
