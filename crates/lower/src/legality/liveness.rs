//! Refusing private and local values that would have to outlive their sub-kernel.

use warpwright_ir::{AddressSpace, Diagnostic, ErrorKind, Result};
use warpwright_prepare::access::{Memory, Use};

use super::timeline::Timeline;

/// Checks that each sub-kernel stores to its private and local temporaries before it reads them.
pub(super) fn check(timeline: &Timeline, memories: &[Memory]) -> Result<()> {
    if !timeline.has_global_barrier {
        return Ok(());
    }
    for memory in
        memories.iter().filter(|memory| memory.space != AddressSpace::Global && !memory.is_argument)
    {
        let launch = |access: &Use| timeline.subkernel(access.position);
        for in_call in memory.uses.chunk_by(|a, b| launch(a) == launch(b)) {
            let first = &in_call[0];
            // A read that is skipped at first, or is of another element, may be of a later store's value.
            let is_sure = !first.is_conditional && first.statement.predicates.is_empty();
            let feeds_back =
                |write: &Use| write.is_write() && (!is_sure || write.indices != first.indices);
            if !first.is_write() && !in_call.iter().any(feeds_back) {
                return Err(lost(memory, first));
            }
        }
    }
    Ok(())
}

fn lost(memory: &Memory, read: &Use) -> Diagnostic {
    let space = if memory.space == AddressSpace::Local { "local" } else { "private" };
    let message = format!(
        "`{}` is read in a sub-kernel that has not written it, and {space} memory does not outlive a global barrier",
        read.name
    );
    let error = Diagnostic::new(ErrorKind::MissingDefinition, message)
        .help("use `save_and_reload_temporaries`, or make it global");
    read.statement.blame(error)
}
