//! From a kernel's number to its program: the definition, tuning results or the recipes, and the compiler.

use std::collections::BTreeMap;

use warpwright_ir::{
    Diagnostic, LoopTag, Name, NameSet, Result, Space, Target, Unit, infer_types, with_stack_room,
};
use warpwright_lower::Program;
use warpwright_runtime::Device;
use warpwright_transform::{Step, TagInames};
use warpwright_tune::{
    Candidate, Machine, Request, Scheduled, SizeValues, Store, candidates, choose, measured,
};

use super::code::Code;
use crate::catalog::{Definition, KernelId, Processor, Spread};

/// A tuning result serves launches whose loops are at most this many times longer or shorter.
const NEAR: f64 = 1.5;

/// Generates kernels for one machine.
pub(crate) struct Generator {
    pub machine: Machine,
    pub store: Option<Store>,
}

/// A kernel's program, and how it came about.
pub(crate) struct Generated {
    pub program: Program,
    pub scheduled: Scheduled,
    /// The rule and the choice, in one line.
    pub reason: String,
}

/// What tuning has measured of a kernel at some sizes.
pub(crate) struct Tuning {
    sizes: SizeValues,
    /// The place among the arguments, and the value, of each size that bounds a loop.
    bounds: Vec<(usize, i64)>,
    timed: Vec<(Candidate, f64)>,
}

impl Generator {
    /// One that heeds the user's tuning results.
    pub fn new(machine: Machine) -> Generator {
        Generator { machine, store: Store::from_environment().ok() }
    }

    pub fn for_device(device: &dyn Device) -> Generator {
        Generator::new(Machine::of(device))
    }

    pub fn processor(&self) -> Processor {
        Processor::of(self.machine.kind(), &self.machine)
    }

    /// The kernel with the fastest schedule of `tuning`, or else the recipes' choice for its class.
    pub fn generate(&self, id: KernelId, tuning: Option<&Tuning>) -> Result<Generated> {
        self.generate_as(id, id.class().spread, tuning)
    }

    /// The same, as if its class had this spread.
    pub fn generate_as(
        &self,
        id: KernelId,
        spread: Spread,
        tuning: Option<&Tuning>,
    ) -> Result<Generated> {
        with_stack_room(|| {
            let typical =
                id.class().sizes.iter().map(|&(name, size)| (Name::new(name), size)).collect();
            let request = self.request(id, tuning.map_or(&typical, |tuning| &tuning.sizes))?;
            let Definition { is_final, is_called_at_once, .. } = self.definition(id)?;
            let spread = if is_final { Spread::Plain } else { spread };
            let mut proposed = proposals(spread, &request, tuning.is_some());
            if let Some(Tuning { timed, .. }) = tuning {
                // A setting may have turned a recipe off since.
                let is_offered = |(it, _): &&(Candidate, f64)| {
                    proposed.iter().any(|other| other.recipe == it.recipe)
                };
                proposed.splice(0..0, measured(timed.iter().filter(is_offered).cloned().collect()));
            }
            let scheduled = choose(&request, proposed)?;
            let unit = &scheduled.unit.clone().for_device(self.machine.compute_capability);
            let kernel = warpwright_prepare::prepare(unit, request.kernel().name)?;
            let program = warpwright_lower::lower(&kernel, &unit.callables, self.machine.target)?;
            Ok(Generated {
                program: Program { gives_address: is_called_at_once, ..program },
                reason: format!("{}; {}", id.class().rule, scheduled.choice),
                scheduled,
            })
        })
    }

    /// What the store holds of the kernel, for each set of sizes that was tuned.
    pub fn tunings(&self, id: KernelId) -> Result<Vec<Tuning>> {
        let is_worth_asking =
            |store: &&Store| id.class().spread.has_choices() && store.folder().is_dir();
        let Some(store) = self.store.as_ref().filter(is_worth_asking) else {
            return Ok(Vec::new());
        };
        let unit = with_stack_room(|| infer_types(&self.unit(id)?))?;
        let mut timed = BTreeMap::<SizeValues, Vec<_>>::new();
        for record in store.records(&unit, &self.machine) {
            if let Some(seconds) = record.outcome.seconds() {
                timed.entry(record.sizes).or_default().push((record.candidate, seconds));
            }
        }
        let kernel = unit.default_entrypoint()?;
        let bounding: NameSet =
            kernel.domains.iter().flat_map(|domain| domain.parameters()).collect();
        let tuning = |(sizes, timed): (SizeValues, _)| {
            let bounds = bounding
                .iter()
                .filter_map(|name| Some((kernel.args.position(name)?, *sizes.get(&name)?)));
            Tuning { bounds: bounds.collect(), sizes, timed }
        };
        Ok(timed.into_iter().map(tuning).collect())
    }

