//! The passes, judged by the interpreter and by the shape of linearizations.

mod barriers;
mod callees;
mod memory;
mod order;
mod reductions;
mod support;
