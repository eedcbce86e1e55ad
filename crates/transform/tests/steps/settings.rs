//! Parameters, types and options, and steps as data.

use crate::support::*;
use warpwright_ir::{Scalar, Switch, Unit};
use warpwright_transform::Step;

fn scaled() -> Unit {
    warpwright_front::kernel(&["{[i]: 0 <= i < n}"], "y[i] = w*x[i] {id=a}\nz[i] = n {id=b}")
        .unwrap()
        .into()
}

#[test]
fn a_fixed_parameter_leaves_the_arguments_and_keeps_its_type() {
    let steps = "add_dtypes.dtype_dict = { 'w, x' = 'float32' }
        fix_parameters = { n = 5, w = 0.1 }
        add_and_infer_dtypes = { dtype_dict = {}, expect_completion = true }";
    let fixed = apply(&scaled(), steps).unwrap();
    let kernel = fixed.default_entrypoint().unwrap();
    assert_eq!(format!("{:?}", kernel.args.names().collect::<Vec<_>>()), "[x, y, z]");
    let y = &outputs(&fixed, &[])[&"y".into()];
    assert_eq!((y.dtype, &y.shape[..]), (Scalar::Float32.into(), &[5][..]));
}

#[test]
fn a_parameter_that_is_fixed_in_part_stays_and_is_assumed() {
    let fixed = apply(&scaled(), "fix_parameters = { n = 5, within = 'id:a' }").unwrap();
    let kernel = fixed.default_entrypoint().unwrap();
    assert!(kernel.args.contains("n".into()) && kernel.assumptions.mentions("n".into()));
}

#[test]
fn a_parameter_that_is_no_argument_can_be_fixed() {
    let mut kernel = unit(&["{[i]: 0 <= i < n}"], "y[i] = 1").default_entrypoint().unwrap().clone();
    kernel.args.retain(|arg| !arg.is_value());
    let fixed = apply(&kernel.into(), "fix_parameters.n = 5").unwrap();
    assert_eq!(outputs(&fixed, &[])[&"y".into()].shape, [5]);
}

#[test]
fn contradictions_are_refused() {
    for (steps, words) in [
        (
            "assume.assumptions = 'n > 9'\nfix_parameters.n = 5",
            "contradicts the kernel's assumptions",
        ),
        (
            "assume.assumptions = 'n > 9'\nassume.assumptions = 'n < 9'",
            "no values of the parameters",
        ),
        ("assume.assumptions = 'i > 0'", "no parameter named `i`"),
        ("fix_parameters.n = 2.5", "2.5"),
        ("fix_parameters.x = 1", "`x` is not a parameter"),
        (
            "add_dtypes.dtype_dict = 'x:int8'\nadd_dtypes.dtype_dict = 'x:int16'",
            "already has the type int8",
        ),
        ("add_dtypes.dtype_dict = 'xx:int8'", "no argument or temporary named `xx`"),
        ("set_options.write_cod = true", "did you mean `write_code`?"),
        ("set_options.allow_fp_reordering = false", "cannot be turned off"),
    ] {
        refused(&scaled(), steps, words);
    }
}

#[test]
fn options_take_old_names_and_text() {
    let steps = "set_options = { write_cl = 'out.cl', cl_build_options = '-a -b', options = 'return_dict, no_numpy=0' }";
    let unit = apply(&scaled(), steps).unwrap();
    let options = &unit.default_entrypoint().unwrap().settings.options;
    assert_eq!(options.write_code, Switch::With("out.cl".into()));
    assert_eq!(
        (options.build_options.len(), options.return_dict, options.no_numpy),
        (2, true, false)
    );
}

#[test]
fn a_kernel_remembers_its_steps_as_calls() {
    let unit =
        apply(&scaled(), "split_iname = { iname = 'i', inner_length = 4, inner_tag = 'l.0' }")
            .unwrap();
    let latest = unit.default_entrypoint().unwrap().history.latest_first().next().unwrap();
    assert_eq!(latest.to_string(), r#"split_iname(iname="i", inner_length=4, inner_tag="l.0")"#);
    assert_eq!(["i", "i_outer", "x"].map(|name| latest.concerns(name.into())), [true, true, false]);
    assert_eq!(Step::of(latest).map(Step::name), Some("split_iname"));
}

#[test]
fn steps_survive_a_trip_through_toml() {
    for line in [
        "split_iname = { iname = 'i', inner_length = 4, outer_tag = 'g.0', within = 'id:a* > ... > tag:b$' }",
        "tag_inames.iname_to_tag = 'i:g.0, j:l.0'",
        "fix_parameters = { n = 5, w = 0.5 }",
        "set_options = { write_code = true }",
        "add_dtypes.dtype_dict = { 'a, b' = 'float32' }",
    ] {
        let written = step(line).unwrap();
        let read = step(&toml::to_string(&written).unwrap()).unwrap();
        assert_eq!(read.to_string(), written.to_string());
    }
}
