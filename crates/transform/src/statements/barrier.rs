//! `add_barrier`: a barrier between two sets of statements.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Action, Kernel, Name, Result, Scope, Statement};
use warpwright_prepare::Mark;

use super::select_some;
use crate::options::{Label, Names, OneOrMany, Query};

/// The options of [`add_barrier`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct AddBarrier {
    /// The statements that come before it; by default, none.
    pub insn_before: Option<Query>,
    /// The statements that come after it; by default, none.
    pub insn_after: Option<Query>,
    /// What its id is made from; by default `g_barrier` or `l_barrier`.
    pub id_based_on: Option<Name>,
    /// Its tags.
    pub tags: OneOrMany<Label>,
    /// Who waits; by default, all groups.
    pub synchronization_kind: Option<Scope>,
    /// The memory that it orders; by default, that which those who wait share.
    pub mem_kind: Option<Scope>,
    /// The loops around it.
    pub within_inames: Names,
}

/// Adds a barrier statement, with dependencies that put it in its place.
pub fn add_barrier(kernel: &Kernel, step: &AddBarrier) -> Result<Kernel> {
    step.within_inames.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    let select = |query: &Option<Query>| {
        query.as_ref().map_or(Ok(Vec::new()), |query| select_some(kernel, query))
    };
    let (before, after) = (select(&step.insn_before)?, select(&step.insn_after)?);
    let sync = step.synchronization_kind.unwrap_or(Scope::Global);
    let default_id = if sync == Scope::Global { "g_barrier" } else { "l_barrier" };
    let id = kernel.fresh_ids().fresh(step.id_based_on.map_or(default_id, Name::as_str));
    let barrier = Statement {
        within: step.within_inames.to_set(),
        within_is_final: true,
        depends_on: before.iter().map(|&position| kernel.statements[position].id).collect(),
        depends_on_is_final: true,
        tags: step
            .tags
            .iter()
            .map(|label| label.0.clone())
            .chain([Mark::AddedBarrier.tag()])
            .collect(),
        ..Statement::new(id, Action::Barrier { sync, memory: step.mem_kind.unwrap_or(sync) })
    };
    let mut result = kernel.clone();
    after.iter().for_each(|&position| _ = result.statements[position].depends_on.insert(id));
    result.statements.push(barrier.into());
    Ok(result)
}
