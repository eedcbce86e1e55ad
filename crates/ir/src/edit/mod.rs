//! Edits that steps, the front end and the preparing passes share.

mod copy_loops;
mod move_loops;
mod parameters;
mod replace_loops;
mod rewrite;
mod rule_copies;
mod split;
mod unused_loops;

pub use copy_loops::{OwnLoops, give_own_loops};
pub use parameters::fix_parameters;
pub use replace_loops::{Replacement, declare_copies, merge_loops, replace_loops};
pub use rewrite::{Site, map_exprs, rewrite_within, substitute_within};
pub use rule_copies::{settle_rule_copies, used_rules};
pub use split::split_loop;
pub use unused_loops::{loops_of, remove_unused_loops, used_loops};
