//! Kernels from text, and ways to judge what preparing makes of them.

use warpwright_interpret::run;
use warpwright_interpret::testing::{compare, seeded_inputs};
use warpwright_ir::{ErrorKind, Item, Kernel, Result, Scalar, Scope, Unit};

/// A kernel with the loop tags `tags`, such as `"i:g.0 j:l.0"`. Its untyped inputs hold `float64`.
pub fn kernel(domains: &[&str], body: &str, tags: &str) -> Kernel {
    let mut kernel = warpwright_front::kernel(domains, body).unwrap();
    for arg in kernel.args.iter_mut().filter(|arg| arg.dtype.is_none() && arg.is_input()) {
        arg.dtype = Some(if arg.is_value() { Scalar::Int32 } else { Scalar::Float64 }.into());
    }
    tagged(kernel, tags)
}

pub fn tagged(mut kernel: Kernel, tags: &str) -> Kernel {
    for (name, tag) in tags.split_whitespace().filter_map(|entry| entry.split_once(':')) {
        kernel.edit_loop(name.into(), |entry| entry.tag = Some(tag.parse().unwrap()));
    }
    kernel
}

pub fn prepared(kernel: &Kernel) -> Result<Kernel> {
    warpwright_prepare::prepare(&kernel.clone().into(), kernel.name)
}

/// Both units give the same results for several values of `n`.
#[track_caller]
pub fn assert_same_results(before: &Unit, after: &Unit) {
    let (old, new) = (before.default_entrypoint().unwrap(), after.default_entrypoint().unwrap());
    for n in [0, 1, 5, 37, 150] {
        let sizes = if old.args.contains("n".into()) { vec![("n", n)] } else { vec![] };
        let inputs = seeded_inputs(before, old.name, &sizes, 1).unwrap();
        let expected = run(before, old.name, &inputs).unwrap();
        let actual = run(after, new.name, &inputs).unwrap_or_else(|error| panic!("{error}\n{new}"));
        compare(&expected, &actual).unwrap_or_else(|error| panic!("{error} at n={n}\n{new}"));
        if sizes.is_empty() {
            break;
        }
    }
}

/// The linearization in short: `{…}` is a sub-kernel, `i(…)` a loop, `|` a local barrier, `|g` one
/// that orders global memory, and `||` a global barrier.
#[track_caller]
pub fn outline(kernel: &Kernel) -> String {
    let items = prepared(kernel).unwrap().linearization.unwrap();
    let words = items.iter().map(|item| match item {
        Item::Call(_) => "{".into(),
        Item::Return(_) => "}".into(),
        Item::Enter(name) => format!("{name}("),
        Item::Leave(_) => ")".into(),
        Item::Run(id) => id.to_string(),
        Item::Barrier(barrier) => match (barrier.sync, barrier.memory) {
            (Scope::Global, _) => "||".into(),
            (_, Scope::Global) => "|g".into(),
            _ => "|".into(),
        },
    });
    let text = words.collect::<Vec<String>>().join(" ");
    text.replace("{ ", "{").replace(" }", "}").replace("( ", "(").replace(" )", ")")
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.map(drop).expect_err(words);
    assert!(
        *error.kind() == kind && error.to_string().contains(words),
        "{:?}: {error}",
        error.kind()
    );
}
