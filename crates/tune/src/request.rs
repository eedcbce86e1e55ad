//! What recipes are asked: a kernel, a machine and sizes.

use std::collections::BTreeMap;

use warpwright_interpret::{Arguments, sizes_of, with_types};
use warpwright_ir::{
    Callable, Diagnostic, ErrorKind, Kernel, Name, NameSet, Op, Result, Role, Sizes, Space, Unit,
    infer_types, require_types,
};
use warpwright_transform::options::Within;
use warpwright_transform::{ExpandSubst, FixParameters, InlineCallableKernel, Step};

use crate::{Candidate, Form, Machine, Record, Steps, Store};

/// Values of integer arguments, by name.
pub type SizeValues = BTreeMap<Name, i64>;

/// A kernel to schedule.
///
/// Sizes are typical, not promised: a schedule must be right at all others too. A size that the
/// caller [fixes](Request::fixing) is a number in the kernel before any recipe sees it.
#[derive(Clone)]
pub struct Request {
    /// The typed unit to which candidates' steps apply. Its one entry point has no rules, and calls
    /// no kernels.
    pub unit: Unit,
    /// The same with its rules and calls, as a user's own steps and the store know it.
    pub written: Unit,
    /// Where it will run.
    pub machine: Machine,
    /// A typical value for each size, those that are now fixed included.
    pub sizes: SizeValues,
    /// What the kernel's loops and accesses look like at those sizes.
    pub form: Form,
    /// Whether a tuner asks. If not, a recipe's best two candidates are enough.
    pub is_search: bool,
    /// Where tuning results are looked up and kept; by default, in the user's store.
    pub store: Option<Store>,
    guessed: NameSet,
    kernel: Kernel,
}

impl Request {
    /// A request whose sizes all stay arguments. Those that `sizes` leaves out are taken to be large.
    pub fn new(unit: &Unit, machine: &Machine, sizes: &SizeValues) -> Result<Request> {
        Request::fixing(unit, machine, sizes, &NameSet::new())
    }

    /// A request in which the sizes `fixed` become numbers, so that its code serves them alone.
    pub fn fixing(
        unit: &Unit,
        machine: &Machine,
        sizes: &SizeValues,
        fixed: &NameSet,
    ) -> Result<Request> {
        let mut written = infer_types(unit)?;
        let given = written.default_entrypoint()?;
        check_sizes(given, sizes, fixed)?;
        let all_sizes = with_guesses(given, sizes);
        if !fixed.is_empty() {
            let values = fixed.iter().map(|name| (name.as_str(), sizes[&name]));
            written = Step::from(FixParameters::new(values)).apply(&written)?;
        }
        let unit = flattened(written.clone())?;
        let kernel = unit.default_entrypoint()?.clone();
        require_types(&kernel, &unit.callables)?;
        Ok(Request {
            form: Form::new(&kernel, &unit.callables, &to_sizes(&all_sizes))?,
            machine: machine.clone(),
            guessed: all_sizes.keys().copied().filter(|it| !sizes.contains_key(it)).collect(),
            sizes: all_sizes,
            is_search: false,
            store: Store::from_environment().ok(),
            unit,
            written,
            kernel,
        })
    }

    /// A request whose open types and sizes are those of the arguments `given`. If `fixed` is
    /// `None`, all sizes that they settle are fixed.
    pub fn for_arguments(
        unit: &Unit,
        machine: &Machine,
        given: &Arguments,
        fixed: Option<&NameSet>,
    ) -> Result<Request> {
        // Sizes keep the type that inference gives them, whatever the given numbers have.
        let unit = with_types(&infer_types(unit)?, unit.default_entrypoint()?.name, given)?;
        let kernel = unit.default_entrypoint()?;
        let (names, known) = (size_names(kernel), sizes_of(kernel, given));
        if let Some(name) =
            names.iter().find(|&it| given.contains_key(&it) && known.get(it).is_none())
        {
            return Err(Diagnostic::new(
                ErrorKind::Type,
                format!("the size `{name}` must be an integer"),
            ));
        }
        let names = fixed.map_or(names.clone(), |fixed| names.union(fixed));
        let sizes: SizeValues = names.iter().filter_map(|it| Some((it, known.get(it)?))).collect();
        Request::fixing(&unit, machine, &sizes, fixed.unwrap_or(&sizes.keys().copied().collect()))
    }

    /// The same request for the kernel after `steps`.
    pub(crate) fn after(&self, steps: &[Step]) -> Result<Request> {
        let unit = steps.iter().try_fold(self.unit.clone(), |unit, step| step.apply(&unit))?;
        let kernel = unit.default_entrypoint()?.clone();
        let form = Form::new(&kernel, &unit.callables, &self.known_sizes())?;
        Ok(Request { unit, kernel, form, ..self.clone() })
    }

    /// The kernel after a candidate's steps.
    pub fn apply(&self, candidate: &Candidate) -> Result<Unit> {
        candidate.apply(if candidate.is_own() { &self.written } else { &self.unit })
    }

    /// The kernel to schedule.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// An empty list of steps for it.
    pub fn steps(&self) -> Steps {
        Steps::new(&self.kernel)
    }

