//! All that follows from a call's types, shapes and sizes.

use std::sync::{Arc, OnceLock};

use warpwright_ir::{ArrayKind, Constant, Diagnostic, Expr, Name, Result, Scalar, Sizes};
use warpwright_lower::{GlobalTemporary, HostStep, Parameter};

use super::arrays::{ArrayMatch, PlannedArray};
use super::call::{Call, Slot};
use super::cell::Cell;
use super::launches::{LaunchSize, check_indexable, check_step, past_index_type};
use super::{Variant, wrong_type, wrong_value};
use crate::device::DeviceKind;
use crate::trace::Work;

/// The work below which a call is over before another thread could make use of the time.
const SHORT_WORK: u64 = 100_000;

/// A checked call, which serves every call that differs only in its addresses and plain values.
pub struct Plan {
    form: Vec<i64>,
    /// The slot and value of each size that the call passed.
    given_sizes: Vec<(usize, Constant)>,
    pub(super) variant: Arc<Variant>,
    pub(super) kind: DeviceKind,
    pub(super) sizes: Sizes,
    /// The cells with the sizes filled in.
    pub(super) cells: Vec<Cell>,
    /// The slot and cell of each other value and each image.
    pub(super) values: Vec<(usize, usize)>,
    pub(super) arrays: Vec<PlannedArray>,
    pub(super) temporary_bytes: Vec<usize>,
    /// For each routine that no host loop encloses.
    pub(super) launches: Vec<Option<LaunchSize>>,
    is_long: bool,
    pub(super) work: OnceLock<Work>,
}

impl Plan {
    pub(super) fn new(variant: Arc<Variant>, call: &Call) -> Result<Self> {
        let mut plan = Self {
            form: call.form().to_vec(),
            given_sizes: Vec::new(),
            kind: variant.device.info().kind,
            sizes: Sizes::default(),
            cells: vec![Cell::default(); variant.table_cell() + 1],
            values: Vec::new(),
            arrays: Vec::new(),
            temporary_bytes: Vec::new(),
            launches: vec![None; variant.program.routines.len()],
            is_long: variant.always_checks,
            work: OnceLock::new(),
            variant: variant.clone(),
        };
        let arrays = plan.sort_arguments(&variant, call)?;
        plan.solve_sizes(&arrays)?;
        plan.arrays =
            arrays.into_iter().map(|array| array.plan(&plan.sizes)).collect::<Result<_>>()?;
        plan.check_assumptions()?;
        for bound in &variant.program.open_bounds {
            bound.check(&variant.kernel, &|name| plan.size_of(name))?;
        }
        plan.temporary_bytes = variant
            .program
            .temporaries
            .iter()
            .map(|it| plan.bytes_of(it))
            .collect::<Result<_>>()?;
        plan.size_launches()?;
        Ok(plan)
    }

    /// The kernel that it runs.
    #[inline]
    pub fn variant(&self) -> &Arc<Variant> {
        &self.variant
    }

    /// The array arguments in their order, but for images.
    #[inline]
    pub fn arrays(&self) -> &[PlannedArray] {
        &self.arrays
    }

    /// The size of each global temporary.
    pub fn temporary_bytes(&self) -> &[usize] {
        &self.temporary_bytes
    }

    /// Whether running it keeps the host busy for long, beside any copying of host arrays.
    #[inline]
    pub fn is_long(&self) -> bool {
        self.is_long
    }

    /// Whether it is the plan for `call` too, on the same executor.
    #[inline]
    pub fn serves(&self, call: &Call) -> bool {
        let is_same = |&(slot, size): &(usize, Constant)| matches!(*call.slot(slot), Slot::Number { value, .. } if value == size);
        self.form == call.form() && self.given_sizes.iter().all(is_same)
    }

