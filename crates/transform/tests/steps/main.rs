//! Each step keeps the interpreter's results, or refuses with a reason.

mod arrays;
mod automatic_axes;
mod renaming;
mod rules;
mod sequences;
mod settings;
mod splitting;
mod statements;
mod support;
mod tiles;
mod units;
