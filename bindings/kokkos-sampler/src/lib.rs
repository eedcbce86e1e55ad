//! A Kokkos tool that samples kernels for another, and fences only around samples.

use warpwright_trace::{export_tool, sampler};

export_tool!(sampler::open, skips = sampler::skips, skips_by_name = sampler::skips_by_name);
