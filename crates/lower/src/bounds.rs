//! What host loops, hardware loops and device loops share about bounds.

use warpwright_ir::{Diagnostic, Expr, Name};
use warpwright_poly::Aff;

use crate::Input;

/// `min` or `max` of one or more forms.
pub(crate) fn extreme(function: &str, forms: &[Aff]) -> Expr {
    match forms {
        [only] => Expr::from_aff(only),
        _ => Expr::call(function, forms.iter().map(Expr::from_aff)),
    }
}

/// The error for a loop that has no first or no last value where it starts.
pub(crate) fn unbounded(input: &Input, name: Name) -> Diagnostic {
    let names = input.space.bounding_names(name).unwrap_or_default();
    match names.iter().find(|&bound| input.kernel.temporaries.contains(bound)) {
        Some(bound) => Diagnostic::error(format!("the loop `{name}` is bounded by `{bound}`, which has no value yet where the loop starts, or changes in it"))
            .help(format!("compute `{bound}` before the loop, and outside it")),
        None => Diagnostic::error(format!("the loop `{name}` is unbounded")).help("give it a lower and an upper bound in its domain"),
    }
}
