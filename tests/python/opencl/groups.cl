// Local memory, barriers and atomics.
#include "common.h"
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

// -g 8,8 -l 4,4 --set n=8
__kernel void tiled_matmul(__global const float *a, __global const float *b, __global float *c, int n) {
  __local float left[TILE][TILE], right[TILE][TILE];
  int row = get_global_id(1), column = get_global_id(0), y = get_local_id(1), x = get_local_id(0);
  float sum = 0.0f;
  for (int start = 0; start < n; start += TILE) {
    left[y][x] = AT(a, row, start + x, n);
    right[y][x] = AT(b, start + y, column, n);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; ++k) sum += left[y][k] * right[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  AT(c, row, column, n) = sum;
}

// -g 128 -l 64 --set n=100
__kernel void tree_sum(__global const double *x, __global double *sums, __local double *partial, uint n) {
  uint lane = get_local_id(0);
  partial[lane] = get_global_id(0) < n ? x[get_global_id(0)] : 0.0;
  for (uint width = get_local_size(0) / 2; width > 0; width >>= 1) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane < width) partial[lane] += partial[lane + width];
  }
  if (lane == 0) sums[get_group_id(0)] = partial[0];
}

static uint scan_group(__local uint *values, uint own) {
  uint lane = get_local_id(0);
  values[lane] = own;
  for (uint distance = 1; distance < get_local_size(0); distance *= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    uint earlier = lane >= distance ? values[lane - distance] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    values[lane] += earlier;
  }
  return values[lane] - own;
}

// -g 128 -l 64
__kernel void compact(__global const float *x, __global float *kept, __local uint *scratch) {
  float value = x[get_global_id(0)];
  uint place = scan_group(scratch, value > 0);
  if (value > 0 && place < 20) kept[get_group_id(0) * get_local_size(0) + place] = value;
}

// -g 128 -l 64
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void bitonic_sort(__global int *keys) {
  __local int sorted[64];
  uint lane = get_local_id(0);
  sorted[lane] = keys[get_global_id(0)];
  for (uint run = 2; run <= 64; run <<= 1)
    for (uint gap = run / 2; gap; gap >>= 1) {
      barrier(CLK_LOCAL_MEM_FENCE);
      uint other = lane ^ gap;
      if (other > lane && (sorted[lane] > sorted[other]) == !(lane & run)) {
        int held = sorted[lane];
        sorted[lane] = sorted[other];
        sorted[other] = held;
      }
    }
  barrier(CLK_LOCAL_MEM_FENCE);
  keys[get_global_id(0)] = sorted[lane];
}

// -g 64 -l 32 --set n=200 --length pixels=200 --range pixels=0:256
__kernel void histogram(__global const uchar *pixels, volatile __global uint *bins, int n) {
  __local uint own[16];
  if (get_local_id(0) < 16) own[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int at = get_global_id(0); at < n; at += get_global_size(0)) atomic_inc(&own[pixels[at] >> 4]);
  barrier(CLK_LOCAL_MEM_FENCE);
  if (get_local_id(0) < 16 && own[get_local_id(0)] > 5) atomic_add(bins + get_local_id(0), own[get_local_id(0)]);
}

// -g 64 -l 16 --set tickets=0 --set total=0
__kernel void ticket_queue(__global int *tickets, __global ulong *total, __global int *extremes, __global float *last) {
  int ticket = atomic_inc(tickets);
  if (ticket % 3 == 0) atom_add(total, (ulong)ticket << 33);
  if (ticket < 10) atomic_min(extremes, -ticket); else atomic_max(extremes + 1, ticket);
  if (atomic_cmpxchg(tickets + 1, 0, 1) == 0) atomic_xchg(last, 1.5f);
}

// -g 64 -l 32 --set rows=6 --set columns=64 --length wall=384 --range wall=0:10
__kernel void shortest_path(__global const int *wall, __global int *costs, __local int *previous, int rows, int columns) {
  int lane = get_local_id(0), last = get_local_size(0) - 1, cost = 0;
  for (int row = 0;; ++row) {
    previous[lane] = cost;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row == rows) break;
    int left = previous[max(lane - 1, 0)], right = previous[min(lane + 1, last)];
    if (left < cost) cost = left;
    if (right < cost) cost = right;
    cost += AT(wall, row, get_global_id(0), columns);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  costs[get_global_id(0)] = cost;
}

// -g 64 -l 16
__kernel void staged_copy(__global const float *x, __global float *y) {
  __local float staged[16];
  size_t start = get_group_id(0) * 16;
  event_t copied = async_work_group_copy(staged, x + start, 16, 0);
  wait_group_events(1, &copied);
  if (staged[15 - get_local_id(0)] > 0) y[get_global_id(0)] = staged[get_local_id(0)];
}

// -g 8,8 -l 4,4 --set width=8 --set height=8
__kernel void transpose(__global const float *from, __global float *to, int width, int height) {
  __local float tile[TILE * (TILE + 1)];
  int x = get_local_id(0), y = get_local_id(1);
  AT(tile, y, x, TILE + 1) = AT(from, get_global_id(1), get_global_id(0), width);
  barrier(CLK_LOCAL_MEM_FENCE);
  AT(to, get_group_id(0) * TILE + y, get_group_id(1) * TILE + x, height) = AT(tile, x, y, TILE + 1);
}