    /// The typical sizes, to evaluate expressions with.
    pub fn known_sizes(&self) -> Sizes {
        to_sizes(&self.sizes)
    }

    /// How many values the loop `inner` takes in the middle iteration of `outer`, at the typical sizes.
    /// In a band, that is far fewer than it takes in all.
    pub fn middle_length(&self, inner: Name, outer: Name) -> i64 {
        let middle = self.form.loop_form(outer).first + self.form.length(outer) / 2;
        let value_of =
            |name| if name == outer { Some(middle) } else { self.sizes.get(&name).copied() };
        let length = || {
            let points = Space::new(&self.kernel).points(&[inner, outer].into()).ok()?;
            let bounds = points.hull().ok()?.bounds(inner);
            let first = bounds.lower.iter().filter_map(|bound| bound.eval(&value_of)).max()?;
            Some(bounds.upper.iter().filter_map(|bound| bound.eval(&value_of)).min()? - first + 1)
        };
        length().unwrap_or(self.form.length(inner)).max(1)
    }

    /// The sizes that are still arguments.
    pub(crate) fn open_sizes(&self) -> SizeValues {
        let names = size_names(&self.kernel);
        self.sizes
            .iter()
            .map(|(&name, &size)| (name, size))
            .filter(|it| names.contains(it.0))
            .collect()
    }

    /// The trials of this kernel on this machine at these very sizes.
    pub(crate) fn records(&self, store: &Store) -> Vec<Record> {
        let (mut records, sizes) = (store.records(&self.written, &self.machine), self.open_sizes());
        records.retain(|record| record.sizes == sizes);
        records
    }

    /// Refuses a request that had to guess a size.
    pub(crate) fn require_sizes(&self) -> Result<()> {
        self.guessed.first().map_or(Ok(()), |name| {
            let message = format!("tuning needs a value for the size `{name}`");
            Err(Diagnostic::new(ErrorKind::MissingSize, message))
        })
    }
}

/// The arguments that bound the kernel's loops or arrays.
pub fn size_names(kernel: &Kernel) -> NameSet {
    let in_shapes = kernel.args.iter().flat_map(|it| it.exprs()).flat_map(|it| it.names().to_vec());
    let in_domains = kernel.domains.iter().flat_map(|domain| domain.parameters());
    let is_value = |name: &Name| kernel.args.get(*name).is_some_and(|arg| arg.is_value());
    in_domains.chain(in_shapes).filter(is_value).collect()
}

fn to_sizes(values: &SizeValues) -> Sizes {
    let mut sizes = Sizes::default();
    values.iter().for_each(|(&name, &value)| sizes.set(name, value));
    sizes
}

fn check_sizes(kernel: &Kernel, sizes: &SizeValues, fixed: &NameSet) -> Result<()> {
    let values = || kernel.args.iter().filter(|arg| arg.is_value()).map(|arg| arg.name);
    if let Some(name) = sizes.keys().copied().chain(fixed).find(|&it| !values().any(|v| v == it)) {
        return Err(Diagnostic::unknown("parameter", &name, values()));
    }
    if let Some(name) = fixed.iter().find(|name| !sizes.contains_key(name)) {
        let message = format!("`{name}` is to be fixed, but has no value among the sizes");
        return Err(Diagnostic::new(ErrorKind::MissingSize, message));
    }
    if kernel.assumptions.contains(&|name| sizes.get(&name).copied()) == Some(false) {
        let (given, assumed) = (to_sizes(sizes).describe(values()), &*kernel.assumptions);
        let message = format!("{given} breaks the assumption `{assumed}`");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    Ok(())
}

/// A missing size is what its argument says of itself, or one that gives arrays a million elements.
fn with_guesses(kernel: &Kernel, sizes: &SizeValues) -> SizeValues {
    let rank = kernel.args.iter().filter_map(|arg| arg.rank()).max().unwrap_or(1);
    let guess = |name| match kernel.args.get(name).map(|arg| &arg.role) {
        Some(&Role::Value { approximately: Some(size) }) => (name, size),
        _ => (name, 1 << (20 / rank.clamp(1, 20))),
    };
    size_names(kernel).iter().map(guess).chain(sizes.clone()).collect()
}

/// The unit with its entry point's rules expanded, and the kernels that it calls inlined.
fn flattened(mut unit: Unit) -> Result<Unit> {
    // Each round inlines one kernel everywhere, and none calls itself.
    for _ in 0..unit.callables.len() {
        if !unit.default_entrypoint()?.rules.is_empty() {
            unit = Step::from(ExpandSubst { within: Within::default() }).apply(&unit)?;
        }
        let Some(function_name) = called_kernel(&unit, unit.default_entrypoint()?) else { break };
        unit = infer_types(&Step::from(InlineCallableKernel { function_name }).apply(&unit)?)?;
    }
    Ok(unit)
}

fn called_kernel(unit: &Unit, caller: &Kernel) -> Option<Name> {
    caller.statements.iter().find_map(|statement| match statement.value()?.op()? {
        Op::Call(name) => matches!(unit.callables.get(name)?, Callable::Kernel(_)).then_some(*name),
        _ => None,
    })
}
