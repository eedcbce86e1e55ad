//! A rough measure of one launch, by which the runtime decides on threads.

use warpwright_ir::{Expr, LoopTag, Name, Op, Statement};

use crate::Input;
use crate::bounds::extreme;
use crate::outline::{Node, Shape};

/// What a loop counts as when its bounds are read from memory.
const UNKNOWN_LENGTH: i64 = 32;

/// A statement counts once more for every so many operations in it.
const OPERATIONS_PER_STATEMENT: i64 = 16;

/// A function call or an atomic update counts as this many operations.
const OPERATIONS_PER_CALL: i64 = 64;

/// A statement on vectors counts as this many, for the memory that it moves.
const STATEMENTS_PER_VECTOR: i64 = 4;

/// The statements' weights, times the boxes around their loops.
pub(crate) fn estimate(
    input: &Input,
    shapes: &[Shape],
    nodes: &[Node],
    host_loops: &[Name],
) -> Expr {
    let mut weights = vec![0; shapes.len()];
    for node in nodes {
        node.for_each_run(&mut |run| {
            weights[run.shape] += run.statements.iter().map(|s| weight(s)).sum::<i64>()
        });
    }
    let length = |name| {
        let is_vector = input.has_vectors && input.kernel.loop_tag(name) == Some(LoopTag::Vector);
        match input.space.extent(name) {
            Ok(_) if is_vector => Expr::Int(STATEMENTS_PER_VECTOR),
            Ok(extent) => extreme("min", &extent.limits),
            Err(_) => Expr::Int(UNKNOWN_LENGTH),
        }
    };
    let term = |(shape, weight): (&Shape, i64)| {
        shape
            .loops
            .iter()
            .filter(|name| !host_loops.contains(name))
            .fold(Expr::Int(weight), |term, name| term * length(name))
    };
    Expr::node(Op::Sum, shapes.iter().zip(weights).map(term))
}

/// How many plain statements this one is worth.
pub(crate) fn weight(statement: &Statement) -> i64 {
    let mut operations = 0;
    for expr in statement.exprs() {
        expr.for_each(&mut |part| {
            operations +=
                if matches!(part.op(), Some(Op::Call(_))) { OPERATIONS_PER_CALL } else { 1 }
        });
    }
    1 + operations / OPERATIONS_PER_STATEMENT
}
