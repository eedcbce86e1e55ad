//! Lanes on a CPU.
//!
//! One thread runs a whole group. Between two barriers the lanes are independent, so they can run
//! in any order: each lane axis becomes loops around the barrier-free stretches. Axis 0 goes inside
//! the sequential loops, where the C compiler turns it into SIMD. A private variable that outlives
//! one such loop gets a copy for each lane.

mod copies;
mod forward;
mod lanes;
mod partials;

pub(crate) use copies::LaneCopies;
pub(crate) use forward::forward_indices;
pub(crate) use lanes::add_lane_loops;
pub(crate) use partials::gather_atomic_sums;
