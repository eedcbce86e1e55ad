//! The size of each launch, checked against the device's limits and the index type.

use warpwright_ir::{AddressSpace, Diagnostic, Expr, Name, Result, Scalar, Sizes};
use warpwright_lower::{HostStep, Program, Routine, Storage};

use super::overflow::find_overflow;
use super::wrong_value;
use crate::device::{DeviceError, DeviceInfo, DeviceKind, Grid};

/// Refuses a program that asks for more than `device` has at these sizes. It needs no device at hand.
pub fn check_launches(program: &Program, sizes: &Sizes, device: &DeviceInfo) -> Result<()> {
    let mut sizes = sizes.clone();
    program.plan.iter().try_for_each(|step| check_step(program, step, &mut sizes, device))
}

/// Checks the first iteration of each host loop that has one.
pub(super) fn check_step(
    program: &Program,
    step: &HostStep,
    sizes: &mut Sizes,
    device: &DeviceInfo,
) -> Result<()> {
    match step {
        HostStep::Launch(position) => {
            LaunchSize::new(&program.routines[*position], sizes, program.index_type, device)
                .map(drop)
        }
        HostStep::Loop { name, first, last, body } => {
            let first = sizes.evaluate(first).unwrap_or(0);
            if sizes.evaluate(last).is_some_and(|last| last < first) {
                return Ok(());
            }
            sizes.set(*name, first);
            body.iter().try_for_each(|step| check_step(program, step, sizes, device))
        }
    }
}

/// A launch without its arguments.
#[derive(Clone, Copy, Debug)]
pub(super) struct LaunchSize {
    pub(super) grid: Grid,
    pub(super) scratch_bytes: usize,
    pub(super) work: u64,
}

impl LaunchSize {
    pub(super) fn new(
        routine: &Routine,
        sizes: &Sizes,
        index_type: Scalar,
        device: &DeviceInfo,
    ) -> Result<Self> {
        let count = |expr: &Expr| {
            let value = sizes.evaluate(expr).map(|value| value.max(0) as u64);
            value.ok_or_else(|| {
                wrong_value(format!(
                    "`{}` needs the size {expr}, which has no value here",
                    routine.name
                ))
            })
        };
        let axes = |lengths: &[Expr]| {
            if lengths.len() > 3 && device.kind != DeviceKind::Cpu {
                return Err(refusal(
                    routine.name,
                    device,
                    DeviceError::Limit("it has more than three axes".into()),
                ));
            }
            // The CPU numbers its groups in one sequence, so its last axis can stand for many.
            let mut axes = [1u64; 3];
            for (axis, length) in lengths.iter().enumerate() {
                axes[axis.min(2)] = axes[axis.min(2)].saturating_mul(count(length)?);
            }
            Ok(axes)
        };
        let grid = Grid { groups: axes(&routine.groups)?, lanes: axes(&routine.lanes)? };
        let (mut local_bytes, mut private_bytes) = (0u64, 0u64);
        for declaration in
            routine.declarations.iter().filter(|declaration| declaration.storage == Storage::Own)
        {
            let is_local =
                declaration.space == AddressSpace::Local && device.kind != DeviceKind::Cpu;
            let total = if is_local { &mut local_bytes } else { &mut private_bytes };
            // A private scalar lives in a register, or shares its place on the stack with others.
            let length = declaration.length.as_ref().map_or(Ok(is_local.into()), count)?;
            *total = total
                .saturating_add(length.saturating_mul(declaration.ty.size().unwrap_or(0) as u64));
        }
        if device.kind == DeviceKind::Cuda {
            local_bytes = local_bytes.saturating_add(count(&routine.scratch_bytes)?);
        }
        let limits = &device.limits;
        let allowed = limits
            .check_group(grid.lanes, local_bytes, private_bytes)
            .and_then(|()| limits.check_groups(grid.groups));
        allowed.map_err(|error| refusal(routine.name, device, error))?;

        if let Some(value) = find_overflow(routine, grid, sizes, index_type) {
            return Err(past_index_type(
                format!("the loops or indices of `{}` reach {value}", routine.name),
                index_type,
            ));
        }
        let work = sizes.evaluate(&routine.work).map_or(u64::MAX, |work| work.max(0) as u64);
        Ok(Self { grid, scratch_bytes: count(&routine.scratch_bytes)? as usize, work })
    }
}

/// Says which routine and device a limit is about.
pub(super) fn refusal(routine: Name, device: &DeviceInfo, error: DeviceError) -> Diagnostic {
    DeviceError::Limit(format!("`{routine}` cannot run on {}: {error}", device.name)).into()
}

pub(super) fn past_index_type(what: String, index_type: Scalar) -> Diagnostic {
    let error =
        wrong_value(format!("{what}, which is more than the index type {index_type} holds"));
    if index_type == Scalar::Int64 {
        error
    } else {
        error.help("make the kernel with `index_dtype=np.int64`")
    }
}

/// Refuses `count` elements of `name`, unless the index type can number them.
pub(super) fn check_indexable(name: Name, count: i128, index_type: Scalar) -> Result<()> {
    if index_type.limits().is_some_and(|(_, most)| count <= most) {
        return Ok(());
    }
    Err(past_index_type(format!("`{name}` spans {count} elements"), index_type))
}
