//! A rough count of the values that one work item holds at once.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use warpwright_ir::{Expr, Item, Name, Result, Unit};

use crate::counted_kernel;

/// The most distinct scalars, elements and sequential loop counters that one loop body uses, together
/// with those that the bodies around it have used before it.
pub fn estimate_registers(unit: &Unit, entry: Name) -> Result<usize> {
    let kernel = warpwright_prepare::linearize(&counted_kernel(unit, entry)?, &unit.callables)?;
    let positions = kernel.statement_positions();
    let is_held = |name: Name| match kernel.loop_tag(name) {
        Some(tag) => !tag.is_hardware(),
        None => kernel.is_loop(name) || kernel.variable(name).is_some(),
    };
    let mut held = IndexSet::<&Expr, FxBuildHasher>::default();
    let (mut outer_counts, mut most) = (Vec::new(), 0);
    for item in kernel.linearization.iter().flat_map(|items| items.iter()) {
        match item {
            Item::Enter(_) | Item::Call(_) => outer_counts.push(held.len()),
            Item::Leave(_) | Item::Return(_) => held.truncate(outer_counts.pop().unwrap_or(0)),
            Item::Run(id) => {
                for expr in kernel.statements[positions[id]].exprs() {
                    expr.for_each(&mut |it| {
                        held.extend(it.own_name().is_some_and(is_held).then_some(it))
                    });
                }
                most = most.max(held.len());
            }
            Item::Barrier(_) => {}
        }
    }
    Ok(most)
}
