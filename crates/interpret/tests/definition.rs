//! The interpreter against values that are worked out from the language's rules.

use warpwright_interpret::testing::{compare, seeded_inputs};
use warpwright_interpret::{Arguments, Outputs, run, run_at_most};
use warpwright_ir::{Constant, ErrorKind, HostArray, Kernel, Result, Scalar, Shape, Unit};

fn kernel(domains: &[&str], body: &str, tags: &[(&str, &str)]) -> Kernel {
    let mut kernel = warpwright_front::kernel(domains, body).unwrap();
    for &(name, tag) in tags {
        kernel.edit_loop(name.into(), |entry| entry.tag = tag.parse().ok());
    }
    kernel
}

fn ints(values: &[i64]) -> HostArray {
    HostArray::from_fn(Scalar::Int32, &[values.len()], |at| Constant::Int(values[at]))
}

fn arrays(named: &[(&str, &[i64])]) -> Arguments {
    named.iter().map(|&(name, values)| (name.into(), ints(values))).collect()
}

fn call(kernel: &Kernel, inputs: &[(&str, &[i64])]) -> Result<Outputs> {
    run(&kernel.clone().into(), kernel.name, &arrays(inputs))
}

#[test]
fn sizes_come_from_shapes_and_an_empty_sum_is_zero() {
    let sums =
        kernel(&["{[i, j]: 0 <= i < n and 0 <= j < i}"], "y[i] = x[i + 1] + sum(j, x[j])", &[]);
    assert_eq!(
        call(&sums, &[("x", &[1, 10, 100, 1000])]).unwrap(),
        arrays(&[("y", &[10, 101, 1011])])
    );
}

#[test]
fn a_reduction_sees_what_its_loop_writes() {
    let body = "<> t = 10*x[j]  {inames=i:j}\ny[i] = simul_reduce(sum, j, t + i)  {inames=i}";
    let sums = kernel(&["{[i, j]: 0 <= i < 2 and 0 <= j < 3}"], body, &[]);
    assert_eq!(call(&sums, &[("x", &[1, 2, 3])]).unwrap(), arrays(&[("y", &[60, 63])]));
}

#[test]
fn lanes_share_local_memory_and_keep_private_variables() {
    let body = "for g, l\n<> mine = x[2*g + l]\n<> tile[l] = mine\ny[2*g + l] = 10*tile[1 - l] + mine\nend";
    let swap = kernel(&["{[g, l]: 0 <= g, l < 2}"], body, &[("g", "g.0"), ("l", "l.0")]);
    assert_eq!(call(&swap, &[("x", &[1, 2, 3, 4])]).unwrap(), arrays(&[("y", &[21, 12, 43, 34])]));
}

#[test]
fn each_lane_has_its_own_loop_bounds() {
    let body = "for r\n<> width = widths[r]\n<> total = 0 {id=start}\nfor t\ntotal = total + t + 1 {id=add, dep=start}\nend\ny[r] = total {dep=add}\nend";
    let ragged = kernel(&["{[r]: 0 <= r < 3}", "{[t]: 0 <= t < width}"], body, &[("r", "l.0")]);
    assert_eq!(call(&ragged, &[("widths", &[4, 0, 2])]).unwrap(), arrays(&[("y", &[10, 0, 3])]));
}

#[test]
fn the_lowest_index_wins_a_tie() {
    let best = kernel(&["{[i]: 0 <= i < n}"], "top[0], at[0] = argmax(i, x[i], n - i)", &[]);
    assert_eq!(
        call(&best, &[("x", &[7, 1, 7, 3])]).unwrap(),
        arrays(&[("top", &[7]), ("at", &[2])])
    );
}

#[test]
fn a_callee_works_on_a_column_in_place() {
    let caller = kernel(&["{[r, s]: 0 <= r, s < 2}"], "[r]: y[2*r + 1] = negated([s]: x[s])", &[]);
    let callee = Kernel {
        name: "negated".into(),
        ..kernel(&["{[e]: 0 <= e < 2}"], "out[e] = -src[e]", &[])
    };
    let unit = Unit::from(caller.clone()).with_kernel(callee);
    let outputs = run(&unit, caller.name, &arrays(&[("x", &[1, 2]), ("y", &[9, 9, 9, 9])]));
    assert_eq!(outputs.unwrap(), arrays(&[("y", &[9, -1, 9, -2])]));
}

#[test]
fn an_index_out_of_bounds_is_reported_with_its_iteration() {
    let mut gather = kernel(&["{[i]: 0 <= i < n}"], "y[i] = x[k[i]]  {id=gather}", &[]);
    gather.variable_mut("x".into()).unwrap().shape = Shape::Unknown;
    let error = call(&gather, &[("x", &[5, 6]), ("k", &[1, 2])]).unwrap_err();
    assert_eq!(error.message(), "`x[2]` is out of bounds: the shape is [2]");
    assert!(
        error.to_string().contains("in statement `gather`")
            && error.to_string().ends_with("at i = 1"),
        "{error}"
    );
}

#[test]
fn a_read_of_an_unwritten_element_is_reported() {
    let early = kernel(&["{[i]: 0 <= i < 3}"], "<> t[i] = i\ny[i] = t[2 - i]", &[]);
    assert_eq!(
        call(&early, &[]).unwrap_err().message(),
        "`t[2]` is read before anything writes it"
    );
}

#[test]
fn a_long_run_ends_at_its_limit() {
    let endless = kernel(&["{[i]: 0 <= i < 1000000000000}"], "y[0] = sum(i, 1)", &[]);
    let error =
        run_at_most(&endless.clone().into(), endless.name, &Arguments::new(), 100).unwrap_err();
    assert_eq!(*error.kind(), ErrorKind::Limit);
}

#[test]
fn a_comparison_names_the_first_wrong_element() {
    let unit = Unit::from(kernel(&["{[i, j]: 0 <= i, j < n}"], "y[i, j] = 0.5*i", &[]));
    let expected = seeded_inputs(&unit, "loopy_kernel".into(), &[("n", 3)], 7).unwrap();
    let mut actual = expected.clone();
    actual.get_mut(&"y".into()).unwrap().bytes[4 * 5] ^= 1;
    compare(&expected, &actual).unwrap();
    actual.get_mut(&"y".into()).unwrap().bytes[4 * 5 + 3] ^= 0x80;
    assert!(compare(&expected, &actual).unwrap_err().message().starts_with("`y[1, 2]` is -"));
}
