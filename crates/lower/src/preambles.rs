//! The users' text that goes before the routines.

use warpwright_ir::typed::Operation;
use warpwright_ir::{Kernel, Preamble, Result, Signature, Type};

use crate::Routine;

/// The kernel's preambles, its functions' and its generators', sorted by key, each key once.
pub(crate) fn collect(
    kernel: &Kernel,
    has_functions: bool,
    routines: &[Routine],
) -> Result<Vec<Preamble>> {
    let settings = &kernel.settings;
    let mut preambles = settings.preambles.clone();
    if has_functions || !settings.preamble_generators.is_empty() {
        let (types, functions) = used(routines);
        preambles.extend(functions.iter().flat_map(|function| function.preambles.iter().cloned()));
        for generator in settings
            .preamble_generators
            .iter()
            .filter_map(|generator| generator.as_preamble_generator())
        {
            preambles.extend(generator.preambles(kernel, &types, &functions)?);
        }
    }
    preambles.sort_by(|a, b| a.key.cmp(&b.key));
    preambles.dedup_by(|a, b| a.key == b.key);
    Ok(preambles)
}

/// The types and the users' functions in the routines' code.
fn used(routines: &[Routine]) -> (Vec<Type>, Vec<Signature>) {
    let (mut types, mut functions) = (Vec::new(), Vec::new());
    let mut note = |part: &warpwright_ir::typed::Value| {
        if !types.contains(&part.ty) {
            types.push(part.ty);
        }
        if let Operation::Foreign(signature) = &part.op
            && !functions.contains(&**signature)
        {
            functions.push(Signature::clone(signature));
        }
    };
    for stmt in routines.iter().flat_map(|routine| &routine.body) {
        stmt.for_each(&mut |stmt| stmt.values().for_each(|value| value.for_each(&mut note)));
    }
    (types, functions)
}
