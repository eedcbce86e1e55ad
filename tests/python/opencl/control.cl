// Control flow. The line before each kernel has the options that the tests launch it with.
#include "common.h"

// -g 64 -l 16 --set n=37
__kernel void early_return(__global const int *x, __global int *y, int n) {
  int i = get_global_id(0);
  if (i >= n) return;
  if (x[i] % 3 == 0) {
    y[i] = -1;
    return;
  }
  y[i] = x[i] / 3;
}

// -g 64 -l 16
__kernel void break_and_continue(__global const int *x, __global int *y) {
  int i = get_global_id(0), sum = 0;
  for (int j = 0; j < 32; ++j) {
    if (x[j] & 1) continue;
    if (j > x[i]) break;
    for (int k = j; k > 0 && sum < 500; k -= 3) sum += k;
  }
  do sum >>= 1; while (sum > 9 || sum == 5);
  y[i] = sum;
}

// -g 64 -l 16 --range program=0:9
__kernel void stack_machine(__global const uchar *program, __global long *results) {
  long stack[4] = {1, 2, 3, 4};
  uint top = 0;
  for (size_t at = get_global_id(0); at < get_global_size(0); ++at) {
    switch (program[at]) {
      case 0: top = (top + 1) % 4; break;
      case 1: stack[top] *= -3;
      case 2:
      case 3: stack[top] += (long)at; continue;
      case 7: goto done;
      default: stack[top] = stack[top] / 2 - stack[top] % 5;
    }
    if (stack[top] < 0) stack[top] = -stack[top];
  }
done:
  results[get_global_id(0)] = stack[top];
}

// A loop with two entries.
// -g 64 -l 16
__kernel void tangled_gotos(__global const uint *x, __global uint *steps) {
  uint i = get_global_id(0), n = x[i] + 1, count = 0;
  if (n & 1) goto odd;
even:
  n /= 2;
  ++count;
  if (!(n & 1)) goto even;
odd:
  if (n == 1) goto end;
  n = 3 * n + 1;
  goto even;
end:
  steps[i] = count;
}

static bool is_prime(int n) {
  for (int d = 2; d * d <= n; ++d)
    if (n % d == 0) return false;
  return n > 1;
}

static int gcd(int a, int b) {
  while (b) {
    int rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

static void classify(int n, int *kind) { *kind = is_prime(n) ? 1 : gcd(n, 12) > 2 && !is_prime(n + 1); }

// -g 64 -l 16
__kernel void nested_helpers(__global const int *x, __global int *y) {
  int i = get_global_id(0), kind;
  classify(x[i], &kind);
  y[i] = kind || is_prime(x[i] + 2) ? gcd(x[i], i) : 0;
}

// -g 64 -l 16 --set n=64
__kernel void binary_search(__global const float *sorted, __global const float *keys, __global int *found, uint n) {
  uint low = 0, high = n;
  float key = keys[get_global_id(0)];
  for (; low < high && key == key;) {
    uint middle = (low + high) / 2;
    if (sorted[middle] < key) low = middle + 1; else high = middle;
  }
  found[get_global_id(0)] = low < n && sorted[low] >= key ? (int)low : -1;
}

// -g 64 -l 16
__kernel void barriers_amid_gotos(__global int *x, __local int *shared) {
  int lane = get_local_id(0), width = get_local_size(0);
  shared[lane] = x[get_global_id(0)];
again:
  barrier(CLK_LOCAL_MEM_FENCE);
  width /= 2;
  if (width == 0) goto finish;
  if (lane >= width) goto wait;
  if (shared[lane + width] > shared[lane]) shared[lane] = shared[lane + width];
wait:
  goto again;
finish:
  if (shared[0] % 2 == lane % 2) x[get_global_id(0)] = shared[0];
}

// -g 64 -l 16 --set n=5
__kernel void calls_a_kernel(__global const int *x, __global int *y, int n) {
  for (int round = 1; round <= n; ++round) early_return(x, y, 10 * round);
}

// -g 64 -l 16 --range x=-128:128 --range y=0:65536
__kernel void narrow_integers(__global const char *x, __global const ushort *y, __global short *z) {
  size_t i = get_global_id(0);
  char a = x[i];
  ushort b = y[i];
  uchar wrapped = a * 7;
  short mixed = (short)b >> 3;
  if (a < 0) mixed ^= a;
  if (wrapped > 200) mixed = ~mixed;
  if ((short)b < a) mixed /= 3;
  while (wrapped++ & 3) mixed -= (ulong)b * b >> 20;
  if (mixed > 0) z[i] = mixed;
}
