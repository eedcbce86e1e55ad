//! Giving an array that is reached by `a[[position]]` one axis, so that the checks can compare positions.

use warpwright_ir::edit::map_exprs;
use warpwright_ir::{Expr, Kernel, NameSet, Op, Shape};
use warpwright_prepare::access::{Memory, Use, UseKind};

/// The arrays among `memories` that have a use without indices.
pub(super) fn unindexed(kernel: &Kernel, memories: &[Memory]) -> NameSet {
    let is_unindexed = |access: &&Use| {
        access.indices.is_empty()
            && access.kind != UseKind::Bound
            && kernel.variable(access.name).is_some_and(|variable| variable.rank() != Some(0))
    };
    memories.iter().flat_map(|memory| &memory.uses).filter(is_unindexed).map(|it| it.name).collect()
}

/// `kernel` with positions for the indices of `arrays`, if it reaches any of them by position.
pub(super) fn by_position(kernel: &Kernel, arrays: &NameSet) -> Option<Kernel> {
    if arrays.is_empty() {
        return None;
    }
    let (mut result, mut has_flat) = (kernel.clone(), false);
    let mut positioned = |part: Expr| {
        let Some(array) =
            part.own_name().filter(|&it| arrays.contains(it)).and_then(|it| kernel.variable(it))
        else {
            return part;
        };
        match part.op() {
            Some(Op::FlatSubscript(name)) => {
                has_flat = true;
                part.with_op(Op::Subscript(*name))
            }
            // Without a layout, it may be any element.
            Some(Op::Subscript(name)) => array
                .position(part.args(), false)
                .map_or(Expr::Var(*name), |position| Expr::subscript(*name, [position])),
            _ => part,
        }
    };
    map_exprs(&mut result, |expr| expr.rewrite(&mut positioned));
    for name in arrays {
        let array = result.variable_mut(name)?;
        (array.shape, array.axes) = (Shape::Known(vec![None]), None);
    }
    has_flat.then_some(result)
}
