//! Pairs of uses whose order does not matter: those that the user waives, and updates that commute.

use warpwright_ir::typed::{KernelScope, Literals, elaborate};
use warpwright_ir::{Callables, Expr, Kernel, Op, Statement, Type};
use warpwright_prepare::access::{Memory, Use, order_id, race_id};

/// Whether the user has said that the order of the two uses does not matter.
pub(super) fn is_waived(kernel: &Kernel, memory: &Memory, source: &Use, sink: &Use) -> bool {
    let waives = |a: &Statement, b: &Statement| {
        a.waives_sync(b.id, memory.scope()) || kernel.is_silenced(&race_id(a))
    };
    waives(source.statement, sink.statement)
        || waives(sink.statement, source.statement)
        || kernel.is_silenced(&order_id(source.name))
}

/// Whether the two belong to updates that give the same result in either order.
pub(super) fn commute(kernel: &Kernel, first: &Use, second: &Use) -> bool {
    update_of(kernel, first).is_some_and(|op| update_of(kernel, second) == Some(op))
}

/// The operation, if `access` is the `x` of `x = x + …`, `x*…`, `min` or `max`, and nothing else in
/// its statement reads `x`. Such updates commute.
pub(super) fn update_of<'k>(kernel: &Kernel, access: &Use<'k>) -> Option<&'k Op> {
    let statement = access.statement;
    let ([assignee], Some(value)) = (statement.assignees(), statement.value()) else { return None };
    let mut uses = value.args().iter().filter(|arg| arg.mentions(access.name));
    let is_update = uses.next() == Some(assignee)
        && uses.next().is_none()
        && *assignee == access.expr()
        && !statement.predicates.iter().any(|test| test.mentions(access.name));
    value.op().filter(|op| {
        is_update
            && match op {
                Op::Sum | Op::Product => !is_truncated(kernel, access, value),
                Op::Call(name) => matches!(name.as_str(), "min" | "max"),
                _ => false,
            }
    })
}

/// Whether `value` plainly is a float that is stored in an integer, which loses a fraction each time.
fn is_truncated(kernel: &Kernel, access: &Use, value: &Expr) -> bool {
    let scope = KernelScope { kernel, callables: &Callables::new() };
    kernel.variable(access.name).and_then(|it| it.dtype).is_some_and(Type::is_integer)
        && elaborate(&scope, value, Literals::Meeting(None)).is_ok_and(|it| !it.ty.is_integer())
}
