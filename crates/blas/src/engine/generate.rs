//! From a kernel's number to its code: the definition, the recipes' choice, and the compiler.

use warpwright_ir::{Diagnostic, LoopTag, Name, Result, Target, Unit, with_stack_room};
use warpwright_runtime::Device;
use warpwright_transform::{Step, TagInames};
use warpwright_tune::{Candidate, Machine, Request, Scheduled, SizeValues, candidates, choose};

use super::code::Code;
use crate::catalog::{KernelId, Processor, Spread};

/// Generates kernels for one machine.
pub(crate) struct Generator {
    pub machine: Machine,
    pub processor: Processor,
}

/// A kernel's code, and how it came about.
pub(crate) struct Generated {
    pub code: Code,
    pub scheduled: Scheduled,
}

impl Generator {
    pub fn for_device(device: &dyn Device) -> Generator {
        Generator { machine: Machine::of(device), processor: Processor::of(device.info()) }
    }

    /// The kernel with the schedule that the recipes choose for its class.
    pub fn generate(&self, id: KernelId) -> Result<Generated> {
        with_stack_room(|| {
            let class = id.class();
            let typical = class.sizes.iter().map(|&(name, size)| (Name::new(name), size)).collect();
            let request = self.request(id, &typical)?;
            self.finish(id, choose(&request, candidates_for(class.spread, &request))?)
        })
    }

    /// What the recipes are asked. Sizes that `typical` lacks count as one.
    fn request(&self, id: KernelId, typical: &SizeValues) -> Result<Request> {
        let undefined =
            || Diagnostic::bug(format_args!("the kernel `{}` has no definition", id.name()));
        let definition = id.definition(self.processor).ok_or_else(undefined)?;
        let sizes = definition
            .sizes()
            .map(|name| (name, typical.get(&name).copied().unwrap_or(1)))
            .collect();
        let unit = Unit::from(definition.kernel(&id.name(), self.has_offsets())?);
        let mut machine = self.machine.clone();
        if id.class().spread != Spread::Device {
            machine.compute_units = 1;
        }
        Request::new(&unit, &machine, &sizes)
    }

    fn finish(&self, id: KernelId, scheduled: Scheduled) -> Result<Generated> {
        let unit = &scheduled.unit;
        let kernel = warpwright_prepare::prepare(unit, unit.default_entrypoint()?.name)?;
        let program = warpwright_lower::lower(&kernel, &unit.callables, self.machine.target)?;
        let reason = format!("{}; {}", id.class().rule, scheduled.choice);
        Ok(Generated { code: Code::new(&program, self.has_offsets(), reason)?, scheduled })
    }

    fn has_offsets(&self) -> bool {
        self.machine.target == Target::OpenCl
    }
}

fn candidates_for(spread: Spread, request: &Request) -> Vec<Candidate> {
    match spread {
        Spread::Plain => vec![Candidate::new("as_written", 0, "one lane runs every loop", [])],
        Spread::OneGroup => {
            candidates(request).into_iter().filter_map(|it| in_one_group(it, request)).collect()
        }
        Spread::Device => candidates(request),
    }
}

/// The candidate with its groups run in order.
fn in_one_group(mut candidate: Candidate, request: &Request) -> Option<Candidate> {
    let unit = candidate.apply(&request.unit).ok()?;
    let loops = unit.default_entrypoint().ok()?.loops.iter();
    let groups = loops.filter(|(_, entry)| matches!(entry.tag, Some(LoopTag::Group(_))));
    let tags: Vec<_> = groups.map(|(&name, _)| (name, LoopTag::Sequential)).collect();
    if !tags.is_empty() {
        candidate.steps.push(Step::from(TagInames { force: true, ..TagInames::new(tags) }));
    }
    Some(candidate)
}
