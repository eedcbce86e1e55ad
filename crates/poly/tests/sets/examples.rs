//! The shapes of the answers on the domains that loops have, and the limits.

use warpwright_poly::{Aff, Conj, Constraint, Error, Name, Set};

use crate::{aff, conj, names, set};

const TILED: &str = "0 <= ii < 16 and 0 <= ii + 16io < n";

fn range_text(domain: &str, expression: &str, kept: &str) -> String {
    let (lower, upper) =
        set(domain).symbolic_range(&aff(expression), &|name| names(kept).contains(&name)).unwrap();
    format!("{lower:?} {upper:?}")
}

#[test]
fn constraints_stay_as_written() {
    assert_eq!(
        conj("0 <= i < n and 0 <= j < i and i >= 0 and 1 > 0").to_string(),
        "0 <= i < n and 0 <= j < i"
    );
    assert_eq!(conj("0 <= q < m").intersect(&conj("q >= -1")).constraints().len(), 3);
}

#[test]
fn tiled_domains_project_to_one_conjunction() {
    let nested = "0 <= ii < 4 and 0 <= ii + 4im < 16 and 0 <= ii + 4im + 16io < n";
    for (domain, hidden, expected) in [
        (TILED, "ii", "io >= 0 and 16io < n"),
        (TILED, "io", "0 <= ii < 16 and ii < n"),
        (TILED, "io ii", "n > 0"),
        (nested, "im", "0 <= ii < 4 and io >= 0 and ii + 16io < n"),
        (nested, "io", "0 <= ii < 4 and 0 <= im < 4 and ii + 4im < n"),
        ("0 <= j <= i < n", "i", "0 <= j < n"),
        ("i = 4k + 1 and 0 <= k < n", "k", "i mod 4 = 1 and 1 <= i <= 4n - 3"),
    ] {
        let (domain, hidden, expected) = (conj(domain), names(hidden), set(expected));
        for result in [domain.project_out(&hidden).unwrap(), domain.shadow(&hidden).unwrap().into()]
        {
            assert_eq!(result.is_equal(&expected), Ok(true), "{result}");
            let floors =
                |conj: &Conj| conj.constraints().iter().filter(|row| row.aff.has_floor()).count();
            assert_eq!(
                floors(result.as_conj().unwrap()),
                floors(expected.as_conj().unwrap()),
                "{result}"
            );
        }
    }
}

#[test]
fn symbolic_ranges_are_tight() {
    assert_eq!(range_text(TILED, "ii + 16io", "n"), "[0] [n - 1]");
    assert_eq!(range_text(TILED, "io", "n"), "[0] [floor((n + 15)/16) - 1]");
    assert_eq!(range_text(TILED, "ii + 16io + 1", "n io"), "[16*io + 1] [16*io + 16, n]");
    assert_eq!(range_text("0 <= i < n", "5 - 2i", "n"), "[-2*n + 7] [5]");
    assert_eq!(range_text("0 <= i < n", "i mod 4", ""), "[0] [3]");
    assert_eq!(range_text("0 <= i < n and i mod 2 = 0", "i", "n"), "[0] [2*floor((n + 1)/2) - 2]");
    assert_eq!(range_text("0 <= i < n or 2 <= i < n + 2", "i", "n"), "[0] [n + 1]");
}

#[test]
fn decided_floors_vanish() {
    for (context, before, after) in [
        (TILED, "floor((ii + 16io)/16)", "io"),
        (TILED, "(ii + 16io) mod 16", "ii"),
        (TILED, "floor((ii + 16io)/32)", "floor(io/2)"),
        ("n mod 4 = 0", "floor((n + 3)/4)", "floor(n/4)"),
        ("n mod 16 = 0", "i + n mod 4", "i"),
        ("i = 4o", "floor(i/4)", "floor(i/4)"),
    ] {
        assert_eq!(conj(context).simplify_aff(&aff(before)), Ok(aff(after)));
    }
}

#[test]
fn guards_vanish_under_assumptions() {
    let context = conj("n mod 16 = 0 and 0 <= ii < 16 and 0 <= 16io < n");
    assert_eq!(conj(TILED).gist(&context), Ok(Conj::universe()));
    assert_eq!(
        conj("i <= j <= i and i <= n and j <= n + 1").simplify().unwrap().to_string(),
        "i = j and i <= n"
    );
}

