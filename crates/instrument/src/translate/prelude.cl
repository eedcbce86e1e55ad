// A pointer carries the bounds of its object, which the optimizer folds away or hoists.
typedef struct { __private uchar *base; ulong offset, size; uint object; } ww_private;
typedef struct { __global uchar *base; ulong offset, size; uint object; } ww_global;
typedef struct { __constant uchar *base; ulong offset, size; uint object; } ww_constant;
typedef struct { __local uchar *base; ulong offset, size; uint object; } ww_local;

#define WW_UNBOUNDED (~0UL)
#define WW_AT(p) ((p).base + (p).offset)
#define WW_SHIFT(type, p, bytes) ((type){(p).base, (p).offset + (bytes), (p).size, (p).object})
#define WW_ALLOWS(p, bytes, site) ww_allows(ww, (p).offset, (p).size, (p).object, bytes, site)
#define WW_HELPER __attribute__((always_inline))

typedef struct {
  ulong count[WW_COUNTERS + 1];
  uchar faults;
  uint overruns;  // How many there were, or without notes whether there was one.
  __global uint *notes;
  __local uchar *shared[WW_SHARED + 1];
  ww_global buffers[WW_BUFFERS + 1];
} ww_state;

// After an overrun the counts mean nothing, and a loop might never end. Leaving at once also spares
// a CPU most of its masks. Notes go on for a while, to learn how long the arrays have to be.
#ifdef WW_NOTES
#define WW_GIVES_UP (ww->overruns > 256)
#else
#define WW_GIVES_UP (ww->overruns != 0)
#endif

// A pointer that was kept in memory or as an integer gets back the bounds of the buffer it is in.
WW_HELPER ww_global ww_find(ww_state *ww, ww_global pointer) {
  ulong address = (size_t)pointer.base;
#pragma unroll
  for (int at = 0; at < WW_BUFFERS; ++at) {
    ulong offset = address - (size_t)ww->buffers[at].base;
    if (offset <= ww->buffers[at].size) pointer = WW_SHIFT(ww_global, ww->buffers[at], offset);
  }
  return pointer;
}

// An odd site is a store.
WW_HELPER bool ww_allows(ww_state *ww, ulong offset, ulong size, uint object, ulong bytes, uint site) {
  bool inside = (size == WW_UNBOUNDED ? 0 : offset) < (size >= bytes ? size - bytes + 1 : 0);
#ifndef WW_NOTES
  ww->overruns |= !inside;
#else
  // Whether it is read, whether written, the first bad site, whether underrun, and the size needed.
  __global uint *note = ww->notes + 5 * object;
  if (!note[site & 1]) note[site & 1] = 1;
  if (!inside) {
    ww->overruns = add_sat(ww->overruns, 1U);
    atomic_max(note + 2, ~site);
    if ((long)offset < 0) note[3] = 1;
    else atomic_max(note + 4, convert_uint_sat(offset + bytes));
  }
#endif
  return inside;
}

// 64-bit atomics are optional, so a total is two halves with a carry.
WW_HELPER void ww_flush(__global uint *total, __global uchar *slot, ulong count) {
#ifdef WW_SLOTS
  *slot = (uchar)count;
  count &= ~0xffUL;
#endif
  uint high = (uint)(count >> 32), low = (uint)count;
  if (low) high += atomic_add(total, low) > ~low;
  if (high) atomic_add(total + 1, high);
}
