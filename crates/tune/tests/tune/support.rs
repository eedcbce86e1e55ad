//! Requests from text, and the comparison of a schedule with the interpreter.

use warpwright_front::{DataItem, KernelSpec, make_kernel, parse_shape};
use warpwright_interpret::testing::{compare, seeded_inputs};
use warpwright_ir::{Scalar, Unit, Variable};
use warpwright_runtime::{Executor, open_device};
use warpwright_tune::{Machine, Request};

/// A kernel whose statements run in the order written. Each array is `(names, shape)`: of integers
/// if its names start with `keys`, atomic if they start with `counts`, and otherwise of doubles.
pub fn unit(domains: &[&str], body: &str, arrays: &[(&str, &str)]) -> Unit {
    let declare = |&(names, shape): &(&str, &str)| {
        let dtype = if names.starts_with("keys") { Scalar::Int32 } else { Scalar::Float64 };
        let array = Variable::array(names.into(), Some(dtype.into()), parse_shape(shape).unwrap());
        DataItem::from(Variable { for_atomic: names.starts_with("counts"), ..array })
    };
    let data = arrays.iter().map(declare).chain([DataItem::Rest]).collect();
    let spec = KernelSpec { data, seq_dependencies: true, ..KernelSpec::new(domains, body) };
    make_kernel(spec).unwrap().into()
}

/// A request that no stored result answers.
pub fn request(unit: &Unit, machine: &Machine, sizes: &[(&str, i64)]) -> Request {
    let sizes = sizes.iter().map(|&(name, size)| (name.into(), size)).collect();
    let mut request = Request::new(unit, machine, &sizes).unwrap();
    request.store = None;
    request
}

/// Runs `scheduled` on the CPU, whatever it was scheduled for, against the definition of `written`.
pub fn assert_agrees(written: &Unit, scheduled: &Unit, sizes: &[(&str, i64)]) {
    let entry = written.default_entrypoint().unwrap().name;
    let inputs = seeded_inputs(written, entry, sizes, 0).unwrap();
    let expected = warpwright_interpret::run(written, entry, &inputs).unwrap();
    let executor = Executor::new(scheduled, open_device("cpu").unwrap()).unwrap();
    compare(&expected, &executor.run(&inputs).unwrap()).unwrap();
}