#[test]
fn strides_are_found() {
    let bounds = conj("0 <= i < n and (i - j) mod 4 = 1").bounds(Name::new("i"));
    assert_eq!((bounds.stride, bounds.rest), (Some((4, aff("j + 1"))), Conj::universe()));
}

#[test]
fn stencil_hull_is_the_bounding_box() {
    let boxes = "(0 <= i < n and 1 <= j <= m) or (2 <= i < n + 2 and 1 <= j <= m) or (1 <= i <= n and 0 <= j <= m + 1 and m > 0)";
    let hull = set(boxes).hull().unwrap();
    assert_eq!(
        hull.gist(&conj("n, m > 0")).unwrap().to_string(),
        "0 <= i <= n + 1 and 0 <= j <= m + 1"
    );
    assert_eq!(
        set("0 <= i < 4 or i = 4 or 5 <= i < 9 or 2 <= i < 0").coalesce().unwrap().to_string(),
        "0 <= i <= 8"
    );
}

#[test]
fn maps_are_inverted() {
    let solve = |text, unknowns| conj(text).solve_for(&names(unknowns)).unwrap();
    assert_eq!(
        solve("t = 16o + i and 0 <= i < 16", "o i"),
        Some(vec![aff("floor(t/16)"), aff("t mod 16")])
    );
    assert_eq!(solve("q = floor(x/4) and r = x mod 4", "x"), Some(vec![aff("4q + r")]));
    assert_eq!(solve("t = i + j", "i j"), None);
}

#[test]
fn overflow_is_an_error() {
    let huge = aff("i") * i64::MAX * 2;
    assert!((&huge - &huge).floor_div(2).overflowed());
    assert_eq!((huge.as_constant(), huge.eval(&|_| Some(0))), (None, None));
    let poisoned = Conj::from(Constraint::ge(&huge, 0));
    assert_eq!(
        (poisoned.is_empty(), poisoned.shadow(&names("i"))),
        (Err(Error::Overflow), Err(Error::Overflow))
    );
    assert_eq!(conj("i > 0").implies(&Constraint::ge(&huge, 0)), Err(Error::Overflow));
    assert_eq!(conj("0 <= i <= 2^62").range(&aff("4i")), Err(Error::Overflow));
    assert_eq!(conj("0 <= i <= 2^62").range(&aff("i")), Ok((Some(0), Some(1 << 62))));
}

#[test]
fn enumeration_names_what_it_lacks() {
    let visit = |text| set(text).for_each_point(&names("i"), &|_| None, &mut |_| {});
    assert_eq!(visit("0 <= i < n"), Err(Error::MissingValue(Name::new("n"))));
    assert_eq!(visit("0 <= i"), Err(Error::Unbounded));
}

#[test]
fn work_is_limited() {
    let dense = conj("0 <= 100003a + 70001b - x <= 50000 and 0 <= 90001a - 110017b + y <= 60000");
    assert_eq!(dense.project_out(&names("a b")), Err(Error::TooComplex));
    let scattered =
        Set::from_parts((0..1000).map(|value| Constraint::equal(aff("i"), 2 * value).into()));
    assert_eq!(scattered.disjoint(), Err(Error::TooComplex));
}

#[test]
fn many_answerable_questions_are_limited_together() {
    let part = |p: i64| {
        let strides = format!("(3x + 5y + 7z) mod {} = 1 and (x + {p}y) mod 13 = 1", p + 11);
        conj(&format!("0 <= x, y, z <= 1000 and {strides} and {p}x + y >= 900"))
    };
    assert!(Set::from_parts((1..4).map(part)).hull().is_ok());
    assert_eq!(Set::from_parts((1..150).map(part)).hull(), Err(Error::TooComplex));
}

#[test]
fn more_names_than_mask_bits() {
    let chain: Vec<Aff> = (0..150).map(|index| Name::from(format!("v{index}")).into()).collect();
    let rising: Conj = chain.windows(2).map(|pair| Constraint::lt(&pair[0], &pair[1])).collect();
    assert_eq!(rising.range(&(&chain[149] - &chain[0])), Ok((Some(149), None)));
    assert_eq!(
        rising.clone().with(Constraint::le(&chain[149], &chain[0] + 149)).is_empty(),
        Ok(false)
    );
    assert_eq!(rising.with(Constraint::le(&chain[149], &chain[0] + 148)).is_empty(), Ok(true));
}
