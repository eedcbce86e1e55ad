//! Every operation against the points of a small box.

use warpwright_poly::{Aff, Conj, Constraint, Name, Set, parse_aff, parse_set};

use crate::random::{Point, for_each_seed};

#[test]
fn arithmetic() {
    for_each_seed(100, "x y", |random| {
        let (a, b, divisor) = (random.aff(), random.aff(), random.rng.i64(1..9));
        let substituted = a.substitute(&|name| (name == random.names[0]).then(|| b.clone()));
        assert_eq!(parse_aff(&a.to_string()).unwrap(), a);
        for point in random.points() {
            let (x, y) = (point.eval(&a), point.eval(&b));
            assert_eq!(point.eval(&(&a * 3 - &b + 1)), 3 * x - y + 1);
            assert_eq!(point.eval(&a.floor_div(divisor)), x.div_euclid(divisor));
            assert_eq!(point.eval(&a.ceil_div(divisor)), -(-x).div_euclid(divisor));
            assert_eq!(point.eval(&a.modulo(divisor)), x.rem_euclid(divisor));
            assert_eq!(
                point.eval(&substituted),
                Point(vec![(random.names[0], y), point.0[1]]).eval(&a)
            );
        }
    });
}

#[test]
fn decisions() {
    for_each_seed(200, "x y z", |random| {
        let (set, goal, aff) = (random.boxed_set(), random.constraint(), random.aff());
        let members = random.members(&set);
        assert_eq!(set.is_empty(), Ok(members.is_empty()), "{set}");
        assert_eq!(
            set.implies(&goal),
            Ok(members.iter().all(|point| point.meets(&goal))),
            "{set} => {goal}"
        );
        let values = || members.iter().map(|point| point.eval(&aff));
        assert_eq!(set.range(&aff), Ok((values().min(), values().max())), "{aff} on {set}");
        assert_eq!(
            set.sample().unwrap().map(|point| Point(point).is_in(&set)),
            members.first().map(|_| true),
            "{set}"
        );
        assert_eq!(set.is_bounded(&random.names), Ok(true));
        let mut visited = Vec::new();
        let mut visit = |values: &[i64]| {
            visited.push(Point(random.names.iter().copied().zip(values.to_vec()).collect()))
        };
        set.for_each_point(&random.names, &|_| None, &mut visit).unwrap();
        assert_eq!(visited, members, "{set}");
    });
}

#[test]
fn huge_coefficients() {
    for_each_seed(150, "x y z", |random| {
        let mut conj = random.boxed();
        conj.extend((0..3).map(|_| Constraint::ge(random.dense(1 << 55), 0)));
        assert_eq!(conj.is_empty(), Ok(random.members(&conj).is_empty()), "{conj}");
    });
}

#[test]
fn simplification() {
    for_each_seed(200, "x y z", |random| {
        let (conj, context, aff) =
            (random.boxed(), random.boxed(), random.aff().modulo(6) + random.aff().floor_div(12));
        let members = random.members(&conj);
        let simple = conj.simplify().unwrap();
        assert_eq!(random.members(&simple), members, "{conj}");
        assert_eq!(simple.is_subset(&conj), Ok(true), "{conj}");
        let gist = conj.gist(&context).unwrap();
        assert_eq!(
            random.members(&gist.intersect(&context)),
            random.members(&conj.intersect(&context)),
            "{conj} in {context}"
        );
        for needed in gist.constraints().iter().filter(|_| !gist.is_plainly_empty()) {
            let others: Conj =
                gist.constraints().iter().filter(|other| *other != needed).cloned().collect();
            assert!(
                random
                    .members(&others.intersect(&context))
                    .iter()
                    .any(|point| !point.meets(needed)),
                "{gist}"
            );
        }
        let short = conj.simplify_aff(&aff).unwrap();
        assert!(
            members.iter().all(|point| point.eval(&short) == point.eval(&aff)),
            "{aff} on {conj}"
        );
    });
}

#[test]
fn projection() {
    for_each_seed(200, "x y z", |random| {
        let (conj, kept) = (random.boxed(), random.rng.usize(1..3));
        let hidden = &random.names[kept..];
        let exact = conj.project_out(hidden).unwrap_or_else(|error| panic!("{conj}: {error}"));
        let shadow = Set::from(conj.shadow(hidden).unwrap());
        assert!(hidden.iter().all(|&name| !exact.mentions(name) && !shadow.mentions(name)));
        let members = random.members(&conj);
        for point in
            random.points().iter().filter(|point| point.0[kept..].iter().all(|entry| entry.1 == 0))
        {
            let expected = members.iter().any(|member| member.0[..kept] == point.0[..kept]);
            assert_eq!(point.is_in(&exact), expected, "{conj} at {point:?}");
            assert!(point.is_in(&shadow) || !expected, "{conj} at {point:?}");
        }
    });
}

