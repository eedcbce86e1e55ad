//! `einsum` on the arrays of any package. A repeated call finds its kernels by the arrays' layouts.

use std::ffi::c_void;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwright_ir::Scalar;
use warpwright_runtime::device::opencl::OpenCl;
use warpwright_tune::{EinsumOutput, Machine, Operand, Stage, number_type, plan_einsum};

use super::arrays::Array;
use super::classes::Class;
use super::device_arrays::{Axes, Home, opencl_handle};
use super::{Executor, find_drivers, helper, raise, to_device};
use crate::convert::{Object, to_type};
use crate::guard::guarded;
use crate::record::{Model, UnitArg};

/// With more plans than this, all are forgotten. Their binaries stay in the compile cache.
const MOST_PLANS: usize = 512;

type Plan = Vec<(Stage, Executor)>;

/// The bytes of all that a plan depends on.
type Key = SmallVec<[u8; 256]>;

fn plans() -> MutexGuard<'static, FxHashMap<Key, Arc<Plan>>> {
    static PLANS: LazyLock<Mutex<FxHashMap<Key, Arc<Plan>>>> = LazyLock::new(Mutex::default);
    PLANS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes later calls choose their schedules anew.
pub fn forget_einsum_plans() {
    let _dropped_without_the_lock = std::mem::take(&mut *plans());
}

/// Computes an einsum where its arrays live, or on `device`.
#[pyfunction]
#[pyo3(signature = (spec, operands, out, dtype, device, /))]
pub fn einsum<'py>(
    spec: &str,
    operands: &Bound<'py, PyTuple>,
    out: Option<Object<'py>>,
    dtype: Option<Object<'py>>,
    device: Option<Object<'py>>,
) -> PyResult<Object<'py>> {
    let (py, mut call) = (operands.py(), EinsumCall::new(operands, out, dtype)?);
    let queue = call.queue(device.as_ref())?;
    let key = call.key(spec, device.as_ref(), queue.as_ref())?;
    let known = plans().get(&key).cloned();
    let plan = match known {
        Some(plan) => plan,
        None => remembered(key, call.plan(py, spec, device.as_ref(), queue.as_ref())?),
    };
    let (home, returns_number) = (call.home(), call.out.is_none());
    for (position, (stage, executor)) in plan.iter().enumerate() {
        let result = match call.out.take_if(|_| position + 1 == plan.len()) {
            Some(out) => out,
            None => Array::new(py, &stage.result, home, queue.as_ref(), &mut call.axes)?,
        };
        let arrays = stage.inputs.iter().map(|&input| &call.arrays[input]).chain([&result]);
        executor.call_with(py, |passed| {
            passed.queue.clone_from(&queue);
            arrays.zip(&stage.views).enumerate().try_for_each(|(slot, (array, layout))| {
                passed.call.array(slot, array.view(layout));
                passed.note_array(slot, array.object.clone(), array.home)
            })
        })?;
        call.arrays.push(result);
    }
    match call.arrays.pop() {
        Some(Array { object, home: Home::Numpy, operand, .. })
            if returns_number && operand.layout.shape.is_empty() =>
        {
            object.get_item(())
        }
        last => Ok(last.map_or_else(|| py.None().into_bound(py), |array| array.object)),
    }
}

/// The kernels of an einsum, before they are scheduled.
#[pyfunction]
#[pyo3(signature = (spec, operands, out, dtype, /))]
pub fn einsum_kernels<'py>(
    spec: &str,
    operands: &Bound<'py, PyTuple>,
    out: Option<Object<'py>>,
    dtype: Option<Object<'py>>,
) -> PyResult<Vec<Model>> {
    let stages = EinsumCall::new(operands, out, dtype)?.stages(operands.py(), spec)?;
    Ok(stages.into_iter().map(|stage| Model::Unit(stage.unit)).collect())
}

fn remembered(key: Key, plan: Plan) -> Arc<Plan> {
    if plans().len() >= MOST_PLANS {
        forget_einsum_plans();
    }
    plans().entry(key).or_insert(Arc::new(plan)).clone()
}

struct EinsumCall<'py> {
    /// The operands, and then the results so far.
    arrays: SmallVec<[Array<'py>; 3]>,
    out: Option<Array<'py>>,
    dtype: Option<Scalar>,
    overlaps: bool,
    axes: Axes,
}

