//! Cases whose steps the recipes propose.

use fastrand::Rng;
use warpwright::ir::ErrorKind;
use warpwright::tune::{Candidate, candidates, choose};
use warpwright::{Diagnostic, Machine, Request, Result, Step, Target, Unit, generate_code};

use crate::steps::{LONG_CODE, is_longer};
use crate::{Case, Dropped, kernels, pick};

impl Case {
    /// The kernel for `seed`, under one of its candidates for a CPU or a GPU. The sizes that it is
    /// scheduled for are not those that it runs at.
    pub fn automatic(seed: u64) -> Case {
        let mut rng = Rng::with_seed(seed);
        let mut case = Case { seed, ..kernels::generate(&mut rng) };
        match proposed_steps(&mut rng, &mut case) {
            Ok(steps) => case.steps = steps,
            Err(reason) => case.dropped.push(Dropped { position: 0, steps: Vec::new(), reason }),
        }
        case
    }
}

fn proposed_steps(rng: &mut Rng, case: &mut Case) -> Result<Vec<String>> {
    let cpu = pick(rng, &[Machine::avx2(2), Machine::avx512(2), Machine::neon(2)]);
    let gpu = Machine::h100(pick(rng, &[Target::OpenCl, Target::Cuda]));
    let machine = pick(rng, &[cpu, gpu]);
    let typical =
        case.sizes.iter().map(|&(name, _)| (name.into(), pick(rng, &[3, 40, 200, 200, 3000])));
    let mut request = Request::new(&case.file()?.unit, &machine, &typical.collect())?;
    request.is_search = true;
    let mut proposed: Vec<Candidate> = candidates(&request);
    // The last runs the kernel as written, so it stays the last resort.
    let first = rng.usize(..proposed.len().max(2) - 1);
    proposed.swap(0, first);
    let is_long = |it: &Candidate| request.apply(it).is_ok_and(|it| is_longer(&it, LONG_CODE));
    let skipped = proposed[..proposed.len() - 1].iter().take_while(|it| is_long(it)).count();
    proposed.drain(..skipped);
    // `choose` would pass over an internal error. The trial meets it again, and reports it.
    let built = request.apply(&proposed[0]).and_then(|unit| generate_code(&unit, Target::OpenCl));
    if built.is_err_and(|error| *error.kind() == ErrorKind::Bug) {
        return applied_steps(&request.unit)?.iter().chain(&proposed[0].steps).map(table).collect();
    }
    let scheduled = choose(&request, proposed)?;
    for refused in &scheduled.choice.refused {
        let reason = Diagnostic::error(format!("{}: {}", refused.recipe, refused.reason));
        case.dropped.push(Dropped { position: 0, steps: Vec::new(), reason });
    }
    applied_steps(&scheduled.unit)?.iter().map(table).collect()
}

fn applied_steps(unit: &Unit) -> Result<Vec<Step>> {
    let history = &unit.default_entrypoint()?.history;
    let mut steps: Vec<Step> = history.latest_first().filter_map(Step::of).cloned().collect();
    steps.reverse();
    Ok(steps)
}

fn table(step: &Step) -> Result<String> {
    Ok(toml::Value::try_from(step).map_err(Diagnostic::bug)?.to_string())
}
