//! Values that written loops pass on through an array of which each parallel iteration has a copy.

use warpwright_ir::{Diagnostic, Kernel, LoopTag, Name, Result, Space, Statement};
use warpwright_poly::{Aff, Conj, Constraint, Set};

use crate::access::{Memory, Pair, Use, primed, written_memories};
use crate::helpers::sharing;

/// Refuses a kernel in which a parallel `for` block stores to an element of a temporary that a
/// later iteration of a block around it reads. As written, that finds the last of the stores;
/// in parallel, each iteration would find its own.
pub(crate) fn check_carried_copies(kernel: &Kernel) -> Result<()> {
    let is_exposed = |statement: &Statement| {
        statement.written_nest.len() > 1
            && statement.assignees().iter().any(|to| {
                to.depth() > 0
                    && to.accessed_name().is_some_and(|name| kernel.temporaries.contains(name))
            })
            && statement
                .within
                .iter()
                .any(|name| kernel.loop_tag(name).is_some_and(LoopTag::is_concurrent))
    };
    if !kernel.statements.iter().any(|statement| is_exposed(statement)) {
        return Ok(());
    }
    let space = Space::new(kernel);
    let order: Vec<usize> = (0..kernel.statements.len()).collect();
    for memory in written_memories(&space, &order)?.iter().filter(|memory| !memory.is_argument) {
        let (writes, reads): (Vec<&Use>, Vec<&Use>) =
            memory.uses.iter().partition(|access| access.is_write());
        for write in writes.iter().filter(|_| writes.len() <= MOST_STORES) {
            let Some((depth, parallel)) = copying_block(kernel, memory, write) else { continue };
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
fn copying_block(kernel: &Kernel, memory: &Memory, write: &Use) -> Option<(usize, Name)> {
    let (nest, read) = (&write.statement.written_nest, write.statement.read());
    let has_copies = |&name: &Name| match kernel.loop_tag(name) {
        Some(tag) if tag.is_per_statement() => true,
        _ => sharing(kernel, name).is_some_and(|least| least > memory.space),
    };
    let makes_a_difference = |&name: &Name| {
        !write.indices.iter().any(|index| index.mentions(name))
            && read.iter().any(|used| used == name || kernel.temporaries.contains(used))
    };
    let (depth, name) = nest.iter().enumerate().skip(1).find_map(|(depth, block)| {
        Some((depth, block.iteration.names().iter().filter(has_copies).find(makes_a_difference)?))
    })?;
    // A use that lies in the loop, but not in the blocks around it, makes it the outer one.
    let mut users = memory.uses.iter().map(|access| access.statement);
    let is_alike = |user: &Statement| user.written_nest.starts_with(&nest[..=depth]);
    let is_waived = kernel.is_silenced(&format!("loop_order({})", write.name));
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
    let prime = |name| space.kernel().is_loop(name).then(|| Aff::var(primed(name)));
    let same = outer.iter().map(|block| {
        let iteration = block.iteration.to_aff()?;
        Some(Constraint::equal(iteration.substitute(&prime), iteration))
    });
    let lies_inside = |access: &Use| access.statement.written_nest.starts_with(outer);
    let Some(same) = same.collect::<Option<Conj>>().filter(|_| lies_inside(read)) else {
        return Ok(false);
    };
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
    for other in writes.iter().filter(|other| lies_inside(other)) {
        let Some(fresh) = served(other, &same)? else { return Ok(false) };
        carried = carried.subtract(&fresh)?;
    }
    Ok(!carried.is_empty()?)
}

fn refusal(read: &Use, write: &Use, parallel: Name) -> Diagnostic {
    let name = read.name;
    let message = format!(
        "`{name}` carries values out of the loop `{parallel}`, whose parallel iterations each have their own copy"
    );
    let note = format!(
        "as written, `{}` finds what the last iteration of `{parallel}` stored in `{}`",
        read.expr(),
        write.statement.id
    );
    read.statement.blame(Diagnostic::error(message)).note(note).help(format!(
        "write `{parallel}` as the outer block; if each iteration is to keep its own, add `loop_order({name})` to `silenced_warnings`"
    ))
}