impl<'py> EinsumCall<'py> {
    fn new(
        operands: &Bound<'py, PyTuple>,
        out: Option<Object<'py>>,
        dtype: Option<Object<'py>>,
    ) -> PyResult<Self> {
        let (mut axes, mut arrays) = (Axes::default(), SmallVec::<[Array; 3]>::new());
        for operand in operands {
            arrays.push(match Array::of(operand.clone(), &mut axes) {
                Ok(array) => array,
                Err(_) => {
                    Array::of(helper!(operand.py(), "plain_array")?.call1((operand,))?, &mut axes)?
                }
            });
        }
        let out = out.map(|out| Array::of(out, &mut axes)).transpose()?;
        let overlaps = out.as_ref().is_some_and(|out| arrays.iter().any(|it| it.may_overlap(out)));
        let dtype = dtype.map(|it| number_type(to_type(&it)?).map_err(raise)).transpose()?;
        Ok(EinsumCall { arrays, out, dtype, overlaps, axes })
    }

    fn all(&self) -> impl Iterator<Item = &Array<'py>> {
        self.out.iter().chain(&self.arrays)
    }

    /// The package and the device of new arrays.
    fn home(&self) -> Home {
        let homes = || self.all().map(|array| array.home);
        let on_device = homes().find(|home| !home.is_host());
        on_device.or_else(|| homes().find(|&home| home != Home::Numpy)).unwrap_or(Home::Numpy)
    }

    /// The pyopencl queue that is named as the device, or else that of the first array.
    fn queue(&self, device: Option<&Object<'py>>) -> PyResult<Option<Object<'py>>> {
        if let Some(device) = device
            && Class::of(device)? == Class::OpenClQueue
        {
            return Ok(Some(device.clone()));
        }
        let Some(array) = self.all().find(|array| array.home == Home::OpenCl) else {
            return Ok(None);
        };
        match array.object.getattr(intern!(array.object.py(), "queue"))? {
            queue if Class::of(&queue)? == Class::OpenClQueue => Ok(Some(queue)),
            _ => {
                Err(crate::error::type_error("the arrays have no queue: pass one as `device`")
                    .into())
            }
        }
    }

    fn key(&self, spec: &str, device: Option<&Object>, queue: Option<&Object>) -> PyResult<Key> {
        let mut key = Key::new();
        let mut note = |number: usize| key.extend_from_slice(&number.to_ne_bytes());
        let gpu = self.home().gpu().map_or(0, |gpu| gpu + 1);
        let dtype = self.dtype.map_or(0, |dtype| dtype as usize + 1);
        note(
            gpu << 16
                | dtype << 2
                | usize::from(self.overlaps) << 1
                | usize::from(self.out.is_some()),
        );
        note(self.arrays.len());
        for Operand { dtype, layout } in self.all().map(|array| &array.operand) {
            note(layout.shape.len() << 8 | *dtype as usize);
            layout.shape.iter().for_each(|&length| note(length));
            layout.strides.iter().for_each(|&stride| note(stride as usize));
        }
        let name = device.and_then(|device| device.extract::<String>().ok());
        note(match (queue, device.filter(|_| name.is_none())) {
            (Some(queue), _) => {
                find_drivers(queue.py())?;
                // SAFETY: it is a command queue, which its Python object keeps alive.
                unsafe { OpenCl::place_of(opencl_handle(queue)? as *mut c_void) }.map_err(raise)?.1
                    as usize
            }
            (None, Some(context)) => opencl_handle(context).unwrap_or(usize::MAX),
            (None, None) => 0,
        });
        note(spec.len());
        key.extend_from_slice(spec.as_bytes());
        key.extend_from_slice(name.unwrap_or_default().as_bytes());
        Ok(key)
    }

    fn stages(&self, py: Python<'_>, spec: &str) -> PyResult<Vec<Stage>> {
        let operands: Vec<Operand> =
            self.arrays.iter().map(|array| array.operand.clone()).collect();
        let array = self.out.as_ref().map(|out| out.operand.clone());
        let output = EinsumOutput { dtype: self.dtype, array, overlaps: self.overlaps };
        guarded(py, || Ok(plan_einsum(spec, &operands, &output)?))
    }

    #[cold]
    fn plan(
        &self,
        py: Python<'py>,
        spec: &str,
        device: Option<&Object<'py>>,
        queue: Option<&Object<'py>>,
    ) -> PyResult<Plan> {
        let gpu =
            self.home().gpu().map(|gpu| format!("cuda:{gpu}").into_pyobject(py)).transpose()?;
        let machine = Machine::of(&*to_device(queue.or(gpu.as_deref()).or(device))?);
        // Each call names its own queue.
        let device = device.filter(|it| queue.is_none_or(|queue| !queue.is(it)));
        let with_executor = |stage: Stage| {
            let unit = guarded(py, || Ok(stage.scheduled(&machine)?))?;
            Ok((stage, Executor::new(py, UnitArg(unit), None, device)?))
        };
        self.stages(py, spec)?.into_iter().map(with_executor).collect()
    }
}
