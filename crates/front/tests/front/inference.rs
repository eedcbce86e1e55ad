//! What `make_kernel` works out.

use warpwright_front::{
    DataItem, KernelSpec, TextOr, access_ranges, infer_dependencies, kernel, make_kernel,
    parse_shape,
};
use warpwright_ir::{Expr, Kernel, Listing, Name, Section, Source, Statement, Variable, verify};

const SQUARE: &[&str] = &["{[i, j]: 0 <= i, j < n}"];

fn listed(kernel: &Kernel, section: Section) -> Vec<String> {
    verify(kernel).unwrap();
    let listing = Listing { sections: vec![section], separators: false, labels: false };
    listing.of(kernel).lines().map(Into::into).collect()
}

fn statements(kernel: &Kernel) -> Vec<String> {
    verify(kernel).unwrap();
    kernel.statements.iter().map(|statement| statement.to_string()).collect()
}

fn shape(kernel: &Kernel, name: &str) -> String {
    kernel.find_variable(name.into()).unwrap().shape.to_string()
}

#[test]
fn arguments_follow_the_declared_ones_in_sorted_order() {
    let mut spec = KernelSpec::new(SQUARE, "y[i] = y[i] + Z*b[i] + M_PI\ntotal = q");
    let unused = Variable::array("u, v".into(), None, parse_shape("m").unwrap());
    spec.data = vec![DataItem::Name("y".into()), unused.into(), DataItem::Rest];
    assert_eq!(
        listed(&make_kernel(spec).unwrap(), Section::Arguments),
        [
            "y: input and output array, type: auto, shape: (n), aspace: global",
            "u: input array, type: auto, shape: (m), aspace: global",
            "v: input array, type: auto, shape: (m), aspace: global",
            "Z: value, type: auto",
            "b: input array, type: auto, shape: (n), aspace: global",
            "m: value, type: auto",
            "n: value, type: auto",
            "q: value, type: auto",
            "total: output array, type: auto, shape: (), aspace: global",
        ]
    );
}

#[test]
fn a_shape_reaches_the_highest_index() {
    let body = "f(x) := r[2*x]\nout[i] = a[i + 2] + a[0] + b[n - i, j//2] + c[k[i]] + d[k[i], j] + e[i + m] + f(i) + g[[i]]";
    let made = kernel(SQUARE, body).unwrap();
    for (name, expected) in [
        ("a", "(n + 2)"),
        ("b", "(n + 1, (n + 1) // 2)"),
        ("c", "None"),
        ("d", "(None, n)"),
        ("e", "(m + n)"),
        ("r", "(2*n - 1)"),
        ("g", "None"),
    ] {
        assert_eq!(shape(&made, name), expected, "{name}");
    }
    assert_eq!(made.rules.len(), 1);
    assert_eq!(format!("{:?}", access_ranges(&made, "a".into()).unwrap()), "[(0, n + 1)]");
}

#[test]
fn competing_bounds_give_one_that_always_holds() {
    assert_eq!(shape(&kernel(&["{[i]: 0 <= i < n and i < 16}"], "a[i] = 0").unwrap(), "a"), "(16)");
    let mut spec =
        KernelSpec::new(&["{[i]: 0 <= i < n}", "{[j]: 0 <= j < m}"], "a[i] = 0\nb[j] = a[j]");
    assert_eq!(shape(&make_kernel(spec.clone()).unwrap(), "a"), "(max(n, m))");
    spec.assumptions = Some(TextOr::Text(Source::new("assumptions", "m >= n")));
    assert_eq!(shape(&make_kernel(spec).unwrap(), "a"), "(m)");
}

#[test]
fn an_empty_loop_gives_arrays_without_elements() {
    let made = kernel(&["{[i]: 5 <= i < 2}"], "<> t[i] = a[i - 4]").unwrap();
    assert_eq!([shape(&made, "t"), shape(&made, "a")], ["(0)", "(0)"]);
}

#[test]
fn a_temporary_starts_at_its_lowest_index() {
    let made =
        kernel(&["{[i]: m <= i < m + 4}"], "<float32> t[i + 1] = 1\n<> s = t[i + 1]").unwrap();
    assert_eq!(
        listed(&made, Section::Variables),
        [
            "t: temporary, type: float32, shape: (4), base_indices: (m + 1)",
            "s: temporary, type: auto, shape: ()"
        ]
    );
}

