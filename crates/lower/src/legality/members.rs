//! Each member of a struct, and each lane of a vector, as a memory of its own.

use warpwright_ir::typed::{Operation, Value, member};
use warpwright_ir::{Action, Expr, Kernel, Op, Type};
use warpwright_prepare::access::{Memory, Use};

/// `memories`, with one for each member of those that are stored to in parts, if there are any.
pub(super) fn by_member<'a>(kernel: &Kernel, memories: &[Memory<'a>]) -> Option<Vec<Memory<'a>>> {
    let is_parted = |memory: &Memory| {
        let is_part = |access: &Use| access.is_write() && access.statement.stores_to_member();
        memory.uses.iter().any(is_part)
            && memory.uses.iter().all(|it| it.name == memory.uses[0].name)
    };
    if !memories.iter().any(is_parted) {
        return None;
    }
    let mut all = Vec::new();
    for memory in memories {
        let name = memory.uses[0].name;
        let Some(ty) = kernel.variable(name).and_then(|it| it.dtype).filter(|_| is_parted(memory))
        else {
            all.push(Memory { uses: memory.uses.clone(), ..*memory });
            continue;
        };
        let whole = Value::variable(ty, name);
        let touched: Vec<_> = memory.uses.iter().map(|access| parts_of(access, &whole)).collect();
        for leaf in leaves(whole) {
            let covers = |parts: &[Value]| leaf.any(&mut |around| parts.contains(around));
            let own = memory.uses.iter().zip(&touched).filter(|(_, parts)| covers(parts));
            let uses: Vec<Use> = own.map(|(access, _)| access.clone()).collect();
            if uses.iter().any(Use::is_write) {
                all.push(Memory { uses, ..*memory });
            }
        }
    }
    Some(all)
}

/// The parts of `whole` that have none themselves.
fn leaves(whole: Value) -> Vec<Value> {
    let part = |ty: Type, op| leaves(Value::new(ty, op, [whole.clone()]));
    match whole.ty {
        Type::Struct(layout) => {
            layout.fields.iter().flat_map(|it| part(it.ty, Operation::Field(it.name))).collect()
        }
        Type::Vector(lane, lanes) => {
            (0..lanes).flat_map(|at| part(lane.into(), Operation::Lane(at))).collect()
        }
        _ => vec![whole],
    }
}

/// The parts of the element `whole` that `access` may touch.
fn parts_of(access: &Use, whole: &Value) -> Vec<Value> {
    let (statement, mut parts) = (access.statement, Vec::new());
    if access.is_write() {
        parts
            .extend(statement.assignees().iter().filter_map(|place| part_in(place, access, whole)));
    } else if !matches!(statement.action, Action::Code(_)) {
        let indices = statement.assignees().iter().flat_map(|place| element_of(place).args());
        let mut pending: Vec<&Expr> =
            statement.predicates.iter().chain(indices).chain(statement.value()).collect();
        while let Some(expr) = pending.pop() {
            parts.extend(part_in(expr, access, whole));
            pending.extend(element_of(expr).args());
        }
    }
    if parts.is_empty() { vec![whole.clone()] } else { parts }
}

/// The part of `whole` that `expr` names, if it is in the element of `access`.
fn part_in(expr: &Expr, access: &Use, whole: &Value) -> Option<Value> {
    if let Some(&Op::Field(name)) = expr.op() {
        return member(part_in(&expr.args()[0], access, whole)?, name).ok();
    }
    let is_it = access.indices.is_empty() || *expr.args() == *access.indices;
    (expr.own_name() == Some(access.name) && is_it).then(|| whole.clone())
}

/// `expr` without the members that are taken of it.
fn element_of(expr: &Expr) -> &Expr {
    if let Some(Op::Field(_)) = expr.op() { element_of(&expr.args()[0]) } else { expr }
}
