//! A device's limits, and the check of a launch against them.

use serde::{Deserialize, Serialize};

use super::{DeviceError, DeviceResult, Grid};

/// What a launch may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Groups along each axis.
    pub groups: [u64; 3],
    /// Lanes along each axis.
    pub lanes: [u64; 3],
    /// Lanes in a group.
    pub lane_count: u64,
    /// Local memory of a group.
    pub local_bytes: u64,
    /// Private memory of a lane, which on the CPU is stack space.
    pub private_bytes: u64,
    /// Private memory of all lanes of a group, which share one stack on OpenCL's CPU devices.
    pub group_private_bytes: u64,
    /// The largest allocation.
    pub allocation_bytes: u64,
}

impl Limits {
    /// Those of the host's threads.
    pub const CPU: Limits = Limits {
        groups: [u64::MAX; 3],
        lanes: [u64::MAX; 3],
        lane_count: u64::MAX,
        local_bytes: u64::MAX,
        // Kernels run on their caller's stack too, and Rust gives a thread 2 MiB.
        private_bytes: 1 << 20,
        group_private_bytes: u64::MAX,
        allocation_bytes: isize::MAX as u64,
    };

    /// Refuses a group that is too large, or that needs too much memory.
    pub fn check_group(
        &self,
        lanes: [u64; 3],
        local_bytes: u64,
        private_bytes: u64,
    ) -> DeviceResult<()> {
        let shrink = "split its loops into smaller pieces";
        for (axis, (size, limit)) in lanes.into_iter().zip(self.lanes).enumerate() {
            within(size, limit, format_args!("lanes along l.{axis}"), shrink)?;
        }
        let lane_count = Grid { groups: [1; 3], lanes }.lane_count();
        within(lane_count, self.lane_count, format_args!("lanes in a group"), shrink)?;
        let memories = [
            (local_bytes, self.local_bytes, "local memory"),
            (private_bytes, self.private_bytes, "private memory (stack space)"),
            (
                private_bytes.saturating_mul(lane_count),
                self.group_private_bytes,
                "private memory in a group",
            ),
        ];
        let to_global = "make its temporaries smaller, or give them the global address space";
        memories.into_iter().try_for_each(|(needed, limit, what)| {
            within(needed, limit, format_args!("bytes of {what}"), to_global)
        })
    }

    /// Refuses a grid with too many groups.
    pub fn check_groups(&self, groups: [u64; 3]) -> DeviceResult<()> {
        for (axis, (size, limit)) in groups.into_iter().zip(self.groups).enumerate() {
            let remedy = "give each group more work, or put the longest loop on g.0";
            within(size, limit, format_args!("groups along g.{axis}"), remedy)?;
        }
        let count = Grid { groups, lanes: [1; 3] }.group_count();
        within(count, i64::MAX as u64 / 2, format_args!("groups"), "give each group more work")
    }
}

fn within(
    needed: u64,
    limit: u64,
    what: std::fmt::Arguments<'_>,
    remedy: &str,
) -> DeviceResult<()> {
    if needed <= limit {
        return Ok(());
    }
    Err(DeviceError::Limit(format!(
        "it needs {needed} {what}, but the device allows {limit}: {remedy}"
    )))
}
