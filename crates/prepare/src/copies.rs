//! Values that written loops pass on through an array of which each iteration has a copy.

use warpwright_ir::{
    AddressSpace, Diagnostic, Expr, Kernel, Name, NameSet, Result, Space, Statement, Variable,
    WrittenLoop,
};
use warpwright_poly::{Conj, Constraint, Set};

use crate::Mark;
use crate::access::{Memory, Pair, Use, order_id, primed, with_primed_loops, written_memories};
use crate::helpers::sharing;

/// [`check_carried_copies`] for the copies that parallel iterations have.
pub(crate) fn check_parallel_copies(kernel: &Kernel) -> Result<()> {
    check_carried_copies(kernel, |temporary, name| match kernel.loop_tag(name) {
        Some(tag) if tag.is_per_statement() => true,
        _ => sharing(kernel, name)
            .is_some_and(|least| least > temporary.space.unwrap_or(AddressSpace::Private)),
    })
}

/// Refuses a kernel in which a `for` block stores to an element of a temporary that a later iteration
/// of a block around it reads, if the temporary `has_copies` along that loop. As written, the read
/// finds the last of the stores; with copies, each iteration would find its own.
pub fn check_carried_copies(
    kernel: &Kernel,
    has_copies: impl Fn(&Variable, Name) -> bool,
) -> Result<()> {
    let is_copied = |temporary, name| {
        kernel.temporaries.get(temporary).is_some_and(|temporary| has_copies(temporary, name))
    };
    let is_exposed = |statement: &Statement| {
        statement.written_nest.len() > 1
            && statement
                .assignees()
                .iter()
                .filter(|to| to.depth() > 0)
                .filter_map(Expr::accessed_name)
                .any(|temporary| statement.within.iter().any(|name| is_copied(temporary, name)))
    };
    if !kernel.statements.iter().any(|statement| is_exposed(statement)) {
        return Ok(());
    }
    let space = Space::new(kernel);
    let is_written = |&position: &usize| !Mark::SaveOrReload.is_on(&kernel.statements[position]);
    let order: Vec<usize> = (0..kernel.statements.len()).filter(is_written).collect();
    for memory in written_memories(&space, &order)?.iter().filter(|memory| !memory.is_argument) {
        let (writes, reads): (Vec<&Use>, Vec<&Use>) =
            memory.uses.iter().partition(|access| access.is_write());
        for write in writes.iter().filter(|_| writes.len() <= MOST_STORES) {
            let Some((depth, parallel)) =
                copying_block(kernel, memory, write, |&name| is_copied(write.name, name))
            else {
                continue;
            };
            for read in
                reads.iter().filter(|read| writes.iter().all(|write| write.indices != read.indices))
            {
                if is_carried(&space, read, write, &writes, depth)? {
                    return Err(refusal(read, write, parallel));
                }
            }
        }
    }
    Ok(())
}

/// With more stores than this, a temporary is not looked at.
const MOST_STORES: usize = 16;

/// The depth and the loop of an inner block that gives each of its iterations a copy of the element.
fn copying_block(
    kernel: &Kernel,
    memory: &Memory,
    write: &Use,
    has_copies: impl Fn(&Name) -> bool,
) -> Option<(usize, Name)> {
    let nest = &write.statement.written_nest;
    // A tile is filled outside the swept part of its blocks, for all of their iterations.
    let is_known = |name| write.statement.within.contains(name) || kernel.args.contains(name);
    if !nest.iter().all(|block| block.iteration.names().iter().all(is_known)) {
        return None;
    }
    let makes_a_difference = |&name: &Name| !write.indices.iter().any(|index| index.mentions(name));
    let (depth, name) = nest.iter().enumerate().skip(1).find_map(|(depth, block)| {
        Some((depth, block.iteration.names().iter().filter(&has_copies).find(makes_a_difference)?))
    })?;
    // A use that lies in the loop, but not in the blocks around it, makes it the outer one.
    let mut users = memory.uses.iter().map(|access| access.statement);
    let is_alike = |user: &Statement| lies_in(user, &nest[..=depth]);
    let is_waived = kernel.is_silenced(&order_id(write.name));
    (!is_waived && users.all(|user| is_alike(user) || !user.within.contains(name)))
        .then_some((depth, name))
}

/// Whether `read` finds what `write` stored in another iteration of the `depth` outermost blocks.
fn is_carried<'a>(
    space: &'a Space<'a>,
    read: &Use<'a>,
    write: &Use<'a>,
    writes: &[&Use<'a>],
    depth: usize,
) -> Result<bool> {
    let outer = &write.statement.written_nest[..depth];
    if !lies_in(read.statement, outer) {
        return Ok(false);
    }
    let same = |write: &Use| -> Option<Conj> {
        let blocks = read.statement.written_nest.iter().zip(&write.statement.written_nest[..depth]);
        blocks
            .map(|(own, other)| {
                Some(Constraint::equal(
                    own.iteration.to_aff()?,
                    with_primed_loops(space.kernel(), &other.iteration.to_aff()?),
                ))
            })
            .collect()
    };
    // In chunks nothing is affine, and an index that differs from the store's has to be enough.
    if same(write).is_none() {
        let loops: NameSet =
            outer.iter().flat_map(|block| block.iteration.names().to_vec()).collect();
        let picks = |index: &Expr| {
            loops.iter().any(|name| space.kernel().is_loop(name) && index.mentions(name))
        };
        return Ok(write
            .indices
            .iter()
            .zip(&read.indices)
            .any(|(own, other)| own != other && picks(own)));
    }
    let served = |write: &Use<'a>, within: &Conj| -> Result<Option<Set>> {
        let (pair, loops) = (
            Pair::new(space, read, write)?,
            Vec::from_iter(write.statement.within.iter().map(primed)),
        );
        Ok(pair
            .is_exact
            .then(|| pair.set.intersect_conj(within).project_out(&loops))
            .transpose()?)
    };
    let Some(mut carried) = served(write, &Conj::universe())? else { return Ok(false) };
    for other in writes.iter().filter(|other| lies_in(other.statement, outer)) {
        let Some(fresh) = served(other, &same(other).unwrap_or_else(Conj::universe))? else {
            return Ok(false);
        };
        carried = carried.subtract(&fresh)?;
    }
    Ok(!carried.is_empty()?)
}

/// Whether `blocks` are the outermost that `statement` was written in.
fn lies_in(statement: &Statement, blocks: &[WrittenLoop]) -> bool {
    let own = statement.written_nest.iter().take(blocks.len());
    own.map(|block| block.name).eq(blocks.iter().map(|block| block.name))
}

fn refusal(read: &Use, write: &Use, parallel: Name) -> Diagnostic {
    let name = read.name;
    let message = format!(
        "`{name}` carries values out of the loop `{parallel}`, whose iterations would each have their own copy"
    );
    let note = format!(
        "as written, `{}` finds what the last iteration of `{parallel}` stored in `{}`",
        read.expr(),
        write.statement.id
    );
    read.statement.blame(Diagnostic::error(message)).note(note).help(format!(
        "write `{parallel}` as the outer block; if each iteration is to keep its own, add `{}` to `silenced_warnings`", order_id(name)
    ))
}
