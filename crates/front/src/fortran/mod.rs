//! The Fortran front end: subroutines of loops, conditions and assignments become kernels.

mod arithmetic;
mod assumptions;
mod calls;
mod cursor;
mod declarations;
mod expressions;
mod intrinsics;
mod lines;
mod loops;
mod preprocess;
mod statements;
mod symbols;
mod syntax;
mod translate;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpwright_ir::{Callable, Diagnostic, Name, Result, Settings, Source, Unit};

pub use self::lines::transform_script;
pub use self::preprocess::c_preprocess;
use self::syntax::{Item, Kind, Subroutine};

/// How to read Fortran.
#[derive(Clone, Debug)]
pub struct FortranOptions {
    /// Whether the source is in free form. By default a name that ends in `.f`, `.for` or `.f77`
    /// means fixed form, and any other source is in fixed form only if it cannot be in free form.
    pub free_form: Option<bool>,
    /// Whether each statement depends on the one before it, which is what Fortran means.
    pub seq_dependencies: bool,
    /// The settings of each kernel.
    pub settings: Settings,
}

impl Default for FortranOptions {
    fn default() -> FortranOptions {
        FortranOptions { free_form: None, seq_dependencies: true, settings: Settings::default() }
    }
}

/// A kernel for each subroutine. Those that no other calls are the entry points.
///
/// ```
/// use warpwright_front::{FortranOptions, parse_fortran};
///
/// let text = "
///     subroutine twice(n, a)
///       real*8 a(n)
///       do i = 1, n
///         a(i) = 2*a(i)
///       end do
///     end";
/// let unit = parse_fortran(&warpwright_ir::Source::new("twice.f90", text), &FortranOptions::default())?;
/// assert_eq!(unit.default_entrypoint()?.statements[0].action.to_string(), "a[i] = 2*a[i]");
/// # Ok::<(), warpwright_ir::Diagnostic>(())
/// ```
pub fn parse_fortran(source: &Arc<Source>, options: &FortranOptions) -> Result<Unit> {
    let read = |free_form| statements::subroutines(source, &lines::split(source, free_form)?);
    let extension = source.name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_fixed = ["f", "for", "f77"].iter().any(|fixed| extension.eq_ignore_ascii_case(fixed));
    let subroutines = match options.free_form {
        Some(free_form) => read(free_form)?,
        None if is_fixed => read(false)?,
        None => read(true).or_else(|error| read(false).map_err(|_| error))?,
    };
    let (order, is_called) = callees_first(&subroutines)?;
    let (mut unit, mut made) = (Unit::default(), FxHashMap::default());
    for position in order {
        let subroutine = &subroutines[position];
        let mut kernel = translate::kernel(subroutine, &made, options)?;
        kernel.assumptions = assumptions::in_bounds(&kernel, &made)?.into();
        unit.entrypoints.extend((!is_called[position]).then_some(kernel.name));
        made.insert(key(kernel.name), (subroutine, kernel));
    }
    let kernels = made.into_values().map(|(_, kernel)| (kernel.name, Callable::Kernel(kernel)));
    unit.callables = kernels.collect();
    Ok(unit)
}

/// The spelling by which names are compared.
fn key(name: Name) -> String {
    name.to_lowercase()
}

/// The subroutines' positions with each after those that it calls, and whether any calls each.
fn callees_first(subroutines: &[Subroutine]) -> Result<(Vec<usize>, Vec<bool>)> {
    let mut positions = FxHashMap::default();
    for (position, Subroutine { name, origin, .. }) in subroutines.iter().enumerate() {
        if positions.insert(key(*name), position).is_some() {
            return Err(
                Diagnostic::error(format!("two subroutines are called `{name}`")).at(origin, "")
            );
        }
    }
    let mut callers = vec![Vec::new(); subroutines.len()];
    let mut waiting = vec![0; subroutines.len()];
    for (caller, subroutine) in subroutines.iter().enumerate() {
        for Item { kind, origin, .. } in syntax::all_items(&subroutine.body) {
            if let Kind::Call { callee, .. } = kind {
                let callee = positions.get(&key(*callee)).ok_or_else(|| {
                    Diagnostic::unknown(
                        "subroutine",
                        callee,
                        subroutines.iter().map(|other| other.name),
                    )
                    .at(&origin.narrowed_to(callee), "")
                })?;
                callers[*callee].push(caller);
                waiting[caller] += 1;
            }
        }
    }
    let mut order: Vec<usize> = (0..subroutines.len()).filter(|&at| waiting[at] == 0).collect();
    for done in 0.. {
        let Some(&callee) = order.get(done) else { break };
        for &caller in &callers[callee] {
            waiting[caller] -= 1;
            order.extend((waiting[caller] == 0).then_some(caller));
        }
    }
    match waiting.iter().position(|&count| count > 0).map(|stuck| &subroutines[stuck]) {
        None => Ok((order, callers.iter().map(|callers| !callers.is_empty()).collect())),
        Some(Subroutine { name, origin, .. }) => Err(Diagnostic::error(format!(
            "the calls in `{name}` lead to recursion, which a kernel cannot have"
        ))
        .at(origin, "")),
    }
}
