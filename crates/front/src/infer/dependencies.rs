//! The single-writer rule.

use warpwright_ir::{Kernel, Name, Result};

use super::Uses;

/// See [`infer_dependencies`](super::infer_dependencies).
pub(crate) fn depend_on_sole_writers(kernel: &mut Kernel, uses: &Uses) -> Result<()> {
    let bounds = uses.changing_bounds(kernel)?;
    let mut writers: Vec<Name> = Vec::new();
    for position in 0..kernel.statements.len() {
        let statement = &kernel.statements[position];
        if statement.depends_on_is_final {
            continue;
        }
        let loops = statement.within.iter().chain(&uses.statement(position).inner_loops);
        let bounding = loops.filter_map(|name| bounds.get(&name)).flatten();
        for name in uses.reads(position).iter().copied().chain(bounding) {
            if let [writer] = *uses.writers(name)
                && writer != position
                && !statement.depends_on.contains(kernel.statements[writer].id)
            {
                writers.push(kernel.statements[writer].id);
            }
        }
        if !writers.is_empty() {
            kernel.statements[position].depends_on.extend(writers.drain(..));
        }
    }
    Ok(())
}
