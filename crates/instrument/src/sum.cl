// Each work-item adds up 128 slots.
__kernel void ww_sum(__global const uint4 *slots, __global ulong *sums, ulong count) {
  size_t item = get_global_id(0);
  if (item >= count) return;
  ulong4 sum = 0;
  for (int part = 0; part < 32; ++part) sum += convert_ulong4(slots[32 * item + part]);
  sums[item] = sum.x + sum.y + sum.z + sum.w;
}
