//! Warning of plain races. Generating code checks them exactly, and refuses.

use warpwright_ir::{Expr, Kernel, Op, WarningKind};

use crate::access::{Memory, UseKind, parallel_loops, race_id};

/// Warns of each store whose value depends on a parallel loop that its index lacks.
pub(super) fn warn(kernel: &Kernel, memories: &[Memory]) {
    if kernel.loops.is_empty() {
        return;
    }
    for memory in memories {
        for write in memory.uses.iter().filter(|access| access.kind == UseKind::Write) {
            let statement = write.statement;
            let is_data = |name| kernel.variable(name).is_some_and(|variable| !variable.is_value());
            let is_flat = |place: &&Expr| place.op() == Some(&Op::FlatSubscript(write.name));
            let positions = || statement.assignees().iter().filter(is_flat).flat_map(Expr::args);
            let mut loops = parallel_loops(kernel, statement, memory.space);
            loops.retain(|name| {
                !write.indices.iter().chain(positions()).chain(&statement.predicates).any(|expr| {
                    expr.any(&mut |part| {
                        part.own_name().is_some_and(|used| used == name || is_data(used))
                    })
                }) && statement.value().is_some_and(|value| value.mentions(name))
            });
            if !loops.is_empty() {
                let message = format!(
                    "`{}` stores to `{}` in all iterations of {loops} at once",
                    statement.id,
                    write.expr()
                );
                kernel.warn(WarningKind::WriteRace, &race_id(statement), message);
            }
        }
    }
}