#[test]
fn readers_join_the_loops_in_which_their_values_are_made() {
    let body =
        "c = u\n<> u = t\n<> t = a[i]\n<> v[i] = t\nd = v[0]\ne = t {inames=j}\nf = t {inames=+j}";
    let within: Vec<String> =
        kernel(SQUARE, body).unwrap().statements.iter().map(|s| s.within.to_string()).collect();
    assert_eq!(within, ["i", "i", "i", "i", "", "j", "i, j"]);
}

#[test]
fn statements_join_and_wait_for_what_bounds_their_loops() {
    let domains = ["{[r]: 0 <= r < n}", "{[k]: 0 <= k < width}"];
    assert_eq!(
        statements(&kernel(&domains, "<> width = w[r]\ny[k] = 1\nz = sum(k, 1)").unwrap())[1..],
        [
            "y[k] = 1  {id=insn_0, inames=k:r, dep=insn}",
            "z = reduce(sum, [k], 1)  {id=insn_1, inames=r, dep=insn}"
        ]
    );
}

#[test]
fn dependencies_come_from_sole_writers_globs_and_queries() {
    let body = "
        a = later
        later = 1 {id=w1, tags=x}
        b = later {dep=*}
        twice = 1 {id=w2}
        twice = twice + 1 {id=w3, dep=*w*, nosync=w1@local:w2}
        c = twice {dep_query=tag:x or writes:b, nosync_query=id:w3@global}";
    assert_eq!(
        statements(&kernel(&[], body).unwrap()),
        [
            "a = later  {id=insn, dep=w1}",
            "later = 1  {id=w1, tags=x}",
            "b = later  {id=insn_0}",
            "twice = 1  {id=w2}",
            "twice = twice + 1  {id=w3, dep=w1:w2, no_sync_with=w1@local:w2@any}",
            "c = twice  {id=insn_1, dep=insn_0:w1, no_sync_with=w3@global}",
        ]
    );
}

#[test]
fn blocks_dissolve_into_their_statements() {
    let body = "
        for j, i
            with {id_prefix=in, groups=g}
                if p
                    a = 1
                elif q
                    ... lbarrier {mem_kind=global}
                else
                    end = (1 +
                           2) \\
                        + 3 {if=r}
                end
            end
        end";
    let made = kernel(SQUARE, body).unwrap();
    assert_eq!(
        listed(&made, Section::Instructions),
        [
            "for j",
            "  for i",
            "    a = 1  {id=in, if=p, groups=g}",
            "    ... lbarrier  {id=in_0, if=not p:q, groups=g, mem_kind=global}",
            "    end = (1 + 2) + 3  {id=in_1, if=not p:not q:r, groups=g}",
            "  end",
            "end",
        ]
    );
    let windows = format!("\u{feff}{}", body.replace('\n', "\r\n").replace("    ", "\t"));
    assert_eq!(kernel(SQUARE, &windows).unwrap(), made);
    assert_eq!(kernel(SQUARE, &listed(&made, Section::Instructions).join("\n")).unwrap(), made);
}

#[test]
fn a_condition_that_its_block_changes_is_tested_once() {
    let body = "
        <> best = 0 {id=start}
        for i
            if x[i] > best
                best = x[i] {dep=start}
                at = i
            elif best > 5
                big = 1
            end
        end";
    assert_eq!(
        statements(&kernel(SQUARE, body).unwrap())[1..],
        [
            "condition = 1 if x[i] > best else 0  {id=test_condition, inames=i, dep=start}",
            "condition_0 = 1 if best > 5 else 0  {id=test_condition_0, inames=i, if=not condition, dep=start:test_condition}",
            "best = x[i]  {id=insn, inames=i, if=condition, dep=start:test_condition:test_condition_0}",
            "at = i  {id=insn_0, inames=i, if=condition, dep=test_condition:test_condition_0}",
            "big = 1  {id=insn_1, inames=i, if=not condition:condition_0, dep=test_condition:test_condition_0}",
        ]
    );
}

