//! Steps that set a statement's tags, priority, loops or predicates.

use serde::{Deserialize, Serialize};
use warpwright_ir::{Diagnostic, Kernel, Result};

use super::edit_statements;
use crate::options::{Formula, Label, Names, OneOrMany, Query};

/// The options of [`tag_instructions`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TagInstructions {
    /// The tags to add.
    pub new_tag: OneOrMany<Label>,
    /// The statements to tag.
    #[serde(default)]
    pub within: Query,
}

/// Adds tags to statements.
pub fn tag_instructions(kernel: &Kernel, step: &TagInstructions) -> Result<Kernel> {
    edit_statements(kernel, &step.within, |statement| {
        step.new_tag.iter().for_each(|label| statement.tags.insert(label.0.clone()));
        Ok(())
    })
}

/// The options of [`set_instruction_priority`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SetInstructionPriority {
    /// The statements to change.
    #[serde(default)]
    pub insn_match: Query,
    /// Among statements that are ready, the highest goes first.
    pub priority: i64,
}

/// Sets the priority of statements.
pub fn set_instruction_priority(kernel: &Kernel, step: &SetInstructionPriority) -> Result<Kernel> {
    edit_statements(kernel, &step.insn_match, |statement| {
        statement.priority = step.priority;
        Ok(())
    })
}

/// The options of [`add_inames_to_insn`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddInamesToInsn {
    /// The loops to add.
    pub inames: Names,
    /// The statements to change.
    #[serde(default)]
    pub insn_match: Query,
}

/// Puts statements in more loops, so that they run once for each of their iterations.
pub fn add_inames_to_insn(kernel: &Kernel, step: &AddInamesToInsn) -> Result<Kernel> {
    step.inames.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    edit_statements(kernel, &step.insn_match, |statement| {
        statement.within.extend(step.inames.iter().copied());
        Ok(())
    })
}

/// The options of [`remove_inames_from_insn`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemoveInamesFromInsn {
    /// The loops to leave.
    pub inames: Names,
    /// The statements to change.
    #[serde(default)]
    pub insn_match: Query,
}

/// Takes statements out of loops that they are in and do not mention.
pub fn remove_inames_from_insn(kernel: &Kernel, step: &RemoveInamesFromInsn) -> Result<Kernel> {
    step.inames.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
    edit_statements(kernel, &step.insn_match, |statement| {
        for &name in step.inames.iter() {
            if !statement.within.remove(name) {
                return Err(Diagnostic::error(format!("`{name}` is not around the statement")));
            }
            let is_in_a_rule = kernel.rules.values().any(|rule| rule.body.mentions(name));
            for expr in statement.exprs() {
                if expr.mentions(name) || (is_in_a_rule && kernel.expand(expr)?.mentions(name)) {
                    return Err(Diagnostic::error(format!(
                        "`{name}` is used by the statement, which cannot leave it"
                    ))
                    .help(
                        "if only a predicate uses it, call `remove_predicates_from_insn` first",
                    ));
                }
            }
            statement.written_nest.retain(|written| !written.iteration.mentions(name));
        }
        statement.within_is_final = true;
        Ok(())
    })
}

/// The options of [`remove_predicates_from_insn`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RemovePredicatesFromInsn {
    /// The conditions to drop.
    pub predicates: OneOrMany<Formula>,
    /// The statements to change.
    #[serde(default)]
    pub insn_match: Query,
}

/// Drops conditions from those statements that have them.
pub fn remove_predicates_from_insn(
    kernel: &Kernel,
    step: &RemovePredicatesFromInsn,
) -> Result<Kernel> {
    // Conditions compare as text, in which `(a + b) + c` and `a + b + c` are one.
    let unwanted: Vec<String> =
        step.predicates.iter().map(|predicate| predicate.to_string()).collect();
    edit_statements(kernel, &step.insn_match, |statement| {
        statement.predicates.retain(|predicate| !unwanted.contains(&predicate.to_string()));
        Ok(())
    })
}
