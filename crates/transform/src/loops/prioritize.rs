//! `prioritize_loops` and `set_loop_priority`: how loops nest.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Kernel, Result, Shared};

use super::distinct;
use crate::options::Names;

/// The options of [`prioritize_loops`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PrioritizeLoops {
    /// The loops, outermost first.
    pub loop_priority: Names,
}

/// The options of [`set_loop_priority`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetLoopPriority {
    /// The loops, outermost first.
    pub loop_priority: Names,
}

/// Asks for the loops to nest in this order, beside what was asked before.
pub fn prioritize_loops(kernel: &Kernel, step: &PrioritizeLoops) -> Result<Kernel> {
    with_priority(kernel.clone(), &step.loop_priority)
}

/// Asks for the loops to nest in this order, in place of what was asked before.
pub fn set_loop_priority(kernel: &Kernel, step: &SetLoopPriority) -> Result<Kernel> {
    with_priority(Kernel { priorities: Shared::default(), ..kernel.clone() }, &step.loop_priority)
}

/// A name may be that of a loop which a later step makes.
fn with_priority(mut kernel: Kernel, order: &Names) -> Result<Kernel> {
    if !distinct(order)?.is_empty() && !kernel.priorities.contains(&order.0) {
        kernel.priorities.push(order.0.clone());
    }
    Ok(kernel)
}
