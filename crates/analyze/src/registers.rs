//! A rough count of the values that one work item holds at once.

use rustc_hash::FxHashSet;
use warpwright_ir::{Expr, Item, Name, Result, Unit};

use crate::grid::linearized;

/// The most distinct scalars, elements and sequential loop counters that the statements directly in
/// one loop body use.
pub fn estimate_registers(unit: &Unit, entry: Name) -> Result<usize> {
    let kernel = linearized(unit, entry)?;
    let positions = kernel.statement_positions();
    let is_held = |name: Name| match kernel.loop_tag(name) {
        Some(tag) => !tag.is_hardware(),
        None => kernel.is_loop(name) || kernel.variable(name).is_some(),
    };
    let (mut held, mut outer, mut most) = (FxHashSet::<&Expr>::default(), Vec::new(), 0);
    for item in kernel.linearization.iter().flat_map(|items| items.iter()) {
        match item {
            Item::Enter(_) | Item::Call(_) => outer.push(std::mem::take(&mut held)),
            Item::Leave(_) | Item::Return(_) => held = outer.pop().unwrap_or_default(),
            Item::Run(id) => {
                let mut hold =
                    |it| held.extend(Expr::own_name(it).is_some_and(is_held).then_some(it));
                kernel.statements[positions[id]].exprs().for_each(|expr| expr.for_each(&mut hold));
                most = most.max(held.len());
            }
            Item::Barrier(_) => {}
        }
    }
    Ok(most)
}
