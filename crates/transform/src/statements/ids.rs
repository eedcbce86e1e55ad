//! `remove_instructions` and `replace_instruction_ids`: statements go or change their ids, and
//! what refers to them follows.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use warpwright_ir::edit::{loops_of, remove_unused_loops};
use warpwright_ir::{Diagnostic, Kernel, Name, NameMap, Result, Shared, Statement};

use crate::options::{ByName, Names, Query};

/// The options of [`remove_instructions`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct RemoveInstructions {
    /// The ids of statements to remove.
    pub insn_ids: Names,
    /// A query for more of them.
    pub insn_match: Option<Query>,
}

/// Removes statements, and the loops that only they used. Whatever depended on one of them depends
/// on what it did.
pub fn remove_instructions(kernel: &Kernel, step: &RemoveInstructions) -> Result<Kernel> {
    let positions = kernel.statement_positions();
    let mut selected =
        step.insn_match.as_ref().map_or(Ok(Vec::new()), |query| query.select(kernel))?;
    for &id in step.insn_ids.iter() {
        selected.push(positions.get(&id).map_or_else(|| kernel.find_statement(id), |&at| Ok(at))?);
    }
    without_statements(kernel, &selected)
}

/// [`remove_instructions`] for the statements at the positions `selected`.
pub(crate) fn without_statements(kernel: &Kernel, selected: &[usize]) -> Result<Kernel> {
    let removed: NameMap<&Statement> =
        selected.iter().map(|&at| (kernel.statements[at].id, &*kernel.statements[at])).collect();
    let kept = kernel.statements.iter().filter(|statement| !removed.contains_key(&statement.id));
    let mut result = Kernel { statements: kept.cloned().collect(), ..kernel.clone() };
    for statement in result.statements.iter_mut().filter(|statement| refers_to(statement, &removed))
    {
        let (mut seen, mut pending) = (FxHashSet::default(), statement.depends_on.to_vec());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                pending.extend(removed.get(&id).into_iter().flat_map(|gone| &gone.depends_on));
            }
        }
        seen.remove(&statement.id);
        statement.depends_on = seen.into_iter().filter(|id| !removed.contains_key(id)).collect();
        statement.no_sync_with.retain(|(id, _)| !removed.contains_key(id));
    }
    let mut vacated = FxHashSet::default();
    for statement in removed.values() {
        vacated.extend(&loops_of(kernel, statement)?);
    }
    for name in result.statements.iter().flat_map(|statement| &statement.within) {
        vacated.remove(&name);
    }
    if !vacated.is_empty() {
        remove_unused_loops(&mut result, vacated, kernel)?;
    }
    Ok(result)
}

/// The options of [`replace_instruction_ids`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReplaceInstructionIds {
    /// For each old id, the ids that references to it become. Its statement takes the first.
    pub replacements: ByName<Names>,
}

/// Renames statements, and redirects the dependencies on them.
pub fn replace_instruction_ids(kernel: &Kernel, step: &ReplaceInstructionIds) -> Result<Kernel> {
    let replacements = step.replacements.iter().map(|(old, new)| (*old, new.to_vec())).collect();
    let mut result = kernel.clone();
    let mut ids = FxHashSet::default();
    for statement in result.statements.iter_mut() {
        replace_ids(statement, &replacements);
        if !ids.insert(statement.id) {
            return Err(Diagnostic::error(format!(
                "two statements would have the id `{}`",
                statement.id
            )));
        }
    }
    Ok(result)
}

/// [`replace_instruction_ids`] on one statement.
pub(crate) fn replace_ids(statement: &mut Shared<Statement>, replacements: &NameMap<Vec<Name>>) {
    if let Some(&id) = replacements.get(&statement.id).and_then(|new| new.first()) {
        statement.id = id;
    }
    if refers_to(statement, replacements) {
        let new = |id: Name| replacements.get(&id).cloned().unwrap_or_else(|| vec![id]);
        statement.depends_on = statement.depends_on.iter().flat_map(new).collect();
        let waivers = statement.no_sync_with.iter();
        statement.no_sync_with = waivers
            .flat_map(|&(id, scope)| new(id).into_iter().map(move |id| (id, scope)))
            .collect();
    }
}

fn refers_to<T>(statement: &Statement, ids: &NameMap<T>) -> bool {
    let waived = statement.no_sync_with.iter().map(|(id, _)| *id);
    statement.depends_on.iter().chain(waived).any(|id| ids.contains_key(&id))
}
