// Floating point, built-in functions and vectors.
#include "common.h"

__constant float WEIGHTS[3][3] = {{0.0625f, 0.125f, 0.0625f}, {0.125f, -0.25f, 0.125f}, {0.0625f, 0.125f, 0.0625f}};

static float normal_tail(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

// -g 64 -l 16 --range spot=10:50 --range strike=10:50 --set rate=0.02 --set sigma=0.3
__kernel void option_prices(__global const float *spot, __global const float *strike, __global float *call, float rate, float sigma) {
  int i = get_global_id(0);
  float d = (log(spot[i] / strike[i]) + rate + 0.5f * SQUARE(sigma)) / sigma;
  float price = spot[i] * normal_tail(d) - strike[i] * exp(-rate) * normal_tail(d - sigma);
  if (price > 5.0f) call[i] = price; else call[i] = fmax(price, 0.0f) + pown(sigma, 3);
}

// -g 8,8 -l 4,2 --set most=12
__kernel void mandelbrot(__global int *depths, int most) {
  double2 c = (double2)(get_global_id(0) / 4.0 - 1.5, get_global_id(1) / 4.0 - 1.0), z = c;
  int depth = 0;
  while (depth < most && dot(z, z) < 4.001) {
    z = (double2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
    ++depth;
  }
  AT(depths, get_global_id(1), get_global_id(0), get_global_size(0)) = depth;
}

// -g 32 -l 16 --set n=32
__kernel void nbody(__global const float4 *bodies, __global float4 *forces, int n) {
  float4 own = bodies[get_global_id(0)];
  float3 force = 0;
  for (int j = 0; j < n; ++j) {
    float3 apart = bodies[j].xyz - own.xyz;
    if (j == get_global_id(0) || length(apart) > 40.0f) continue;
    force += apart * bodies[j].w * rsqrt(dot(apart, apart) + 0.01f);
  }
  forces[get_global_id(0)] = (float4)(cross(force, normalize(own.xyz)), own.w);
}

// -g 8,8 -l 4,4 --set width=8 --set height=8 --range image=0:256
__kernel void convolve(__global const uchar4 *image, __global uchar4 *blurred, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1);
  float4 sum = 0.0f;
  for (int dy = -1; dy <= 1; ++dy)
    for (int dx = -1; dx <= 1; ++dx) {
      uchar4 pixel = AT(image, CLAMP(y + dy, 0, height - 1), CLAMP(x + dx, 0, width - 1), width);
      sum = mad(convert_float4(pixel), WEIGHTS[dy + 1][dx + 1], sum);
    }
  if (any(sum > 90.0f)) AT(blurred, y, x, width) = convert_uchar4_sat_rte(sum);
}

// -g 4,4,4 -l 2,2,2
__kernel void heat_3d(__global const float *old, __global float *new, __constant float *rates) {
  int x = get_global_id(0), y = get_global_id(1), z = get_global_id(get_work_dim() - 1), n = get_global_size(0);
  int at = (z * n + y) * n + x;
  bool is_edge = !x || !y || !z || x == n - 1 || y == n - 1 || z == n - 1;
  new[at] = is_edge ? old[at] : old[at] + rates[z] * (old[at - 1] + old[at + 1] + old[at - n] + old[at + n * n] - 4 * old[at]);
}

// -g 32 -l 8 --length x=256 --length y=256
__kernel void wide_vectors(__global const int *x, __global int *y) {
  size_t i = get_global_id(0);
  int8 v = vload8(i, x) - 16;
  int8 picked = v < 0 ? -v / 3 : v << 2;
  short4 halves = convert_short4(picked.lo) % (short4)(7) - convert_short4(picked.odd);
  uint2 bits = as_uint2(halves);
  if (all(halves < (short4)(4)) || popcount(bits.x) > 20) picked = select(picked, v.s76543210, v >> 31);
  for (int lane = 0; lane < 8; ++lane)
    if (picked[lane] > 30) y[8 * i + lane] = rotate(picked[lane], 3);
  if (abs(v.s3) > clz(bits.y)) vstore8(picked, i, y);
}

// -g 64 -l 16 --range angles=-3:3
__kernel void pointer_results(__global const float *angles, __global float *parts, __global half *packed) {
  size_t i = get_global_id(0);
  float cosine, whole;
  int exponent;
  float sine = sincos(angles[i], &cosine);
  if (fract(angles[i], &whole) > 0.5f && cosine > 0) modf(sine, parts + i);
  frexp(angles[i], &exponent);
  if (exponent > 0 || isnan(sqrt(whole))) vstore_half(-sine, i, packed);
  if (vload_half(i, packed) < 0) parts[i] = (uint)(angles[i] + 3) + (float)(int)whole;
}

// -g 64 -l 16 --set draws=12
__kernel void monte_carlo(__global uint *hits, uint seed, int draws) {
  uint state = scramble(seed + 1 + (uint)get_global_id(0) * 2654435761u), inside = 0;
  for (int draw = 0; draw < draws; ++draw) {
    ulong x = (state = scramble(state)) >> 8, y = (state = scramble(state)) >> 8;
    if (x * x + y * y < 1UL << 48) ++inside;
    if (mul_hi(state, 5u) == 0) break;
  }
  hits[get_global_id(0)] = inside;
}

// Oclgrind turns an assignment to one lane into a scalar store.
// -g 64 -l 16
__kernel void assigns_lanes(__global float4 *v) {
  float4 own = v[get_global_id(0)];
  if (own.x > own.y) own.x = own.y;
  own.w = 1.0f;
  v[get_global_id(0)] = own;
}
