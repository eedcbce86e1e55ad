//! A Kokkos tool that prints each event.

warpwright_trace::export_tool!(warpwright_trace::record::open_logger);
