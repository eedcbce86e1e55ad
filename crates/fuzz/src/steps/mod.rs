//! Random steps. All of them promise to keep a kernel's result, or to be refused.

mod data;
mod gpu;
mod loops;
mod matrix;
mod statements;

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use warpwright::ir::{ErrorKind, Statement, Variable};
use warpwright::{Diagnostic, Kernel, Name, Result, Target, Unit, generate_code};

use crate::trial::verified;
use crate::{Case, Dropped, chance, pick};

/// The bytes of C that steps may make of most kernels. Slabs and unrolling multiply the same code,
/// and a few such cases would take most of a campaign's time in the C compiler.
const USUAL_CODE: usize = 8 << 10;

/// The same for a contraction, and for a tenth of the other cases.
pub(crate) const LONG_CODE: usize = 48 << 10;

/// Proposes steps, which belong together, for the kernel as it now is.
type Proposal = fn(&mut Chooser) -> Option<Vec<String>>;

/// Draws names from a kernel.
struct Chooser<'a> {
    rng: &'a mut Rng,
    kernel: &'a Kernel,
    sizes: &'a [(&'static str, i64)],
    /// Makes new names differ from those of earlier steps.
    number: usize,
}

/// Adds steps to `case`. Most must leave a kernel that compiles, or few cases would run at all.
pub(crate) fn add(rng: &mut Rng, case: &mut Case) {
    let Ok(Ok(file)) = catch_unwind(AssertUnwindSafe(|| case.file())) else { return };
    let proposals = [
        loops::PROPOSALS,
        matrix::PROPOSALS,
        data::PROPOSALS,
        gpu::PROPOSALS,
        statements::PROPOSALS,
    ]
    .concat();
    let proposals: Vec<Proposal> =
        proposals.iter().flat_map(|&(weight, proposal)| vec![proposal; weight]).collect();
    let (mut unit, wanted) = (file.unit, rng.usize(1..9));
    let mut may_be_long = chance(rng, 10);
    for number in 0..40 {
        let (Ok(kernel), true) = (unit.default_entrypoint(), case.steps.len() < wanted) else {
            return;
        };
        let proposal = pick(rng, &proposals);
        let Some(steps) = proposal(&mut Chooser { rng, kernel, sizes: &case.sizes, number }) else {
            continue;
        };
        let must_compile = chance(rng, 97);
        let is_long = may_be_long || steps.iter().any(|step| step.contains("map_contraction"));
        let most_code = must_compile.then_some(if is_long { LONG_CODE } else { USUAL_CODE });
        match catch_unwind(AssertUnwindSafe(|| applied(&unit, &steps, most_code))) {
            Ok(Err(reason)) if *reason.kind() != ErrorKind::Bug => {
                case.dropped.push(Dropped { position: case.steps.len(), steps, reason });
            }
            Ok(Ok(next)) => {
                (unit, may_be_long) = (next, is_long);
                case.steps.extend(steps);
            }
            // The trial meets this fault again, and reports it.
            _ => return case.steps.extend(steps),
        }
    }
}

/// `unit` after `steps`. With `most_code`, it must also compile to at most so many bytes.
fn applied(unit: &Unit, steps: &[String], most_code: Option<usize>) -> Result<Unit> {
    let mut unit = unit.clone();
    for text in steps {
        let table: toml::Value = text.parse().map_err(Diagnostic::bug)?;
        unit = verified(&table.try_into().map_err(Diagnostic::bug)?, &unit)?;
    }
    if let Some(most) = most_code {
        generate_code(&unit, Target::OpenCl)?;
        if is_longer(&unit, most) {
            return Err(Diagnostic::error("the code is too long for the fuzzer"));
        }
    }
    Ok(unit)
}

/// Whether `unit` makes more than `bytes` of C.
pub(crate) fn is_longer(unit: &Unit, bytes: usize) -> bool {
    generate_code(unit, Target::C).is_ok_and(|code| code.device_code().len() > bytes)
}

/// `{ name = { options } }`.
fn step(name: &str, options: impl AsRef<str>) -> String {
    format!("{{ {name} = {{ {} }} }}", options.as_ref())
}

fn one(name: &str, options: impl AsRef<str>) -> Option<Vec<String>> {
    Some(vec![step(name, options)])
}

/// `i, j`
fn listed(names: &[Name]) -> String {
    names.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
}

impl<'a> Chooser<'a> {
    fn any<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        self.rng.choice(choices.into_iter().collect::<Vec<_>>())
    }

    fn statement(&mut self) -> Option<&'a Statement> {
        self.any(
            self.kernel
                .statements
                .iter()
                .map(|statement| &**statement)
                .filter(|statement| statement.value().is_some()),
        )
    }

    /// The untagged loops of a statement and of its reductions, shuffled.
    fn loops_of(&mut self, statement: &Statement) -> Vec<Name> {
        let all = statement.within.union(&statement.reduced_loops());
        let mut loops: Vec<Name> =
            all.iter().filter(|&name| self.kernel.loop_tag(name).is_none()).collect();
        self.rng.shuffle(&mut loops);
        loops
    }

    /// `N` untagged loops of one statement.
    fn loops<const N: usize>(&mut self) -> Option<[Name; N]> {
        let statement = self.statement()?;
        self.loops_of(statement).first_chunk().copied()
    }

    /// Two untagged loops, the second of a statement that does not lie in the first.
    fn separate_loops(&mut self) -> Option<[Name; 2]> {
        let ([first], statement) = (self.loops()?, self.statement()?);
        let others = self.loops_of(statement);
        Some([first, *others.first().filter(|_| !others.contains(&first))?])
    }

    fn temporary(&mut self) -> Option<Name> {
        self.any(self.kernel.temporaries.names())
    }

    /// An array that is an argument or a temporary.
    fn array(&mut self) -> Option<&'a Variable> {
        self.any(self.kernel.variables().filter(|array| array.rank() > Some(0)))
    }

    /// Nothing, or an option that limits the step to one statement.
    fn within(&mut self) -> String {
        match self.statement() {
            Some(statement) if chance(self.rng, 15) => format!(", within = 'id:{}'", statement.id),
            _ => String::new(),
        }
    }

    fn fresh(&self, prefix: &str) -> String {
        format!("{prefix}_{}", self.number)
    }
}
