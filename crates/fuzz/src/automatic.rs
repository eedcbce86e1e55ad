//! Cases whose steps the recipes propose.

use fastrand::Rng;
use warpwright::tune::{Candidate, candidates, choose};
use warpwright::{Diagnostic, Machine, Request, Result, Step, Target};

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
    let machine = pick(rng, &[Machine::avx2(2), Machine::h100(Target::OpenCl)]);
    let typical = case.sizes.iter().map(|&(name, _)| (name.into(), pick(rng, &[3, 40, 200, 200])));
    let mut request = Request::new(&case.file()?.unit, &machine, &typical.collect())?;
    request.is_search = true;
    let mut proposed: Vec<Candidate> = candidates(&request);
    // The last runs the kernel as written, so it stays the last resort.
    let first = rng.usize(..proposed.len().max(2) - 1);
    proposed.swap(0, first);
    let scheduled = choose(&request, proposed)?;
    for refused in &scheduled.choice.refused {
        let reason = Diagnostic::error(format!("{}: {}", refused.recipe, refused.reason));
        case.dropped.push(Dropped { position: 0, steps: Vec::new(), reason });
    }
    let history = &scheduled.unit.default_entrypoint()?.history;
    let mut steps: Vec<String> =
        history.latest_first().filter_map(Step::of).map(table).collect::<Result<_>>()?;
    steps.reverse();
    Ok(steps)
}

fn table(step: &Step) -> Result<String> {
    Ok(toml::Value::try_from(step).map_err(Diagnostic::bug)?.to_string())
}
