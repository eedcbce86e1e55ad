//! A barrier after each loop that holds one and may be empty.
//!
//! OpenCL does not ask for it. Without it, PoCL lets the first lane decide the next branch for all.

use warpwright_ir::Scope;

use crate::Stmt;

/// Adds those barriers wherever a branch follows. Returns whether `code` holds a barrier.
pub(crate) fn rejoin_lanes(code: &mut Vec<Stmt>) -> bool {
    rejoin(code, false)
}

fn rejoin(code: &mut Vec<Stmt>, mut branch_follows: bool) -> bool {
    let mut has_barrier = false;
    for position in (0..code.len()).rev() {
        match &mut code[position] {
            Stmt::Barrier { .. } => (has_barrier, branch_follows) = (true, false),
            Stmt::For(nest) => {
                let is_constant = nest.first.as_int().and(nest.last.as_int()).is_some();
                let meets = rejoin_lanes(&mut nest.body);
                if meets && branch_follows && !is_constant {
                    let comment = "lanes leave the loop together".into();
                    code.insert(position + 1, Stmt::Barrier { memory: Scope::Local, comment });
                }
                (has_barrier, branch_follows) = (has_barrier || meets, true);
            }
            Stmt::Block(body) | Stmt::If { then: body, .. } => {
                (has_barrier, branch_follows) = (rejoin(body, branch_follows) || has_barrier, true)
            }
            _ => {}
        }
    }
    has_barrier
}