    /// Notes the call's sizes and other values, and returns its arrays.
    fn sort_arguments<'v>(
        &mut self,
        variant: &'v Variant,
        call: &Call,
    ) -> Result<Vec<ArrayMatch<'v>>> {
        let mut arrays = Vec::new();
        for (cell, (parameter, formal)) in
            variant.program.parameters.iter().zip(&variant.formals).enumerate()
        {
            let (&Parameter { name, ty, array, .. }, Some(slot)) = (parameter, formal.slot) else {
                continue;
            };
            let takes_image = array == Some(ArrayKind::Image) && self.kind == DeviceKind::OpenCl;
            match *call.slot(slot) {
                Slot::Image(_) if takes_image => self.values.push((slot, cell)),
                Slot::Image(_) => {
                    return Err(wrong_type(format!(
                        "`{name}` got an image, but the kernel takes an array"
                    )));
                }
                _ if takes_image => {
                    return Err(wrong_type(format!("`{name}` must be passed as an OpenCL image")));
                }
                _ if array.is_some() => arrays.push(ArrayMatch::new(variant, cell, slot, call)?),
                Slot::Missing => {}
                Slot::Number { value, .. }
                    if ty.is_integer() && variant.size_names.contains(name) =>
                {
                    self.cells[cell].set_argument(parameter, value)?;
                    let size = value.as_integer().unwrap_or_default();
                    let too_large =
                        |_| past_index_type(format!("`{name}` is {size}"), Scalar::Int64);
                    self.sizes.set(name, size.try_into().map_err(too_large)?);
                    self.given_sizes.push((slot, value));
                }
                Slot::Array { dtype, .. } if dtype != ty => {
                    return Err(wrong_type(format!(
                        "`{name}` has the dtype {dtype}, but the kernel takes {ty}"
                    )));
                }
                _ => self.values.push((slot, cell)),
            }
        }
        Ok(arrays)
    }

    fn solve_sizes(&mut self, arrays: &[ArrayMatch<'_>]) -> Result<()> {
        let Variant { kernel, program, formals, .. } = &*self.variant;
        let mut equations: Vec<_> = arrays.iter().flat_map(ArrayMatch::shape_equations).collect();
        // An empty axis only says that its length is not positive, so others go first.
        equations.sort_by_key(|&(_, length)| length == 0);
        self.sizes.solve(&equations, &kernel.assumptions);
        equations.extend(arrays.iter().flat_map(ArrayMatch::layout_equations));
        self.sizes.solve(&equations, &kernel.assumptions);
        arrays.iter().for_each(|array| array.choose_strides(&mut self.sizes));

        let mut is_passed = vec![false; formals.len()];
        self.values.iter().for_each(|&(_, cell)| is_passed[cell] = true);
        for (cell, parameter) in program.parameters.iter().enumerate() {
            if parameter.array.is_none() && !is_passed[cell] {
                let size = self
                    .sizes
                    .get(parameter.name)
                    .ok_or_else(|| unsolved(parameter.name, &equations))?;
                let hint =
                    |error: Diagnostic| error.help("make the kernel with `index_dtype=np.int64`");
                self.cells[cell].set_argument(parameter, Constant::Int(size)).map_err(hint)?;
            }
        }
        Ok(())
    }

    /// The value of a size, or the number of elements in the memory of an array.
    fn size_of(&self, name: Name) -> Option<i64> {
        self.sizes.get(name).or_else(|| {
            let array = self.arrays.iter().find(|array| array.name == name)?;
            Some(array.kernel_side().1.len().checked_div(array.dtype.size()?)? as i64)
        })
    }

    fn check_assumptions(&self) -> Result<()> {
        let assumptions = &self.variant.kernel.assumptions;
        if assumptions.contains(&|name| self.sizes.get(name)) != Some(false) {
            return Ok(());
        }
        let (kernel, sizes) = (self.variant.kernel.name, self.sizes.describe(assumptions.names()));
        Err(wrong_value(format!(
            "`{kernel}` assumes {}, but is called with {sizes}",
            **assumptions
        )))
    }

    fn bytes_of(&self, temporary: &GlobalTemporary) -> Result<usize> {
        let Parameter { name, ty, .. } = temporary.parameter;
        let length = self.sizes.evaluate(&temporary.length).unwrap_or(i64::MAX).max(0);
        check_indexable(name, length.into(), self.variant.program.index_type)?;
        let bytes = (length as usize).saturating_mul(ty.size().unwrap_or(0));
        Ok(bytes.max(temporary.initializer.as_ref().map_or(0, |values| values.bytes.len())))
    }

    fn size_launches(&mut self) -> Result<()> {
        let Variant { program, device, .. } = &*self.variant;
        for step in &program.plan {
            let &HostStep::Launch(position) = step else {
                // The device's compiler would refuse too much local memory less clearly.
                check_step(program, step, &mut self.sizes.clone(), device.info())?;
                self.is_long = true;
                continue;
            };
            let size = LaunchSize::new(
                &program.routines[position],
                &self.sizes,
                program.index_type,
                device.info(),
            )?;
            self.is_long |= self.kind == DeviceKind::Cpu && size.work > SHORT_WORK;
            self.launches[position] = Some(size);
        }
        Ok(())
    }
}

fn unsolved(name: Name, equations: &[(&Expr, i64)]) -> Diagnostic {
    let error =
        wrong_type(format!("the call lacks the value `{name}`")).help(format!("pass `{name}=…`"));
    match equations.iter().find(|(expr, _)| expr.mentions(name)) {
        Some((expr, value)) => error.note(format!(
            "the arrays say that {expr} is {value}, which leaves it no single value"
        )),
        None => error,
    }
}
