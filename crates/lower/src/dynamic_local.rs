//! Local memory beyond what CUDA lets a kernel declare.

use warpwright_ir::{AddressSpace, Expr};

use crate::{Declaration, Routine, Storage};

/// What a CUDA kernel may declare. It gets more only from its launch.
const MOST_DECLARED_BYTES: i64 = 48 << 10;

/// The widest access of a lane.
const LEAST_ALIGNMENT: u32 = 16;

/// Moves the routine's local arrays to its launch's working memory, if together they are too large.
pub(crate) fn move_to_launch(routine: &mut Routine) {
    let mut end = 0i64;
    let mut place = |declaration: &Declaration| {
        let alignment = declaration.alignment.unwrap_or(1).max(LEAST_ALIGNMENT);
        let start = (end as u64).next_multiple_of(alignment.into()).min(i64::MAX as u64) as i64;
        end = start.saturating_add(own_local_bytes(declaration)?);
        Some(start)
    };
    let starts: Vec<Option<i64>> = routine.declarations.iter().map(&mut place).collect();
    if end <= MOST_DECLARED_BYTES {
        return;
    }
    for (declaration, start) in routine.declarations.iter_mut().zip(starts) {
        if let Some(start) = start {
            declaration.storage = Storage::Scratch(Expr::Int(start));
        }
    }
    routine.scratch_bytes = Expr::Int(end);
}

fn own_local_bytes(declaration: &Declaration) -> Option<i64> {
    let is_own = declaration.space == AddressSpace::Local && declaration.storage == Storage::Own;
    let length = declaration.length.as_ref().filter(|_| is_own)?.as_int()?;
    Some(length.saturating_mul(declaration.ty.size()? as i64))
}
