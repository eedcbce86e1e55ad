//! Putting statements in order, with their barriers, and splitting them into sub-kernels.

mod axes;
mod barriers;
mod bounds;
mod hazards;
mod order;
mod queries;
mod races;
mod reach;
mod tree;

use warpwright_ir::{Callables, Item, Kernel, Result, Space, State, nest};

pub use self::queries::{
    global_barrier_order, most_recent_global_barrier, statements_by_subkernel, subkernels,
};
use self::tree::Node;
use crate::access::{Memory, positions_in_order, written_memories};

/// The kernel with its order of execution. It is preprocessed first, if it has not been.
pub fn linearize(kernel: &Kernel, callables: &Callables) -> Result<Kernel> {
    match kernel.state {
        State::Initial => linearize(&crate::preprocess_kernel(kernel, callables)?, callables),
        State::Linearized if kernel.linearization.is_some() => Ok(kernel.clone()),
        _ => linearize_in(&Space::new(kernel)),
    }
}

/// The sub-kernels and global barriers that [`linearize`] gives a preprocessed kernel, without
/// its checks and its local barriers.
pub fn outline(space: &Space) -> Result<Vec<Item>> {
    let (kernel, items) = (space.kernel(), nest(space)?);
    let positions = kernel.statement_positions();
    let mut nodes = tree::build(kernel, &items, &positions);
    if kernel.settings.options.insert_gbarriers {
        let memories = written_memories(space, &positions_in_order(&items, &positions))?;
        barriers::insert_global(space, &memories, &mut nodes)?;
    }
    Ok(tree::flatten(kernel, &tree::split_into_calls(kernel, nodes)))
}

fn linearize_in(space: &Space) -> Result<Kernel> {
    let kernel = space.kernel();
    let items = nest(space)?;
    let positions = kernel.statement_positions();
    let order = positions_in_order(&items, &positions);
    let memories = written_memories(space, &order)?;
    order::check(space, &memories, &order)?;
    races::warn(kernel, &memories);

    let mut nodes = tree::build(kernel, &items, &positions);
    if kernel.settings.options.insert_gbarriers {
        barriers::insert_global(space, &memories, &mut nodes)?;
    }
    let mut nodes = tree::split_into_calls(kernel, nodes);
    let mut result = match axes::complete(space, &memories, &nodes)? {
        Some(completed) => {
            let space = Space::new(&completed);
            synchronize(&space, &written_memories(&space, &order)?, &mut nodes)?;
            completed
        }
        None => {
            synchronize(space, &memories, &mut nodes)?;
            kernel.clone()
        }
    };
    result.linearization = Some(tree::flatten(&result, &nodes).into());
    result.state = State::Linearized;
    Ok(result)
}

/// Checks the global barriers and adds the local ones.
fn synchronize(space: &Space, memories: &[Memory], nodes: &mut [Node]) -> Result<()> {
    barriers::complete(space, memories, nodes)?;
    bounds::check(space, memories, nodes)
}
