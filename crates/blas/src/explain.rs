//! Which kernels a call launches, and why. It asks the selector of real calls, and builds nothing.

use std::collections::hash_map::Entry;
use std::fmt;

use rustc_hash::FxHashMap;
use serde::Serialize;
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Name, Sizes};
use warpwright_tune::{Choice, Machine};

use crate::catalog::{KernelId, Processor};
use crate::engine::{Code, Generator, PlanStep, Tuning};
use crate::select::{Sink, select};
use crate::{Address, Argument, Call, Complex64, Error, Result, Slot};

/// The text lists no more launches of one kernel than this.
const MOST_LISTED: usize = 6;
/// A call with more launches, or with a larger operand, is not explained.
const MOST_LAUNCHES: usize = 1 << 20;
const MOST_BYTES: u64 = 1 << 48;

/// What a call does on a machine. It displays as a report without the source.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The routine and its arguments.
    pub call: String,
    /// The machine's name and language.
    pub device: String,
    /// The kernels, in the order of their first launches.
    pub kernels: Vec<KernelExplanation>,
}

/// One kernel of a call.
#[derive(Clone, Debug, Serialize)]
pub struct KernelExplanation {
    /// Its name in the code, and in dumps.
    pub name: String,
    /// Its domains and statements in the kernel language.
    pub formula: String,
    /// Why the selector takes this class of it.
    pub rule: String,
    /// The recipe or the tuning result that schedules it, and the runners-up.
    pub choice: Choice,
    /// Its steps, as Python calls.
    pub steps: Vec<String>,
    /// Its launches.
    pub launches: Vec<LaunchExplanation>,
    /// Its code, as the device builds it.
    pub source: String,
}

/// One launch of a function of a kernel.
#[derive(Clone, Debug, Serialize)]
pub struct LaunchExplanation {
    /// Its place among the call's launches, from 1.
    pub number: usize,
    /// The function.
    pub function: String,
    /// The kernel's sizes.
    pub sizes: String,
    /// The groups along each axis.
    pub groups: Vec<i64>,
    /// The lanes of a group along each axis.
    pub lanes: Vec<i64>,
}

/// The sink that only takes notes: each launch's kernel and sizes.
struct Notes {
    processor: Processor,
    launches: Vec<(KernelId, Vec<i64>)>,
}

/// Explains `call` on `machine`. Of its operands' addresses, only the alignment can matter.
pub fn explain(call: &Call, machine: &Machine) -> Result<Explanation> {
    let generator = Generator::new(machine.clone());
    let (mut kernels, mut builds, mut count) = (Vec::<KernelExplanation>::new(), Vec::new(), 0);
    let mut known = FxHashMap::<_, (Vec<Tuning>, Vec<Name>)>::default();
    for (id, values) in launches_of(call, generator.processor())? {
        let (tunings, names) = match known.entry((id.index(), id.shape)) {
            Entry::Occupied(entry) => &*entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert((generator.tunings(id)?, generator.definition(id)?.sizes().collect()))
            }
        };
        let build = (id, Tuning::nearest(tunings, &values));
        let place = builds.iter().position(|(known, _)| *known == build).unwrap_or(builds.len());
        if place == builds.len() {
            let (kernel, code) =
                explain_kernel(&generator, id, build.1.map(|place| &tunings[place]))?;
            kernels.push(kernel);
            builds.push((build, code));
        }
        let mut sizes = Sizes::default();
        names.iter().zip(values).for_each(|(&name, value)| sizes.set(name, value));
        let (code, described) = (&builds[place].1, sizes.describe(names.iter().copied()));
        for_each_launch(code, &code.plan, &mut sizes, &mut |position, sizes| {
            let (routine, number) = (&code.routines[position], count + 1);
            let [groups, lanes] =
                [&routine.groups, &routine.lanes].map(|axes| lengths(axes, sizes));
            let (function, sizes) = (routine.symbol.clone(), described.clone());
            kernels[place].launches.push(LaunchExplanation {
                number,
                function,
                sizes,
                groups,
                lanes,
            });
            count = number;
        });
    }
    Ok(Explanation {
        call: call.to_string(),
        device: format!("{} ({})", machine.name, machine.target),
        kernels,
    })
}

