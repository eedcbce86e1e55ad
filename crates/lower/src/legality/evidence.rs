//! The evidence in a refusal: concrete iterations, and the step at fault.

use warpwright_ir::{Diagnostic, ErrorKind, Expr, Kernel, Name, Result, Statement, WarningKind};
use warpwright_poly::Set;
use warpwright_prepare::access::primed;

use super::chunks::is_term;

/// One point of a set of iterations, or of pairs of them.
pub(super) struct Witness(Vec<(Name, i64)>);

impl Witness {
    /// A point of `set`, if it has any.
    pub fn find(set: &Set) -> Result<Option<Witness>> {
        Ok(if set.is_empty()? { None } else { set.sample()?.map(Witness) })
    }

    /// The value of `name`. One that the set does not mention may be anything.
    pub fn value(&self, name: Name) -> i64 {
        self.0.iter().find(|(other, _)| *other == name).map_or(0, |(_, value)| *value)
    }

    /// The first iteration, as one of `statement`.
    pub fn first(&self, statement: &Statement) -> String {
        self.iteration(statement, |name| name)
    }

    /// The second iteration, as one of `statement`.
    pub fn second(&self, statement: &Statement) -> String {
        self.iteration(statement, primed)
    }

    fn iteration(&self, statement: &Statement, renamed: impl Fn(Name) -> Name) -> String {
        let values: Vec<String> = statement
            .within
            .iter()
            .filter(|&name| !is_term(name))
            .map(|name| format!("{name}={}", self.value(renamed(name))))
            .collect();
        if values.is_empty() {
            format!("`{}`", statement.id)
        } else {
            format!("`{}` at {}", statement.id, values.join(", "))
        }
    }

    /// The kind of a conflict between the two iterations: across groups, it lacks a global barrier.
    pub fn kind(&self, kernel: &Kernel, first: &Statement, second: &Statement) -> ErrorKind {
        let is_group = |name| kernel.is_group(name);
        let shared = first.within.intersection(&second.within);
        let is_across = shared
            .iter()
            .any(|name| is_group(name) && self.value(name) != self.value(primed(name)));
        if is_across { ErrorKind::MissingBarrier } else { ErrorKind::General }
    }

    /// The element that `access` touches in the first iteration.
    pub fn element(&self, access: &Expr) -> Expr {
        access.map_args(|index| {
            index.evaluate(&|name| Some(self.value(name))).map_or_else(|| index.clone(), Expr::Int)
        })
    }

    /// The values of the arguments, as the end of a sentence.
    pub fn arguments(&self, kernel: &Kernel) -> String {
        let given = self.0.iter().filter(|(name, _)| kernel.args.contains(*name));
        let values: Vec<String> = given.map(|(name, value)| format!("{name}={value}")).collect();
        if values.is_empty() { String::new() } else { format!(", when {}", values.join(", ")) }
    }
}

/// Adds the latest step that concerns one of `names`, if there is one.
pub(super) fn with_step(error: Diagnostic, kernel: &Kernel, names: &[Name]) -> Diagnostic {
    match kernel.history.latest_first().find(|step| names.iter().any(|&name| step.concerns(name))) {
        Some(step) => error.note(format!("the step at fault is most likely {step}")),
        None => error,
    }
}

/// Warns of a conflict that is real only for some data. `refusal` is what a sure one would give.
pub(super) fn warn_if_found(
    kernel: &Kernel,
    kind: WarningKind,
    id: &str,
    refusal: Result<Option<Diagnostic>>,
) {
    if let Ok(Some(refusal)) = refusal {
        kernel.warn(
            kind,
            id,
            format_args!("unless its conditions rule that out, {}", refusal.message()),
        );
    }
}
