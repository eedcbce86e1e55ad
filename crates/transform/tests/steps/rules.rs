//! Steps on rules and expressions.

use warpwright_interpret::run;
use warpwright_interpret::testing::seeded_inputs;
use warpwright_ir::{HostArray, Kernel, Scalar, Unit};
use warpwright_transform::{find_one_rule_matching, find_rules_matching};

use crate::support::{apply, refused, same, shape, statement, unit};

fn vector(body: &str) -> Unit {
    unit(&["{[i]: 0<=i<n}", "{[j]: 0<=j<n}"], body)
}

fn value(kernel: &Kernel, id: &str) -> String {
    statement(kernel, id).value().unwrap().to_string()
}

fn to_rule(name: &str) -> String {
    format!("assignment_to_subst = {{ lhs_name = '{name}' }}")
}

#[test]
fn a_copy_of_a_rule_serves_later_steps_too() {
    let three = vector("f := a[i]\nx[i] = f {id=x}\ny[i] = f {id=y}\nz[i] = f {id=z}");
    let rename = |id| {
        format!(
            "rename_iname = {{ old_iname = 'i', new_iname = 'j', existing_ok = true, within = 'id:{id}' }}\n"
        )
    };
    let kernel = same(&three, &(rename("x") + &rename("y")));
    assert_eq!(["x", "y", "z"].map(|id| value(&kernel, id)), ["f_0", "f_0", "f"]);
}

#[test]
fn a_template_matches_operands_in_any_order() {
    let squares = vector("y[i] = 23*a[i]**2 + a[i]**2*25 + a[i]");
    let extract = |template| {
        format!("extract_subst = {{ subst_name = 'f', template = '{template}', parameters = 'c' }}")
    };
    assert_eq!(value(&same(&squares, &extract("c*a[i]**2")), "insn"), "f(23) + f(25) + a[i]");
    refused(&squares, &extract("b[c]"), "there is no expression named `b[c]`");
    refused(&squares, &extract("a[i]"), "the parameter `c` is not in the template");
}

#[test]
fn only_the_selected_uses_are_expanded() {
    let nested = vector(
        "f(x) := x*a[x]\ng(x) := 12 + f(x)\nh(x) := g(x) + g$two(x)\ny[i] = h$one(i)*h$two(i)",
    );
    let kernel = same(&nested, "expand_subst = { within = '... > id:h and tag:two > tag:two' }");
    assert_eq!(find_rules_matching([&kernel], "*").to_string(), "f, g, h, h_0");
    assert_eq!(kernel.rules[&"h_0".into()].body.to_string(), "g(x) + (12 + x*a[x])");
    assert_eq!(find_one_rule_matching([&kernel], "?_0").unwrap().as_str(), "h_0");
    assert!(
        find_one_rule_matching([&kernel], "h*").unwrap_err().message().contains("more than one")
    );
    assert!(same(&nested, "expand_subst = {}").rules.is_empty());
    same(
        &vector("f := 2*x\ng(x) := f + 1\ny[i] = g(i)"),
        "expand_subst = { within = '... > id:g $' }",
    );
}

#[test]
fn each_assignment_that_is_read_becomes_a_rule() {
    let body = "for i\n<> t = a[i] {id=one}\ny[i] = 5*t {id=y, dep=one}\nt = 3*t {id=two, dep=y}\nz[i] = 6*t {id=z, dep=two}\nend";
    let kernel = same(&vector(body), &to_rule("t"));
    assert_eq!(
        (value(&kernel, "y"), value(&kernel, "z")),
        ("5*t_subst".into(), "6*t_subst_0".into())
    );
    assert_eq!((kernel.statements.len(), kernel.temporaries.len()), (2, 0));
    let reversed = same(&vector("<> t[i] = a[i] + i\ny[j] = t[n-1-j] {id=y}"), &to_rule("t"));
    assert_eq!(value(&reversed, "y"), "t_subst(n - 1 - j)");
}

#[test]
fn a_rule_converts_as_the_assignment_did() {
    same(&vector("<int32> t = 9*a[i]\ny[i] = t"), &to_rule("t"));
}

#[test]
fn a_value_that_would_differ_at_the_read_is_refused() {
    let overwritten =
        "for i\n<> t = a[i] {id=t, dep=*}\na[i] = 0 {id=a, dep=t}\ny[i] = t {dep=a}\nend";
    refused(&vector(overwritten), &to_rule("t"), "`a` may have another value");
    refused(
        &vector("<> s = a[i]\n<> t[i] = s\ny[j] = t[j]"),
        &to_rule("t"),
        "`s` may have another value",
    );
    let total = "<> t = 0 {id=zero}\nt = t + a[i] {id=add, dep=zero}\ny[0] = t {dep=add}";
    refused(&vector(total), &to_rule("t"), "from statement `zero` or from `add`");
    let partly =
        "for i\n<> t = 1 {id=one}\nt = 2 {id=two, dep=one, if=a[i]>0.5}\ny[i] = t {dep=two}\nend";
    refused(&vector(partly), &to_rule("t"), "where statement `two` has not stored it");
}

