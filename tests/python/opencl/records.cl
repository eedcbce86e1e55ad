// Structs, unions and pointers.
#include "common.h"

typedef float real;
typedef struct { real latitude, longitude; } Position;
typedef struct { int first, count; } Node;
typedef struct { char kind; Position centre; float3 colour; double weights[2]; } Site;
typedef struct { struct { ushort rows, columns; } shape; Site sites[2]; long bias; } Plan;
typedef struct __attribute__((packed)) { uchar tag; int value; short extra; } Packet;
typedef union { float number; uint bits; uchar bytes[4]; } Word;
typedef struct { __global const float *start; int step; } View;
enum Colour { RED, GREEN = 5 };

// -g 64 -l 16 --set n=60
__kernel void nearest_neighbour(__global const Position *positions, __global real *distances, int n, real latitude, real longitude) {
  int i = get_global_id(0);
  if (i < n) {
    __global const Position *position = positions + i;
    distances[i] = sqrt(SQUARE(latitude - position->latitude) + SQUARE(longitude - position->longitude));
  }
}

// -g 64 -l 16 --range nodes=0:8 --range frontier=0:2 --range visited=0:2
__kernel void breadth_first(__global const Node *nodes, __global const int *edges, __global const char *frontier, __global const char *visited, __global int *reached) {
  int i = get_global_id(0);
  if (!frontier[i]) return;
  Node node = nodes[i];
  for (int edge = node.first; edge < node.first + node.count; ++edge)
    if (!visited[edges[edge]]) reached[i] += edges[edge];
}

static Position between(Position a, Position b) {
  a.latitude = (a.latitude + b.latitude) / 2;
  a.longitude = (a.longitude + b.longitude) / 2;
  return a;
}

// -g 64 -l 16
__kernel void nested_structs(Plan plan, __global Site *sites, __constant Position *offsets) {
  Site own = sites[get_global_id(0)];
  for (int row = 0; row < plan.shape.rows % 5 + 1; ++row) {
    Site *other = &plan.sites[row & 1];
    if (between(own.centre, other->centre).latitude > own.centre.latitude) own.weights[row & 1] += other->colour.y;
    if (own.kind > plan.bias || other->weights[1] < own.weights[0]) own.centre = between(offsets[row], own.centre);
  }
  sites[get_global_id(0)] = own;
}

// -g 64 -l 16
__kernel void packed_records(__global Packet *packets, __global const float *x) {
  size_t i = get_global_id(0);
  Word word = {x[i]};
  enum Colour colour = word.bits >> 31 ? GREEN : RED;
  if (packets[i].value > packets[i].extra) packets[i].value = word.bits;
  if (word.bytes[2] > 127 && colour == GREEN) packets[i].tag = "abc"[i % 3];
}

static float view_sum(const View *view, int count) {
  float sum = 0;
  for (__global const float *at = view->start, *end = at + count * view->step; at != end; at += view->step)
    if (*at > 0) sum += *at;
  return sum;
}

// -g 16 -l 8 --length a=64 --length b=64
__kernel void pointers_in_memory(__global const float *a, __global const float *b, __global float *sums) {
  int i = get_global_id(0);
  View views[2] = {{a + i, 16}, {b + 63 - i, -1}};
  __global const float *chosen = i & 1 ? a : b, *none = 0;
  if (chosen + i - a == i || none) sums[i] = view_sum(&views[i % 3 == 0], 4);
  else if (((size_t)chosen & 3) == 0) sums[i] = *(__global const float *)((size_t)chosen + 4);
}

// -g 64 -l 16 --set features=3 --set clusters=5 --length points=192
__kernel void nearest_cluster(__global const float *points, __constant float *centres, __global int *membership, int features, int clusters) {
  float distances[8] = {0}, least = FLT_MAX;
  for (int cluster = 0; cluster < clusters; ++cluster) {
    for (int feature = 0; feature < features; ++feature)
      distances[cluster] += fabs(AT(points, feature, get_global_id(0), get_global_size(0)) - AT(centres, cluster, feature, features));
    if (distances[cluster] < least) {
      least = distances[cluster];
      membership[get_global_id(0)] = cluster;
    }
  }
}

// -g 8 -l 4 --set starts=0,2,2,5,6,9,12,12,16 --length columns=16 --length values=16
__kernel void sparse_rows(__global const int *starts, __global const int *columns, __global const float *values, __global const float *restrict x, __global float *restrict y) {
  int row = get_global_id(0);
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  if (row == 1) printf("row %d is empty\n", row);
  y[row] = sum;
}
