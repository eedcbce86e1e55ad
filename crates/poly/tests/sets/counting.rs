//! Counts: their values against enumeration, and their shapes on the domains that loops have.

use warpwright_poly::{Aff, Conj, Constraint, Count, Error, Name, Set, parse_count, parse_domain};

use crate::random::{Point, RADIUS, Random, for_each_seed};
use crate::{aff, conj, names, set};

fn count(text: &str) -> Count {
    let domain = parse_domain(text).unwrap();
    domain.set.count(&domain.dims).unwrap()
}

fn tiled_twice(index: &str, size: &str) -> String {
    format!(
        "0 <= {index}0 < 4 and 0 <= {index}0 + 4{index}1 < 32 and 0 <= {index}0 + 4{index}1 + 32{index}2 < {size}"
    )
}

#[test]
fn loop_domains_have_short_counts() {
    let product =
        [tiled_twice("i", "n"), tiled_twice("j", "m"), tiled_twice("k", "l")].join(" and ");
    for (domain, expected) in [
        (
            &*format!("{{ [i0, i1, i2, j0, j1, j2, k0, k1, k2] : {product} }}"),
            "[l, m, n] -> { l * m * n : l >= 1 and m >= 1 and n >= 1 }",
        ),
        ("{ [o, i] : 0 <= i < 16 and o >= 0 and 16o + i < n }", "[n] -> { n : n >= 1 }"),
        ("{ [o] : 0 <= 16o < n }", "[n] -> { floor((n + 15)/16) : n >= 1 }"),
        ("{ [i] : 0 <= i < n and i mod 3 = 0 }", "[n] -> { floor((n + 2)/3) : n >= 1 }"),
        (
            "{ [a, b, c, d] : 0 <= b, d < 8 and 0 <= 8c + d <= 8a + b < n }",
            "[n] -> { (1/2 * n^2 + 1/2 * n) : n >= 1 }",
        ),
        ("{ [i] : 0 <= i < n or 1 <= i <= n }", "[n] -> { (n + 1) : n >= 1 }"),
        ("{ [i] : 0 <= i < n and i < 16 }", "[n] -> { n : 1 <= n <= 15; 16 : n >= 16 }"),
        ("{ [i, j] : 0 <= i < 1000000 and 0 <= 3j <= 2i }", "{ 333333666667 }"),
        ("{ [i] : 0 <= i < 0 }", "{ 0 }"),
        ("{ [] : n > 0 }", "[n] -> { 1 : n >= 1 }"),
    ] {
        assert_eq!(count(domain).to_string(), expected);
    }
}

#[test]
fn a_context_removes_conditions_and_floors() {
    let groups = count("{ [o, i] : 0 <= 16o < n and 0 <= i < 16 }");
    assert_eq!(
        groups.simplify(&conj("n > 0 and n mod 16 = 0")).unwrap().to_string(),
        "[n] -> { n }"
    );
}

#[test]
fn failures_say_why() {
    let square = count("{ [i, j] : 0 <= i < n and 0 <= j < m }");
    assert_eq!(
        square.evaluate(&|name| (&*name == "n").then_some(3)),
        Err(Error::MissingValue(Name::new("m")))
    );
    assert_eq!(square.evaluate(&|_| Some(1 << 62)), Ok(1 << 124));
    assert_eq!((&square * &square).evaluate(&|_| Some(1 << 62)), Err(Error::Overflow));
    assert_eq!(parse_count("1/2 * n").unwrap().evaluate(&|_| Some(3)), Err(Error::Fraction));
    assert_eq!(set("0 <= i").count(&names("i")), Err(Error::Unbounded));
    assert_eq!(set("0 <= i < n").count(&names("i j")), Err(Error::Unbounded));
    assert_eq!(set("0 <= i and n < m < n").count(&names("i")), Ok(Count::zero()));
}

#[test]
fn counts_are_read() {
    let value = |text| parse_count(text).unwrap().evaluate(&|_| Some(7)).unwrap();
    assert_eq!(value("[n] -> { ((1/2 + 1/8 * n * floor((1 + n)/2)) - 3) : n > 0 }"), 1);
    assert_eq!(value("{ 2n^2 : n > 3; -(n + 1) mod 3 : n > 0 or n > 1; 5 : n < 0 }"), 96);
    assert!(parse_count("(((2^64)^64)^64)^64").unwrap_err().message.contains("too complex"));
}

/// A box with a few small constraints, some tiled or strided.
fn domain(random: &mut Random) -> Conj {
    let mut conj = Conj::universe();
    for name in random.names.clone() {
        let low = random.rng.i64(-RADIUS..=0);
        conj.extend([
            Constraint::ge(name, low),
            Constraint::le(name, low + random.rng.i64(1..=RADIUS)),
        ]);
    }
    for _ in 0..random.rng.usize(1..4) {
        let aff = random.dense(1);
        conj.add(match random.rng.u8(..8) {
            0 => Constraint::equal(aff.modulo(random.rng.i64(2..4)), 0),
            1 => Constraint::equal(random.dense(3), 0),
            2 => Constraint::ge(aff.floor_div(2) + random.dense(1), 0),
            3 => Constraint::ge(random.dense(3), 0),
            _ => Constraint::ge(aff, 0),
        });
    }
    conj
}

