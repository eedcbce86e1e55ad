//! Each step keeps the interpreter's results, or refuses with a reason.

mod automatic_axes;
mod renaming;
mod sequences;
mod settings;
mod splitting;
mod statements;
mod support;
mod units;
