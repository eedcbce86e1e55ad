//! A Kokkos tool that sums up the times of each kernel.

warpwright_trace::export_tool!(warpwright_trace::record::open_timer);
