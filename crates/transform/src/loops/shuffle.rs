//! `shuffle_reduction`: lanes combine their values in registers.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Kernel, Name, Result, Shuffle, Space};
use warpwright_prepare::shuffled_lanes;

use crate::options::Names;

/// The options of [`shuffle_reduction`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShuffleReduction {
    /// Reduced loops that are tagged `l.0`.
    pub inames: Names,
}

/// Makes the reductions over these loops pass values from lane to lane within a sub-group, on a
/// device that can. On others they still go through local memory.
pub fn shuffle_reduction(kernel: &Kernel, step: &ShuffleReduction) -> Result<Kernel> {
    let space = Space::new(kernel);
    let check = |&name: &Name| kernel.find_loop(name).and_then(|_| shuffled_lanes(&space, name));
    step.inames.iter().try_for_each(|name| check(name).map(drop))?;
    let mut result = kernel.clone();
    for &name in step.inames.iter() {
        result.edit_loop(name, |entry| entry.shuffle = Some(Shuffle::Asked));
    }
    Ok(result)
}
