//! Tuning the kernels of a call for a device. Later calls of about those sizes use the results.

use std::time::Duration;

use warpwright_ir::{Constant, HostArray, Scalar, with_stack_room};
use warpwright_runtime::open_device;
use warpwright_tune::{Progress, SizeValues, TuneOptions, Tuned};

use crate::catalog::KernelId;
use crate::engine::{Generator, proposals};
use crate::explain::launches_of;
use crate::{Call, Result};

/// What tuning found for one kernel of a call.
#[derive(Clone, Debug)]
pub struct KernelTuning {
    /// The kernel's name.
    pub name: String,
    /// Its trials, the first of which is its default schedule. A kernel with no choice has none.
    pub tuned: Option<Tuned>,
}

/// Searches the schedules of each kernel that `call` launches on the device called `device`, at the sizes
/// of its largest launch. The kernels share the `budget`, and the results go to the user's store.
///
/// Candidates run in a worker process, as for [`warpwright_tune::tune`]. A [`Blas`](crate::Blas) keeps
/// the kernels that it has already loaded.
pub fn tune(
    call: &Call,
    device: &str,
    budget: Duration,
    mut report: impl FnMut(&str, &Progress) -> warpwright_ir::Result<()>,
) -> Result<Vec<KernelTuning>> {
    let generator = Generator::for_device(&*open_device(device)?);
    let mut largest = Vec::<(KernelId, Vec<i64>)>::new();
    let volume = |sizes: &[i64]| sizes.iter().map(|&size| size.max(1) as f64).product::<f64>();
    for (id, sizes) in launches_of(call, generator.processor())? {
        match largest.iter_mut().find(|(known, _)| *known == id) {
            Some((_, known)) if volume(known) < volume(&sizes) => *known = sizes,
            Some(_) => {}
            None => largest.push((id, sizes)),
        }
    }
    let budget = budget / largest.len().max(1) as u32;
    let search = |(id, sizes): (KernelId, Vec<i64>)| {
        let name = id.name();
        let sizes = generator
            .definition(id)?
            .trial_sizes(&sizes)?
            .filter(|_| id.class().spread.has_choices());
        let tuned = sizes
            .map(|sizes| search(&generator, id, &sizes, device, budget, |it| report(&name, it)));
        Ok(KernelTuning { tuned: tuned.transpose()?, name })
    };
    largest.into_iter().map(search).collect()
}

fn search(
    generator: &Generator,
    id: KernelId,
    sizes: &SizeValues,
    device: &str,
    budget: Duration,
    report: impl FnMut(&Progress) -> warpwright_ir::Result<()>,
) -> warpwright_ir::Result<Tuned> {
    with_stack_room(|| {
        let request = generator.request(id, sizes)?;
        let mut space = vec![generator.generate(id, None)?.scheduled.candidate];
        let spelled = |it: &warpwright_tune::Candidate| serde_json::to_string(&it.steps).ok();
        let default = spelled(&space[0]);
        space.extend(
            proposals(id.class().spread, &request, true)
                .into_iter()
                .filter(|it| spelled(it) != default),
        );
        let number = |(&name, &size)| (name, HostArray::scalar(Scalar::Int64, Constant::Int(size)));
        let inputs = request.sizes.iter().map(number).collect();
        warpwright_tune::tune(
            &request,
            device,
            TuneOptions { budget, inputs, space: Some(space), ..TuneOptions::default() },
            report,
        )
    })
}
