// Each work-item adds up 256 slots, two at a time in each half of a word.
__kernel void ww_sum(__global const uint16 *slots, __global uint *sums, ulong count) {
  size_t item = get_global_id(0);
  if (item >= count) return;
  uint16 all = 0;
  for (int part = 0; part < 4; ++part) {
    uint16 words = slots[4 * item + part];
    all += (words & 0x00ff00ffU) + (words >> 8 & 0x00ff00ffU);
  }
  uint8 eight = all.lo + all.hi;
  uint4 four = eight.lo + eight.hi;
  uint halves = four.x + four.y + four.z + four.w;
  sums[item] = (halves & 0xffffU) + (halves >> 16);
}
