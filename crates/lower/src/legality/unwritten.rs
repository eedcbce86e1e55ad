//! Reads of temporaries that nothing has written.

use rustc_hash::FxHashSet;
use warpwright_ir::{AddressSpace, Diagnostic, ErrorKind, Kernel, LoopTag, Name, Result, Space};
use warpwright_poly::Set;
use warpwright_prepare::access::{Memory, Pair, Use, primed};

use super::evidence::{Witness, with_step};

/// With more distinct stores than this, the copies of a temporary are not told apart.
const MOST_STORES: usize = 16;

/// Refuses a kernel that reads a temporary which has no initializer and which no statement writes.
/// Code for such a kernel can be generated, but must not run.
pub fn check_temporaries_are_written(kernel: &Kernel) -> Result<()> {
    let storage = |name: Name| {
        kernel
            .temporaries
            .get(name)
            .and_then(|variable| variable.as_temporary()?.base_storage)
            .unwrap_or(name)
    };
    let written: FxHashSet<Name> =
        kernel.statements.iter().flat_map(|statement| statement.written()).map(storage).collect();
    let is_blank = |name: Name| {
        let temporary = kernel.temporaries.get(name).and_then(|variable| variable.as_temporary());
        temporary.is_some_and(|temporary| temporary.initializer.is_none())
            && !written.contains(&storage(name))
    };
    if !kernel.temporaries.names().any(is_blank) {
        return Ok(());
    }
    let space = Space::new(kernel);
    for statement in kernel.statements.iter() {
        let bounds = space.points(&statement.within)?.names();
        let is_refused =
            |&name: &Name| is_blank(name) && !kernel.is_silenced(&format!("read_no_write({name})"));
        if let Some(name) = statement.read().iter().chain(bounds).find(is_refused) {
            let error = Diagnostic::new(
                ErrorKind::MissingDefinition,
                format!("`{name}` is read, but no statement writes it"),
            );
            return Err(with_step(statement.blame(error), kernel, &[name])
                .help("write it first, or give it an initializer"));
        }
    }
    Ok(())
}

/// Refuses a read of an element that is written only in the copies of other lanes or groups.
pub(super) fn check_copies<'a>(space: &'a Space<'a>, memories: &[Memory<'a>]) -> Result<()> {
    let kernel = space.kernel();
    for memory in memories.iter().filter(|memory| memory.space != AddressSpace::Global) {
        let has_own_copy = |tag: LoopTag| {
            matches!(tag, LoopTag::Group(_))
                || (tag.is_hardware() && memory.space == AddressSpace::Private)
        };
        let tells_copies_apart = |write: &Use| {
            write.indices.iter().any(|index| {
                index.names().iter().any(|name| kernel.loop_tag(name).is_some_and(has_own_copy))
            })
        };
        let is_initialized = |write: &Use| {
            kernel
                .temporaries
                .get(write.name)
                .and_then(|variable| variable.as_temporary())
                .is_some_and(|temporary| temporary.initializer.is_some())
        };
        if !memory.uses.iter().any(|access| {
            access.is_write() && tells_copies_apart(access) && !is_initialized(access)
        }) {
            continue;
        }
        let mut classes = FxHashSet::default();
        let (writes, reads): (Vec<&Use>, Vec<&Use>) = memory
            .uses
            .iter()
            .filter(|access| classes.insert(access.class()))
            .partition(|access| access.is_write());
        for read in reads.into_iter().filter(|_| writes.len() <= MOST_STORES) {
            if let Some(witness) =
                Witness::find(&written_only_elsewhere(space, read, &writes, &has_own_copy)?)?
            {
                return Err(refusal(kernel, memory, read, &witness));
            }
        }
    }
    Ok(())
}

/// The iterations in which `read` is sure to find an element that only other copies have.
fn written_only_elsewhere<'a>(
    space: &'a Space<'a>,
    read: &Use<'a>,
    writes: &[&Use<'a>],
    has_own_copy: &impl Fn(LoopTag) -> bool,
) -> Result<Set> {
    let (mut anywhere, mut here) = (Set::empty(), Set::empty());
    for write in writes {
        let pair = Pair::new(space, read, write)?;
        if !pair.is_exact {
            return Ok(Set::empty());
        }
        let loops: Vec<Name> = write.statement.within.iter().map(primed).collect();
        anywhere = anywhere.union(&pair.set.project_out(&loops)?);
        here = here.union(&pair.on_same(has_own_copy)?.set.project_out(&loops)?);
    }
    Ok(anywhere.subtract(&here)?)
}

fn refusal(kernel: &Kernel, memory: &Memory, read: &Use, witness: &Witness) -> Diagnostic {
    let (space, owner) = if memory.space == AddressSpace::Private {
        ("private", "lane")
    } else {
        ("local", "group")
    };
    let message = format!(
        "`{}` is {space}, but a {owner} reads an element that only others write",
        read.name
    );
    let error = read.statement.blame(Diagnostic::new(ErrorKind::MissingDefinition, message));
    let error = error.note(format!(
        "{} reads `{}`{}",
        witness.first(read.statement),
        witness.element(&read.expr()),
        witness.arguments(kernel)
    ));
    with_step(error, kernel, &read.expr().names())
        .help("share it, with `set_temporary_address_space`")
}
