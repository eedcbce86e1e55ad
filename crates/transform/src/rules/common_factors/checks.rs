//! When a factor may move from the terms of a total to its reads.

use warpwright_ir::typed::{KernelScope, Literals, elaborate};
use warpwright_ir::{
    Action, Callables, Diagnostic, Expr, Kernel, Name, Result, Statement, Type, Variable,
};

use crate::data::check_own_values;

/// Refuses a total with a value or a read that the step cannot reach.
pub fn check_total(kernel: &Kernel, total: &Variable, users: &[&Statement]) -> Result<()> {
    let name = total.name;
    let refusal = |why: &str| {
        Diagnostic::error(format!("`{name}` {why}, so its factors cannot be collected"))
    };
    if total.as_temporary().is_some_and(|own| own.initializer.is_some()) {
        return Err(refusal("has an initializer"));
    }
    if kernel.size_names().contains(&name) {
        return Err(refusal("bounds a loop or an array"));
    }
    for user in users {
        let mut is_opaque = matches!(user.action, Action::Code(_));
        user.for_each_access(&mut |access| {
            let rank = access.indices.map_or(0, <[_]>::len);
            is_opaque |= access.name == name && (access.is_flat || total.check_rank(rank).is_err());
        });
        if is_opaque {
            return Err(user.blame(refusal("is used without an index for each axis")));
        }
    }
    check_own_values(kernel, total)
}

/// Refuses an increment that an integer total may round.
pub fn check_exact(kernel: &Kernel, total: &Variable, increment: &Statement) -> Result<()> {
    let scope = KernelScope { kernel, callables: &Callables::new() };
    let is_whole = |value| {
        elaborate(&scope, value, Literals::Meeting(None)).is_ok_and(|value| value.ty.is_integer())
    };
    if !total.dtype.is_some_and(Type::is_integer) || increment.value().is_some_and(is_whole) {
        return Ok(());
    }
    let message = format!("`{}` is an integer, and this sum is not known to be one", total.name);
    Err(increment.blame(Diagnostic::error(message).help("give its operands types first")))
}

/// Whether each iteration of the loops around `users` zeroes the elements of `total` that it uses.
/// `varies` tells the names whose values may differ between those iterations.
pub fn is_confined(total: Name, users: &[&Statement], varies: impl Fn(Name) -> bool) -> bool {
    let is_shared = |condition| users.iter().all(|user| user.predicates.contains(condition));
    let zeroings = users.iter().filter(|user| !user.read().contains(total));
    let mut accesses: Vec<Vec<Expr>> = Vec::new();
    for user in users {
        user.for_each_access(&mut |access| {
            let indices = access.indices.filter(|_| access.name == total);
            accesses.extend(indices.map(|own| own.iter().map(Expr::simplified_index).collect()));
        });
    }
    let agrees = |(first, other): (&Expr, &Expr)| {
        first == other || !first.names().union(&other.names()).iter().any(&varies)
    };
    zeroings.flat_map(|zeroing| &zeroing.predicates).all(is_shared)
        && accesses.iter().all(|other| accesses[0].iter().zip(other).all(agrees))
}
