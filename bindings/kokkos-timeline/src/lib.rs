//! A Kokkos tool that writes a timeline for Perfetto.

warpwright_trace::export_tool!(warpwright_trace::record::open_timeline);