#[test]
fn loop_bounds() {
    for_each_seed(600, "x y", |random| {
        let (conj, x) = (random.conj(), random.names[0]);
        let mut bounds = conj.bounds(x);
        for _ in 0..2 {
            let mut rebuilt = bounds.rest.clone();
            rebuilt.extend(bounds.lower.iter().map(|bound| Constraint::ge(x, bound)));
            rebuilt.extend(bounds.upper.iter().map(|bound| Constraint::le(x, bound)));
            rebuilt.extend(
                bounds.stride.iter().map(|(step, offset)| {
                    Constraint::equal((Aff::var(x) - offset).modulo(*step), 0)
                }),
            );
            assert_eq!(random.members(&rebuilt), random.members(&conj), "{conj}");
            assert!(!bounds.lower.iter().chain(&bounds.upper).any(|bound| bound.mentions(x)));
            bounds.align();
        }
    });
}

#[test]
fn symbolic_bounds() {
    for_each_seed(100, "n x y", |random| {
        let (set, aff, n) = (random.boxed_set(), random.aff(), random.names[0]);
        let (lower, upper) = set.symbolic_range(&aff, &|name| name == n).unwrap();
        assert!(!lower.iter().chain(&upper).any(|bound| bound.any_var(&|name| name != n)));
        for point in random.members(&set) {
            assert!(
                point.eval(&aff) >= lower.iter().map(|bound| point.eval(bound)).max().unwrap(),
                "{aff} on {set}"
            );
            assert!(
                point.eval(&aff) <= upper.iter().map(|bound| point.eval(bound)).min().unwrap(),
                "{aff} on {set}"
            );
        }
    });
}

#[test]
fn solving() {
    let mut solved = 0;
    for_each_seed(200, "x y", |random| {
        let (u, v) = (Name::new("u"), Name::new("v"));
        let (first, second) = (random.aff(), random.aff());
        let domain = random.boxed();
        let graph =
            domain.clone().with(Constraint::equal(u, &first)).with(Constraint::equal(v, &second));
        let Some(solutions) = graph.solve_for(&random.names).unwrap() else { return };
        solved += 1;
        for point in random.members(&domain) {
            let image = Point(vec![(u, point.eval(&first)), (v, point.eval(&second))]);
            assert_eq!(
                [image.eval(&solutions[0]), image.eval(&solutions[1])],
                [point.0[0].1, point.0[1].1],
                "{graph}"
            );
        }
    });
    assert!(solved > 100);
}

#[test]
fn boolean_algebra() {
    for_each_seed(200, "x y", |random| {
        let (a, b) = (random.boxed_set(), random.set());
        let members = random.members(&a);
        let outside: Vec<Point> =
            members.iter().filter(|point| !point.is_in(&b)).cloned().collect();
        assert_eq!(random.members(&a.subtract(&b).unwrap()), outside, "{a} minus {b}");
        assert_eq!(
            random.members(&a.intersect(&b.complement().unwrap())),
            outside,
            "{a} minus {b}"
        );
        assert_eq!(a.is_subset(&b), Ok(outside.is_empty()), "{a} in {b}");
        let disjoint = a.disjoint().unwrap();
        let mut listed: Vec<Point> =
            disjoint.parts().iter().flat_map(|part| random.members(part)).collect();
        listed.sort();
        assert_eq!(listed, members, "{a}");
        let coalesced = disjoint.coalesce().unwrap();
        assert_eq!(random.members(&coalesced), members, "{a}");
        assert_eq!(coalesced.is_equal(&a), Ok(true), "{a}");
        let hull = Set::from(a.hull().unwrap());
        assert!(members.iter().all(|point| point.is_in(&hull)), "{a}");
        let context = random.conj();
        assert_eq!(
            random.members(&b.gist(&context).unwrap().intersect_conj(&context)),
            random.members(&b.intersect_conj(&context))
        );
    });
}

#[test]
fn round_trips() {
    for_each_seed(300, "x y", |random| {
        let set = random.boxed_set().union(&random.set());
        assert_eq!(
            random.members(&parse_set(&set.to_string()).unwrap()),
            random.members(&set),
            "{set}"
        );
        assert_eq!(
            serde_json::from_str::<Set>(&serde_json::to_string(&set).unwrap()).unwrap(),
            set
        );
    });
}