#[test]
fn the_term_of_a_reduction_is_precomputed() {
    let steps = "split_iname = { iname = 'i', inner_length = 4 }
        split_reduction_outward = { inames = 'i_outer' }
        reduction_arg_to_subst_rule = { inames = 'i_outer' }
        precompute = { subst_use = 'red_i_outer_arg', sweep_inames = 'i_outer' }";
    let kernel = same(&unit(&["{[i]: 0<=i<n}"], "y[0] = sum(i, a[i])"), steps);
    assert_eq!(value(&kernel, "insn"), "reduce(sum, [i_outer], red_i_outer_arg_0[i_outer])");
}

#[test]
fn only_exact_operations_are_folded() {
    let kernel = same(
        &vector("y[i + 1 - 1] = 2*3*a[i] + 0.5*4 + 0.1*3 + (7 // 2)*a[i]*2*2"),
        "fold_constants = {}",
    );
    assert_eq!(
        statement(&kernel, "insn").action.to_string(),
        "y[i] = 6*a[i] + 2.0 + 0.1*3 + 3*a[i]*2*2"
    );
}

#[test]
fn steady_factors_leave_the_increments() {
    let step = |axes| {
        format!("collect_common_factors_on_increment = {{ var_name = 't', vary_by_axes = {axes} }}")
    };
    let body = "for i\n<> t = 0 {id=zero}\nt = t + c[i]*a[j]*b[j] - b[j]*c[i] {id=add, dep=zero}\ny[i] = t {id=y, dep=add}\nend";
    let kernel = same(&vector(body), &step("[]"));
    assert_eq!(
        (value(&kernel, "add"), value(&kernel, "y")),
        ("t + a[j]*b[j] - b[j]".into(), "c[i]*t".into())
    );
    let body = "<> t[i] = 0 {id=zero}\nt[i] = t[i] + c[i]*a[k] {id=add, dep=zero}\ny[j] = t[j] {id=y, dep=add}";
    let by_row = unit(&["{[i,j]: 0<=i,j<n}", "{[k]: 0<=k<3}"], body);
    assert_eq!(value(&same(&by_row, &step("[0]")), "y"), "c[j]*t[j]");
    refused(&by_row, &step("[]"), "no common factor");
    refused(&vector("<> t = 1\ny[0] = t"), &step("[]"), "neither set to zero nor added to");
}

/// Compares `y_dx` with central differences of `y`.
#[track_caller]
fn assert_derivative(body: &str) {
    const STEP: f64 = 1e-6;
    let before = vector(body);
    let after = apply(&before, "diff_kernel = { diff_outputs = 'y', by = 'x' }").unwrap();
    let entry = before.default_entrypoint().unwrap().name;
    assert_eq!(shape(after.default_entrypoint().unwrap(), "y_dx"), "n, n");
    let numbers =
        |array: &HostArray| array.numbers().unwrap().map(|x| x.as_complex().0).collect::<Vec<_>>();
    let mut inputs = seeded_inputs(&before, entry, &[("n", 3)], 1).unwrap();
    inputs.remove(&"y".into());
    let (x, slopes) = (
        numbers(&inputs[&"x".into()]),
        numbers(&run(&after, entry, &inputs).unwrap()[&"y_dx".into()]),
    );
    for column in 0..3 {
        let [below, above] = [-STEP, STEP].map(|shift| {
            let moved = |at: usize| (x[at] + if at == column { shift } else { 0.0 }).into();
            inputs.insert("x".into(), HostArray::from_fn(Scalar::Float64, &[3], moved));
            numbers(&run(&before, entry, &inputs).unwrap()[&"y".into()])
        });
        for row in 0..3 {
            let (expected, actual) =
                ((above[row] - below[row]) / (2.0 * STEP), slopes[3 * row + column]);
            assert!(
                (expected - actual).abs() < 1e-5 * (1.0 + expected.abs()),
                "{body}: {actual} is not {expected}"
            );
        }
    }
}

#[test]
fn derivatives_agree_with_differences() {
    let functions = "sin cos tan sinh cosh tanh asin acos atan asinh atanh exp expm1 exp2 exp10 log log1p log2 log10 sqrt rsqrt cbrt erf erfc abs floor";
    for function in functions.split(' ') {
        assert_derivative(&format!("y[i] = {function}(0.9*x[i])"));
    }
    for function in ["pow", "fmin", "fmax", "hypot", "atan2"] {
        assert_derivative(&format!("y[i] = {function}(x[i], 0.9*x[n-1-i])"));
    }
    assert_derivative(
        "y[i] = acosh(2 + x[i])/x[n-1]**3 - (x[i] if x[i] > 0.5 else fma(x[i], x[n-1], x[n-1-i]))",
    );
    assert_derivative("<> t = 1/(1 + sinh(x[i] + a[j])**2)\ny[i] = sum(j, exp(t*x[j]))");
    assert_derivative(
        "for i\n<float64> t = 1 {id=one}\nt = t*x[j] + x[i] {id=step, dep=one}\ny[i] = t {dep=step}\nend",
    );
    assert_derivative("y[i] = x[i]*exp(sum(j, x[j]*x[i]))");
}

#[test]
fn what_has_no_known_derivative_is_refused() {
    let step = "diff_kernel = { diff_outputs = 'y', by = 'x' }";
    refused(&vector("y[i] = tgamma(x[i])"), step, "the derivative of `tgamma(x[i])` is not known");
    refused(&vector("y[i] = y[i]*x[i]"), step, "both an input and an output");
}
