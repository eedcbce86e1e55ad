//! The launch plan: sub-kernels, and the loops that global barriers move to the host.

use rustc_hash::FxHashSet;
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Item, Name, NameMap, Result};
use warpwright_poly::{Aff, Conj, Constraint};

use crate::bounds::{extreme, unbounded};
use crate::storage::Globals;
use crate::{HostStep, Input, Parameter, Routine, Storage, routine};

/// The host's steps, and the routines that they launch.
pub(crate) fn plan(
    input: &Input,
    globals: &Globals,
    items: &[Item],
) -> Result<(Vec<HostStep>, Vec<Routine>)> {
    let positions = input.kernel.statement_positions();
    let mut planner =
        Planner { input, globals, positions, items, loops: Vec::new(), routines: Vec::new() };
    let assumed = match input.kernel.assumptions.as_conj() {
        Some(assumed) => assumed.clone(),
        None => input.kernel.assumptions.hull()?,
    };
    let plan = planner.block(&assumed)?;
    let mut routines = planner.routines;
    if routines.len() > 1 {
        routines.iter_mut().for_each(drop_unused_arrays);
    }
    if let Some(limit) = input.kernel.settings.argument_limit {
        routines.iter().try_for_each(|routine| check_argument_bytes(routine, limit))?;
    }
    Ok((plan, routines))
}

/// Devices limit the arguments of a launch, so each of several sub-kernels takes only its own arrays.
fn drop_unused_arrays(routine: &mut Routine) {
    let mut used = FxHashSet::default();
    routine.body.iter().for_each(|stmt| stmt.for_each_name(&mut |name| _ = used.insert(name)));
    for declaration in &routine.declarations {
        if let Storage::Alias(base) = declaration.storage {
            used.insert(base);
        }
    }
    routine
        .parameters
        .retain(|parameter| parameter.array.is_none() || used.contains(&parameter.name));
}

fn check_argument_bytes(routine: &Routine, limit: usize) -> Result<()> {
    const POINTER_BYTES: usize = 8;
    let size = |parameter: &Parameter| {
        parameter.ty.size().filter(|_| parameter.array.is_none()).unwrap_or(POINTER_BYTES)
    };
    let bytes: usize = routine.parameters.iter().map(size).sum();
    if bytes <= limit {
        return Ok(());
    }
    let message = format!(
        "the arguments of `{}` take {bytes} bytes, but `limit_arg_size_nbytes` is {limit}",
        routine.name
    );
    Err(Diagnostic::new(ErrorKind::Limit, message)
        .note("passing the rest through shared virtual memory is not implemented")
        .help("join arrays with `concatenate_arrays`, or split the kernel with a global barrier"))
}

struct Planner<'a> {
    input: &'a Input<'a>,
    globals: &'a Globals,
    positions: NameMap<usize>,
    /// The items not yet planned.
    items: &'a [Item],
    /// The host loops that are open.
    loops: Vec<Name>,
    routines: Vec<Routine>,
}

impl Planner<'_> {
    fn block(&mut self, known: &Conj) -> Result<Vec<HostStep>> {
        let mut steps = Vec::new();
        while let Some(item) = self.items.split_off_first() {
            match item {
                Item::Call(name) => steps.push(self.launch(*name, known)?),
                Item::Enter(name) => steps.push(self.host_loop(*name, known)?),
                Item::Leave(_) => break,
                // Launches follow each other in order, which is all that a barrier asks.
                Item::Barrier(_) => {}
                Item::Run(id) if self.is_idle(*id) => {}
                Item::Run(name) | Item::Return(name) => {
                    return Err(Diagnostic::bug(format!("`{name}` is outside every sub-kernel")));
                }
            }
        }
        Ok(steps)
    }

    fn is_idle(&self, id: Name) -> bool {
        self.positions
            .get(&id)
            .is_some_and(|&at| crate::outline::is_idle(&self.input.kernel.statements[at]))
    }

    fn launch(&mut self, name: Name, known: &Conj) -> Result<HostStep> {
        let end = self.items.iter().position(|item| matches!(item, Item::Return(_)));
        let (items, rest) = self
            .items
            .split_at(end.ok_or_else(|| Diagnostic::bug(format!("`{name}` never returns")))?);
        self.items = &rest[1..];
        let launch = routine::Launch {
            name,
            items,
            positions: &self.positions,
            host_loops: &self.loops,
            known,
        };
        self.routines.push(routine::lower(self.input, self.globals, &launch)?);
        Ok(HostStep::Launch(self.routines.len() - 1))
    }

    fn host_loop(&mut self, name: Name, known: &Conj) -> Result<HostStep> {
        let kernel = self.input.kernel;
        let points =
            self.input.space.points(&self.loops.iter().copied().chain([name]).collect())?;
        let on_host = |other| other != name && !kernel.temporaries.contains(other);
        let (lower, upper) = points.symbolic_range(&Aff::var(name), &on_host)?;
        if lower.is_empty() || upper.is_empty() {
            if points.is_empty()? {
                return self.repeat(name, (Expr::Int(0), Expr::Int(-1)), known);
            }
            return Err(unbounded(self.input, name)
                .note("a global barrier puts this loop on the host, which sees only arguments"));
        }
        let mut inside = known.clone();
        inside.extend(lower.iter().map(|bound| Constraint::ge(name, bound)));
        inside.extend(upper.iter().map(|bound| Constraint::le(name, bound)));
        self.repeat(name, (extreme("max", &lower), extreme("min", &upper)), &inside)
    }

    fn repeat(
        &mut self,
        name: Name,
        (first, last): (Expr, Expr),
        known: &Conj,
    ) -> Result<HostStep> {
        self.loops.push(name);
        let body = self.block(known)?;
        self.loops.pop();
        Ok(HostStep::Loop { name, first, last, body })
    }
}
