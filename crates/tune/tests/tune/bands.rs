//! The recipes for bands, triangles and short sequences of parallel steps.

use warpwright_ir::{Target, Unit};
use warpwright_transform::Step;
use warpwright_tune::{Machine, candidates, choose};

use crate::support::{assert_agrees, request, unit};

const BAND: &str = "{[i, j]: 0 <= i, j < n and -above <= i - j <= below}";
const ARRAYS: [(&str, &str); 2] = [("a", "n, n"), ("x, y", "n")];

/// Checks that `recipe` is chosen for a band of `width`, and is right for bands of other shapes.
fn check(written: &Unit, width: i64, recipe: &str) {
    let request =
        request(written, &Machine::avx2(2), &[("n", 2000), ("below", width), ("above", width)]);
    let scheduled = choose(&request, candidates(&request)).unwrap();
    assert_eq!(scheduled.candidate.recipe, recipe, "{:?}", scheduled.choice);
    for [n, below, above] in [[1, 0, 0], [70, 70, -1], [67, 0, 67], [75, 21, 6], [40, -3, 1]] {
        assert_agrees(written, &scheduled.unit, &[("n", n), ("below", below), ("above", above)]);
    }
}

#[test]
fn products_follow_the_lines_of_the_matrix() {
    check(&unit(&[BAND], "y[j] = sum(i, a[j, i]*x[i])", &ARRAYS), 2000, "band_dots");
    let across = unit(&[BAND], "y[i] = sum(j, a[j, i]*x[j])", &ARRAYS);
    check(&across, 2000, "line_strips");
    check(&across, 8, "band_tiles");
}

#[test]
fn a_product_with_a_band_keeps_blocks_of_sums_in_registers() {
    for (tied, vectors) in [("i", 1), ("j", 2)] {
        let domain = format!("{{[j, i, l]: 0 <= i, j, l < n and -above <= {tied} - l <= below}}");
        let written = unit(&[&domain], "c[j, i] = sum(l, a[l, i]*b[j, l])", &[("a, b, c", "n, n")]);
        let request =
            request(&written, &Machine::avx512(2), &[("n", 64), ("below", 64), ("above", 0)]);
        let scheduled = choose(&request, candidates(&request)).unwrap();
        assert_eq!(
            scheduled.candidate.describe().title(),
            format!("band_blocks(vectors={vectors})")
        );
        for [n, below, above] in [[1, 0, 0], [19, 19, -1], [35, 0, 35], [33, 5, 2]] {
            assert_agrees(
                &written,
                &scheduled.unit,
                &[("n", n), ("below", below), ("above", above)],
            );
        }
    }
}

#[test]
fn a_term_of_an_index_that_another_axis_settles_hides_no_parallel_loop() {
    let body = "a[j, i + j*(j - 1)//n] = a[j, i + j*(j - 1)//n] + x[i]*y[j]";
    let written = unit(&[BAND], body, &[("a", "n, 2*n"), ("x, y", "n")]);
    assert_eq!(request(&written, &Machine::avx2(2), &[]).form.parallel_loops().len(), 2);
    check(&written, 2000, "band_update");
    let sliding = unit(&[BAND], "a[i + j*(j - 1)//n] = x[i]", &[("a", "2*n"), ("x", "n")]);
    assert!(request(&sliding, &Machine::avx2(2), &[]).form.parallel_loops().is_empty());
}

#[test]
fn a_sweep_takes_several_lines_only_if_they_commute() {
    let domains = ["{[j]: 0 <= j < n}", "{[i]: 0 <= i < n and -above <= i - j <= below}"];
    for (factor, lines) in [("x[j]", 4), ("y[j]/100", 1)] {
        let body = format!("for j\n <> factor = {factor}\n y[i] = y[i] + factor*a[j, i]\n end");
        let written = unit(&domains, &body, &ARRAYS);
        check(&written, 2000, "band_sweep");
        let request = request(&written, &Machine::avx2(2), &[]);
        assert_eq!(
            choose(&request, candidates(&request)).unwrap().candidate.parameters["lines"],
            lines
        );
    }
}

#[test]
fn one_group_eliminates_in_lock_step() {
    let domains = ["{[first, last]: 0 <= first, last < n}", "{[step, i]: 0 <= step < i < n}"];
    let body = "
        <> rest[first] = x[first]
        for step
            <> element = a[step, i]/8
            rest[i] = rest[i] - element*rest[step]
        end
        y[last] = rest[last]";
    let at_most_64: Step =
        serde_json::from_str(r#"{"assume": {"assumptions": "n <= 64"}}"#).unwrap();
    let written = at_most_64.apply(&unit(&domains, body, &ARRAYS)).unwrap();
    let request = request(&written, &Machine::h100(Target::Cuda), &[("n", 64)]);
    let scheduled = choose(&request, candidates(&request)).unwrap();
    assert_eq!(
        scheduled.candidate.describe().title(),
        "lock_step(ahead=16)",
        "{:?}",
        scheduled.choice
    );
    [1, 17, 64].into_iter().for_each(|n| assert_agrees(&written, &scheduled.unit, &[("n", n)]));
}

#[test]
fn each_vector_is_eliminated_by_a_group_of_its_own() {
    let domains = [
        "{[v]: 0 <= v < count}",
        "{[first, last]: 0 <= first, last < n}",
        "{[step, i]: 0 <= step < i < n}",
    ];
    let body = "
        for v
            <> rest[first] = x[v, first]
            for step
                rest[i] = rest[i] - a[step, i]/8*rest[step]
            end
            y[v, last] = rest[last]
        end";
    let at_most_64: Step =
        serde_json::from_str(r#"{"assume": {"assumptions": "n <= 64"}}"#).unwrap();
    let arrays = [("a", "n, n"), ("x, y", "count, n")];
    let written = at_most_64.apply(&unit(&domains, body, &arrays)).unwrap();
    let request = request(&written, &Machine::h100(Target::Cuda), &[("n", 64), ("count", 200)]);
    let scheduled = choose(&request, candidates(&request)).unwrap();
    assert_eq!(scheduled.candidate.recipe, "lock_step", "{:?}", scheduled.choice);
    assert_agrees(&written, &scheduled.unit, &[("n", 17), ("count", 3)]);
}
