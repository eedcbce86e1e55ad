//! A kernel's order of execution, as a flat list.

use serde::{Deserialize, Serialize};

use crate::{Name, Scope};

/// One step of a linearized kernel.
///
/// Every `Run` lies between a `Call` and its `Return`, inside all of its statement's loops but those
/// of groups and lanes, which have no items. Loops outside a call run on the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Item {
    /// Starts the sub-kernel with this name.
    Call(Name),
    /// Ends it.
    Return(Name),
    /// Opens a loop.
    Enter(Name),
    /// Closes it.
    Leave(Name),
    /// Runs the statement with this id.
    Run(Name),
    /// Waits. A global barrier stands between two sub-kernels.
    Barrier(BarrierItem),
}

impl Item {
    /// The statement's id, if it runs one.
    pub fn statement(&self) -> Option<Name> {
        if let Item::Run(id) = self { Some(*id) } else { None }
    }
}

/// A barrier in a linearization.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BarrierItem {
    /// Who waits: the lanes of a group, or all groups.
    pub sync: Scope,
    /// The memory that it orders.
    pub memory: Scope,
    /// Why it is there.
    pub comment: String,
    /// The barrier statement that it stands for, unless it was inserted.
    pub statement: Option<Name>,
}
