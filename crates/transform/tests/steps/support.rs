//! Kernels from text, steps from TOML, and the interpreter as the judge.

use warpwright_interpret::testing::{compare, seeded_inputs};
use warpwright_interpret::{Outputs, run};
use warpwright_ir::{Diagnostic, Kernel, Result, Scalar, Statement, Unit, verify};
use warpwright_transform::Step;

/// Values for the parameters `n` and `m`: ragged, tiny and empty.
const SIZES: [(i64, i64); 4] = [(13, 7), (8, 16), (1, 2), (0, 3)];

/// A kernel whose untyped arrays hold `float64`.
pub fn unit(domains: &[&str], body: &str) -> Unit {
    typed(warpwright_front::kernel(domains, body).unwrap()).into()
}

pub fn typed(mut kernel: Kernel) -> Kernel {
    for arg in kernel.args.iter_mut().filter(|arg| arg.dtype.is_none()) {
        arg.dtype = Some(if arg.is_value() { Scalar::Int32 } else { Scalar::Float64 }.into());
    }
    kernel
}

/// Reads one step such as `split_iname = { iname = "i", inner_length = 4 }`.
pub fn step(line: &str) -> Result<Step> {
    toml::from_str(line).map_err(|error| Diagnostic::error(error.to_string()))
}

/// Applies one step for each line.
pub fn apply(unit: &Unit, steps: &str) -> Result<Unit> {
    let mut lines = steps.lines().filter(|line| !line.trim().is_empty());
    lines.try_fold(unit.clone(), |unit, line| step(line)?.apply(&unit))
}

/// The transformed kernel, once it has given the same results.
#[track_caller]
pub fn same(unit: &Unit, steps: &str) -> Kernel {
    let after = apply(unit, steps).unwrap();
    assert_same_results(unit, &after);
    after.default_entrypoint().unwrap().clone()
}

#[track_caller]
pub fn assert_same_results(before: &Unit, after: &Unit) {
    let (old, new) = (before.default_entrypoint().unwrap(), after.default_entrypoint().unwrap());
    verify(new).unwrap();
    for (n, m) in SIZES {
        let mut sizes = vec![("n", n), ("m", m)];
        sizes.retain(|(name, _)| old.args.contains((*name).into()));
        let value = |name: warpwright_ir::Name| Some(if name.as_str() == "n" { n } else { m });
        if new.assumptions.contains(&value) == Some(false) {
            continue;
        }
        let inputs = seeded_inputs(before, old.name, &sizes, 1).unwrap();
        let expected = run(before, old.name, &inputs).unwrap();
        let actual = run(after, new.name, &inputs).unwrap_or_else(|error| panic!("{error}\n{new}"));
        compare(&expected, &actual).unwrap_or_else(|error| panic!("{error} at {sizes:?}\n{new}"));
    }
}

/// The outputs on seeded inputs of these sizes.
pub fn outputs(unit: &Unit, sizes: &[(&str, i64)]) -> Outputs {
    let entry = unit.default_entrypoint().unwrap().name;
    run(unit, entry, &seeded_inputs(unit, entry, sizes, 1).unwrap()).unwrap()
}

#[track_caller]
pub fn refused(unit: &Unit, steps: &str, words: &str) {
    let error = apply(unit, steps).map(drop).expect_err(steps).to_string();
    assert!(error.contains(words), "{error}");
}

/// The kernel's loops as declared, each with its tag.
pub fn loops(kernel: &Kernel) -> String {
    let tagged =
        |name| kernel.loop_tag(name).map_or(format!("{name}"), |tag| format!("{name}:{tag}"));
    kernel.domains.loops().map(tagged).collect::<Vec<_>>().join(" ")
}

pub fn statement<'k>(kernel: &'k Kernel, id: &str) -> &'k Statement {
    &kernel.statements[kernel.find_statement(id.into()).unwrap()]
}

/// The lengths of the axes of `name`, with commas between them.
pub fn shape(kernel: &Kernel, name: &str) -> String {
    let lengths = kernel.find_variable(name.into()).unwrap().shape.lengths().unwrap();
    lengths.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}
