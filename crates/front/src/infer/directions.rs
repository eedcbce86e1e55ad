//! Which arrays are inputs, and which are outputs.

use warpwright_ir::{Kernel, Role};

use super::Uses;

/// Written means output. Read means input, and so does being no output.
pub(crate) fn mark_directions(kernel: &mut Kernel, uses: &Uses) {
    let is_open = |role: &Role| {
        matches!(role, Role::Array { is_input: None, .. } | Role::Array { is_output: None, .. })
    };
    for arg in kernel.args.iter_mut().filter(|arg| is_open(&arg.role)) {
        let is_written = !uses.writers(arg.name).is_empty();
        let is_read = uses.names.get(&arg.name).is_some_and(|named| named.reader.is_some());
        if let Role::Array { is_input, is_output, .. } = &mut arg.role {
            let is_output = *is_output.get_or_insert(is_written);
            is_input.get_or_insert(is_read || !(is_written || is_output));
        }
    }
}