/// The kernel and the sizes of each launch that the selector makes for `call`.
pub(crate) fn launches_of(call: &Call, processor: Processor) -> Result<Vec<(KernelId, Vec<i64>)>> {
    call.check()?;
    let is_vast = |&slot: &Slot| call.span(slot) > MOST_BYTES / call.element_bytes(slot) as u64;
    if let Some(slot) = Slot::ALL.into_iter().find(is_vast) {
        let name = Argument::Data(slot).name();
        return Err(too_large(format!("`{name}` would take more than {MOST_BYTES} bytes")));
    }
    let mut notes = Notes { processor, launches: Vec::new() };
    select(call, &mut notes)?;
    Ok(notes.launches)
}

fn too_large(message: String) -> Error {
    Diagnostic::new(ErrorKind::Value, message).help("choose smaller sizes").into()
}

fn explain_kernel(
    generator: &Generator,
    id: KernelId,
    tuning: Option<&Tuning>,
) -> Result<(KernelExplanation, Code)> {
    let generated = generator.generate(id, tuning)?;
    let (code, scheduled) = (generated.code()?, generated.scheduled);
    let kernel = KernelExplanation {
        name: id.name(),
        formula: generator.definition(id)?.to_string(),
        rule: id.class().rule.into(),
        choice: scheduled.choice,
        steps: scheduled.candidate.steps.iter().map(ToString::to_string).collect(),
        launches: Vec::new(),
        source: code.text.clone(),
    };
    Ok((kernel, code))
}

fn for_each_launch(
    code: &Code,
    steps: &[PlanStep],
    sizes: &mut Sizes,
    visit: &mut impl FnMut(usize, &Sizes),
) {
    for step in steps {
        match step {
            PlanStep::Launch(routine) => visit(*routine, sizes),
            PlanStep::Loop { cell, first, last, body } => {
                for value in sizes.evaluate(first).unwrap_or(0)..=sizes.evaluate(last).unwrap_or(-1)
                {
                    sizes.set(code.cells[*cell], value);
                    for_each_launch(code, body, sizes, visit);
                }
            }
        }
    }
}

fn lengths(axes: &[Expr], sizes: &Sizes) -> Vec<i64> {
    axes.iter().map(|length| sizes.evaluate(length).unwrap_or(i64::MAX).max(0)).collect()
}

impl Sink for Notes {
    fn processor(&self) -> Processor {
        self.processor
    }

    fn launch<const S: usize, const N: usize, const A: usize>(
        &mut self,
        kernel: KernelId,
        sizes: [i64; S],
        _: [Complex64; N],
        _: [Address; A],
    ) -> Result {
        if self.launches.len() == MOST_LAUNCHES {
            return Err(too_large(format!("the call has more than {MOST_LAUNCHES} launches")));
        }
        self.launches.push((kernel, sizes.into()));
        Ok(())
    }

    fn with_temporary(
        &mut self,
        _: usize,
        action: impl FnOnce(&mut Self, Address) -> Result,
    ) -> Result {
        action(self, Address::Pointer(0))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}\non {}", self.call, self.device)?;
        if self.kernels.is_empty() {
            return writeln!(f, "\nNo kernel runs: the call has nothing to change.");
        }
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n{kernel}"))
    }
}

impl fmt::Display for KernelExplanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Choice { chosen, runners_up, refused } = &self.choice;
        let mut launches: Vec<String> =
            self.launches.iter().take(MOST_LISTED).map(ToString::to_string).collect();
        let more = self.launches.len() - launches.len();
        launches.extend((more > 0).then(|| format!("and {more} more")));
        let fields = [
            ("formula", self.formula.lines().map(Into::into).collect()),
            ("rule", vec![self.rule.clone()]),
            ("chosen", vec![chosen.to_string()]),
            ("runners-up", runners_up.iter().map(ToString::to_string).collect()),
            ("refused", refused.iter().map(ToString::to_string).collect()),
            ("steps", self.steps.clone()),
            ("launches", launches),
        ];
        writeln!(f, "kernel {}", self.name)?;
        for (label, lines) in fields {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            labels.zip(lines).try_for_each(|(label, line)| writeln!(f, "  {label:<12}{line}"))?;
        }
        Ok(())
    }
}

impl fmt::Display for LaunchExplanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spelled =
            |axes: &[i64], noun: &str| match axes.iter().map(i64::to_string).collect::<Vec<_>>() {
                _ if axes.iter().all(|&length| length == 1) => format!("1 {noun}"),
                lengths => format!("{} {noun}s", lengths.join(" × ")),
            };
        let lanes = if self.lanes.is_empty() {
            String::new()
        } else {
            format!(" of {}", spelled(&self.lanes, "lane"))
        };
        write!(
            f,
            "{}. {}({}): {}{lanes}",
            self.number,
            self.function,
            self.sizes,
            spelled(&self.groups, "group")
        )
    }
}