#[test]
fn min_and_max_reduce_only_over_a_loop_that_has_no_value() {
    let made = kernel(SQUARE, "a[i] = min(i, 3) + max(n, 1) + max(j, min(j, b[j]))").unwrap();
    let value = made.statements[0].value().unwrap().to_string();
    assert_eq!(value, "min(i, 3) + max(n, 1) + reduce(max, [j], min(j, b[j]))");
}

#[test]
fn shared_values_get_temporaries() {
    assert_eq!(
        statements(
            &kernel(SQUARE, "a[i] = cse(b[i] + 1, t)*cse(b[i] + 1) + sum(j, cse(j))").unwrap()
        ),
        [
            "t = b[i] + 1  {id=t, inames=i}",
            "a[i] = t*t + reduce(sum, [j], j)  {id=insn, inames=i, dep=t}"
        ]
    );
}

#[test]
fn slices_and_whole_arrays_become_sub_arrays() {
    let mut spec = KernelSpec::new(&[], "y[1, ::-2] = f(x, x[2:-1, k], x[3:-1:-1, 0])");
    spec.data.insert(0, Variable::array("x, y".into(), None, parse_shape("6, n").unwrap()).into());
    let made = make_kernel(spec).unwrap();
    assert_eq!(
        made.statements[0].action.to_string(),
        "[i]: y[1, n - 2*i - 1] = f([i_0, i_1]: x[i_0, i_1], [i_2]: x[i_2 + 2, k], [i_3]: x[3 - i_3, 0])"
    );
    assert_eq!(made.domains[3].set.range(&Name::new("i_3").into()), Ok((Some(0), Some(3))));
    assert_eq!(made.domains[2].set.range(&Name::new("i_2").into()), Ok((Some(0), Some(2))));
}

#[test]
fn a_reader_does_not_follow_its_writer_into_a_copied_loop() {
    let made = kernel(SQUARE, "<> c = b[i] {dup=i}\na[i] = c").unwrap();
    assert_eq!(
        statements(&made),
        ["c = b[i_0]  {id=insn, inames=i_0}", "a[i] = c  {id=insn_0, inames=i, dep=insn}"]
    );
}

#[test]
fn a_listed_parameter_is_an_argument_even_if_unused() {
    let made = kernel(&["[m, n] -> {[i]: 0 <= i < n}"], "a[i] = 0").unwrap();
    assert_eq!(format!("{:?}", made.args.names().collect::<Vec<_>>()), "[a, m, n]");
}

#[test]
fn dependencies_are_inferred_again_on_an_edited_kernel() {
    let mut edited = kernel(SQUARE, "<> t = x {id=load}\ny = 0 {id=store}").unwrap();
    edited.statements[1] = Statement::assign("store".into(), Expr::var("y"), Expr::var("t")).into();
    infer_dependencies(&mut edited).unwrap();
    assert_eq!(statements(&edited)[1], "y = t  {id=store, dep=load}");
}

#[test]
fn keywords_apply() {
    let mut spec =
        KernelSpec::new(&["{[i]: 0 <= i < SIZE*n}"], "a[i] = ${SIZE}\nb[i] = n {dup=i->k}");
    spec.defines.insert("SIZE".into(), "2".into());
    spec.fixed_parameters.push(("n".into(), Expr::Int(3)));
    spec.seq_dependencies = true;
    let made = make_kernel(spec).unwrap();
    assert_eq!(
        statements(&made),
        ["a[i] = 2  {id=insn, inames=i}", "b[k] = 3  {id=insn_0, inames=k, dep=insn}"]
    );
    assert_eq!((shape(&made, "b"), made.args.len()), ("(6)".into(), 2));
}

/// Quadratic work on any of these would take minutes.
#[test]
fn large_kernels_are_made_in_linear_time() {
    let count = 20_000;
    let lines =
        |line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<Vec<_>>().join("\n");
    let backwards = lines(&|k| format!("<> t{k} = t{}", k + 1)) + &format!("\n<> t{count} = x[i]");
    assert_eq!(kernel(SQUARE, &backwards).unwrap().statements[0].within.to_string(), "i");
    let stores = kernel(SQUARE, &lines(&|k| format!("y[i, {k}] = y[i + {k}, 0]"))).unwrap();
    assert_eq!(shape(&stores, "y"), format!("(n + {}, {count})", count - 1));
}