#[test]
fn sums_match_enumeration() {
    for_each_seed(25, "n x y z", |random| {
        let set = Set::from_parts((0..random.rng.usize(1..=2)).map(|_| domain(random)));
        let (a, b) = (random.dense(1), random.dense(1).floor_div(2));
        let [first, second] = [&a, &b].map(|aff| Count::from_aff(aff).unwrap());
        let (n, dims) = (random.names[0], &random.names[1..]);
        let count = set.count(dims).unwrap_or_else(|error| panic!("{set}: {error}"));
        let weighted = (&(&first * &first) - &second).restrict(&set).unwrap().sum(dims).unwrap();
        let members = random.members(&set);
        for size in -RADIUS - 1..=RADIUS + 1 {
            let slice = || members.iter().filter(|point| point.get(n) == Some(size));
            let weight = |point: &Point| i128::from(point.eval(&a).pow(2) - point.eval(&b));
            assert_eq!(
                count.evaluate(&|_| Some(size)),
                Ok(slice().count() as i128),
                "{set} at {size}"
            );
            assert_eq!(
                weighted.evaluate(&|_| Some(size)),
                Ok(slice().map(weight).sum()),
                "{set} at {size}"
            );
        }
        assert_eq!(count.sum(&[n]).unwrap().as_constant(), Some(members.len() as i128), "{set}");
    });
}

/// A nest over `i` and `j` with parametric bounds, split a few times, perhaps with a guard on a tile.
fn nest(random: &mut Random) -> (Set, Vec<Name>) {
    let bounds = [
        "0 <= i < n",
        "1 <= i <= n + m",
        "-n <= 2i <= m",
        "0 <= i < n and i mod 3 = 1",
        "0 <= i < n and i != 2",
    ];
    let inner = [
        "0 <= j < m",
        "0 <= j <= i",
        "i <= j < m",
        "0 <= j and i - 2 <= j <= i + 2 and j < m",
        "0 <= 2j <= i",
    ];
    let mut nest = set(&format!(
        "{} and {}",
        random.rng.choice(bounds).unwrap(),
        random.rng.choice(inner).unwrap()
    ));
    let mut dims = names("i j");
    for level in 0..random.rng.usize(0..4) {
        let (split, outer) =
            (dims[random.rng.usize(..dims.len())], Name::from(format!("outer{level}")));
        let (length, start) = (random.rng.i64(2..5), random.rng.i64(-1..=0));
        let index =
            Aff::var(split) + Aff::var(outer) * (length * random.rng.choice([1, 1, -1]).unwrap());
        let tile =
            Conj::from_iter([Constraint::ge(split, start), Constraint::lt(split, start + length)]);
        nest =
            nest.substitute(&|name| (name == split).then(|| index.clone())).intersect_conj(&tile);
        dims.push(outer);
    }
    if random.rng.bool() {
        let guarded = dims[random.rng.usize(..dims.len())];
        nest = nest.intersect(
            &Constraint::ge(Aff::var(guarded) * random.rng.i64(-1..=1), random.rng.i64(-2..=1))
                .into(),
        );
    }
    (nest, dims)
}

#[test]
fn tiled_nests_match_enumeration() {
    for_each_seed(40, "n m", |random| {
        let (nest, dims) = nest(random);
        let count = nest.count(&dims).unwrap_or_else(|error| panic!("{nest}: {error}"));
        let context = conj("n >= 2 and m mod 2 = 0");
        let (simple, shifted) = (
            count.simplify(&context).unwrap(),
            count.substitute(&|name| Some(aff(&name) + 1)).unwrap(),
        );
        let read = parse_count(&count.to_string()).unwrap();
        assert_eq!(
            serde_json::from_str::<Count>(&serde_json::to_string(&count).unwrap()).unwrap(),
            count
        );
        for _ in 0..12 {
            let sizes =
                Point(random.names.iter().map(|&name| (name, random.rng.i64(-2..20))).collect());
            let size = |name| sizes.get(name);
            let mut points = 0;
            nest.for_each_point(&dims, &size, &mut |_| points += 1).unwrap();
            assert_eq!(
                (count.evaluate(&size), read.evaluate(&size)),
                (Ok(points), Ok(points)),
                "{nest} at {sizes:?}"
            );
            assert_eq!(shifted.evaluate(&|name| Some(size(name)? - 1)), Ok(points));
            assert!(
                context.contains(&size) == Some(false) || simple.evaluate(&size) == Ok(points),
                "{nest} at {sizes:?}"
            );
        }
    });
}
