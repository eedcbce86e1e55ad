//! `add_dependency` and `add_nosync`: what orders two statements.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, Kernel, Name, Result, Statement, SyncScope};

use super::select_some;
use crate::options::{Query, id_or_query};
use crate::order::Dependencies;

/// The options of [`add_dependency`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddDependency {
    /// The statements that come second.
    #[serde(default)]
    pub insn_match: Query,
    /// The statements that come first: a query, or one id.
    #[serde(deserialize_with = "id_or_query")]
    pub depends_on: Query,
}

/// Makes some statements depend on others. None comes to depend on itself.
pub fn add_dependency(kernel: &Kernel, step: &AddDependency) -> Result<Kernel> {
    let first = select_some(kernel, &step.depends_on)?;
    let mut result = kernel.clone();
    for position in select_some(kernel, &step.insn_match)? {
        let others = first.iter().filter(|&&other| other != position);
        result.statements[position]
            .depends_on
            .extend(others.map(|&other| kernel.statements[other].id));
    }
    Ok(result)
}

/// The options of [`add_nosync`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddNosync {
    /// The barriers to waive.
    pub scope: SyncScope,
    /// The statements that come first: a query, or one id.
    #[serde(deserialize_with = "id_or_query")]
    pub source: Query,
    /// The statements that come second: a query, or one id.
    #[serde(deserialize_with = "id_or_query")]
    pub sink: Query,
    /// Whether to waive barriers from the sinks to the sources too.
    #[serde(default)]
    pub bidirectional: bool,
    /// Whether pairs count that neither a dependency nor a conflict of groups orders.
    #[serde(default)]
    pub force: bool,
    /// Whether it is fine for no pair to count.
    #[serde(default)]
    pub empty_ok: bool,
}

/// Waives barriers between each sink and the sources that it is ordered after.
pub fn add_nosync(kernel: &Kernel, step: &AddNosync) -> Result<Kernel> {
    let select = |query: &Query| {
        if step.empty_ok { query.select(kernel) } else { select_some(kernel, query) }
    };
    let (sources, sinks) = (select(&step.source)?, select(&step.sink)?);
    let dependencies = (!step.force).then(|| Dependencies::of(kernel));
    let mut result = kernel.clone();
    let mut waive = |position: usize, other: Name| {
        if !result.statements[position].no_sync_with.contains(&(other, step.scope)) {
            result.statements[position].no_sync_with.push((other, step.scope));
        }
    };
    let mut found_pair = false;
    for &sink in &sinks {
        let second = &kernel.statements[sink];
        let earlier = dependencies.as_ref().map(|all| all.before(second.id));
        for &source in &sources {
            let first = &kernel.statements[source];
            if earlier
                .as_ref()
                .is_none_or(|ids| ids.contains(&first.id) || in_conflict(first, second))
            {
                found_pair = true;
                waive(sink, first.id);
                if step.bidirectional {
                    waive(source, second.id);
                }
            }
        }
    }
    if !found_pair && !step.empty_ok {
        return Err(Diagnostic::error(format!(
            "nothing that matches `{}` depends on anything that matches `{}`",
            *step.sink, *step.source
        ))
        .help("pass `force=True` to waive barriers anyway, or `empty_ok=True`"));
    }
    Ok(result)
}

fn in_conflict(first: &Statement, second: &Statement) -> bool {
    let avoids = |a: &Statement, b: &Statement| {
        a.conflicts_with_groups.iter().any(|group| b.groups.contains(group))
    };
    avoids(first, second) || avoids(second, first)
}