    /// What the recipes are asked. Sizes that `typical` lacks count as one.
    pub fn request(&self, id: KernelId, typical: &SizeValues) -> Result<Request> {
        let mut sizes: SizeValues = self.definition(id)?.sizes().map(|name| (name, 1)).collect();
        sizes
            .iter_mut()
            .for_each(|(name, size)| *size = typical.get(name).copied().unwrap_or(*size));
        let unit = self.unit(id)?;
        let offsets = unit
            .default_entrypoint()?
            .args
            .iter()
            .filter(|it| it.name.ends_with(Definition::OFFSET));
        sizes.extend(offsets.map(|offset| (offset.name, 0)));
        let mut request = Request::new(&unit, &self.machine, &sizes)?;
        request.store.clone_from(&self.store);
        Ok(request)
    }

    pub fn definition(&self, id: KernelId) -> Result<Definition> {
        let undefined =
            || Diagnostic::bug(format_args!("the kernel `{}` has no definition", id.name()));
        id.definition(self.processor()).ok_or_else(undefined)
    }

    fn unit(&self, id: KernelId) -> Result<Unit> {
        Ok(self.definition(id)?.kernel(&id.name(), self.machine.target == Target::OpenCl)?.into())
    }
}

impl Generated {
    /// Its text and launch plan.
    pub fn code(&self) -> Result<Code> {
        Code::new(&self.program, &self.reason)
    }
}

impl Tuning {
    /// The place of the one among `tunings` that serves a launch with these sizes, if any does.
    pub fn nearest(tunings: &[Tuning], sizes: &[i64]) -> Option<usize> {
        let ratio = |&(place, tuned): &(usize, i64)| {
            let (tuned, size) = (tuned.max(1) as f64, sizes[place].max(1) as f64);
            (tuned / size).max(size / tuned)
        };
        let distances =
            tunings.iter().map(|tuning| tuning.bounds.iter().map(ratio).fold(1.0, f64::max));
        let near = distances.enumerate().filter(|&(_, distance)| distance <= NEAR);
        near.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(place, _)| place)
    }
}

/// The recipes' candidates for a class with this spread: all of them if `is_search`, or else their best.
pub(crate) fn proposals(spread: Spread, request: &Request, is_search: bool) -> Vec<Candidate> {
    let mut request = request.clone();
    request.is_search = is_search;
    let mut proposed = match spread {
        Spread::Plain => vec![Candidate::new("as_written", 0, "one lane runs every loop", [])],
        Spread::Unrolled => vec![unrolled(&request)],
        Spread::Vectors => vec![in_vectors(&request)],
        Spread::Device => candidates(&request),
        Spread::OneGroup => {
            request.machine.compute_units = 1;
            candidates(&request).into_iter().filter_map(|it| in_one_group(it, &request)).collect()
        }
    };
    // Operands are never moved, so only a definition may promise where they start.
    for step in proposed.iter_mut().flat_map(|candidate| &mut candidate.steps) {
        if let Step::PipelinePrefetch(pipeline) = step {
            pipeline.align_sources = false;
        }
    }
    proposed
}

fn unrolled(request: &Request) -> Candidate {
    let tags = request.kernel().domains.loops().map(|name| (name, LoopTag::Unroll));
    Candidate::new("unrolled", 0, "no loop is left", [TagInames::new(tags).into()])
}

fn in_vectors(request: &Request) -> Candidate {
    let (kernel, mut steps) = (request.kernel(), request.steps());
    let bytes = request.form.accesses().map(|access| access.element_bytes()).max();
    let (space, lanes) = (Space::new(kernel), request.machine.vector_length(bytes.unwrap_or(1)));
    let is_short =
        |&name: &Name| space.extent(name).is_ok_and(|it| it.length.as_constant().is_some());
    for name in kernel.domains.loops().filter(is_short) {
        steps.split(name, lanes, LoopTag::Ilp, LoopTag::Vector);
    }
    Candidate::new("in_vectors", 0, format!("each short loop is in vectors of {lanes}"), steps)
}

/// The candidate with its groups run in order.
fn in_one_group(mut candidate: Candidate, request: &Request) -> Option<Candidate> {
    let unit = request.apply(&candidate).ok()?;
    let loops = unit.default_entrypoint().ok()?.loops.iter();
    let groups = loops.filter(|(_, entry)| matches!(entry.tag, Some(LoopTag::Group(_))));
    let tags: Vec<_> = groups.map(|(&name, _)| (name, LoopTag::Sequential)).collect();
    if !tags.is_empty() {
        candidate.steps.push(Step::from(TagInames { force: true, ..TagInames::new(tags) }));
    }
    Some(candidate)
}
