//! Unbounded and dense sets against islpy, run by the interpreter that `PYTHON` names.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use warpwright_poly::{Conj, Constraint, Domain, Name, Set, parse_domain};

use crate::random::for_each_seed;

/// Sends the claims to the oracle, which checks them. Returns each claim's set as islpy prints it.
fn check(claims: &[Value]) -> Vec<String> {
    let python = std::env::var("PYTHON").unwrap_or("python3".into());
    let mut command = Command::new(python);
    let mut oracle = command
        .args(["-c", include_str!("oracle.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let sent = oracle.stdin.take().unwrap().write_all(json!(claims).to_string().as_bytes());
    let output = oracle.wait_with_output().unwrap();
    assert!(
        sent.is_ok() && output.status.success(),
        "islpy disagrees, or `PYTHON` names an interpreter without it"
    );
    let printed: Vec<String> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(printed.len(), claims.len());
    printed
}

fn text(dims: &[Name], set: impl Into<Set>) -> String {
    Domain { dims: dims.to_vec(), set: set.into() }.to_string()
}

#[test]
fn dense_emptiness() {
    let mut claims = Vec::new();
    for (names, size) in [("a b c", 1000), ("a b c d", 30), ("a b c d e f", 9)] {
        for_each_seed(100, names, |random| {
            let mut conj = Conj::universe();
            for _ in 0..random.rng.usize(2..=random.names.len() + 2) {
                let aff = random.dense(size);
                let other = if random.rng.bool() {
                    random.dense(size)
                } else {
                    -&aff + random.rng.i64(0..size)
                };
                conj.extend([Constraint::ge(aff, 0), Constraint::ge(other, 0)]);
            }
            let empty = conj.is_empty().unwrap_or_else(|error| panic!("{conj}: {error}"));
            claims.push(json!({"set": text(&random.names, conj), "empty": empty}));
        });
    }
    assert!(
        (claims.len() / 5..claims.len() * 4 / 5)
            .contains(&claims.iter().filter(|claim| claim["empty"] == true).count())
    );
    check(&claims);
}

#[test]
fn operations_on_unbounded_sets() {
    let (mut claims, mut sets) = (Vec::new(), Vec::new());
    for_each_seed(100, "x y n", |random| {
        let (set, other, aff) = (Set::from(random.conj()), random.set(), random.aff());
        let dims = &random.names[..2];
        claims.push(json!({
            "set": text(dims, set.clone()),
            "empty": set.is_empty().unwrap(),
            "bounded": set.is_bounded(dims).unwrap(),
            "projection": text(&dims[..1], set.project_out(&dims[1..]).unwrap()),
            "other": text(dims, other.clone()),
            "difference": text(dims, set.subtract(&other).unwrap()),
            "subset": set.is_subset(&other).unwrap(),
            "graph": format!("{{ [value, x, y, n] : value = {aff} and ({set}) }}"),
            "range": set.range(&aff).unwrap(),
        }));
        sets.push(set);
    });
    for (printed, set) in check(&claims).iter().zip(sets) {
        let read = parse_domain(printed).unwrap_or_else(|error| panic!("{printed}: {error}"));
        let position = |name: Name| read.dims.iter().position(|dim| *dim == name);
        let renamed = read
            .set
            .substitute(&|name| position(name).map(|index| Name::new(["x", "y"][index]).into()));
        assert_eq!(renamed.is_equal(&set), Ok(true), "{printed} is not {set}");
    }
}

#[test]
fn texts_mean_what_they_do_in_isl() {
    let conditions = [
        "0 <= i, j < n",
        "0 <= i < j <= n and i != 3",
        "2i mod 3 = j",
        "2*i % 3 = j && -i mod 3 = n",
        "i - 2j // 3 >= -7 mod 3",
        "i + -j mod 3 = 0 || not (i < j or i > n)",
        "i < min(n, 2j) and i >= max(0, j - 4)",
        "i > min(n, j) and j = max(i, 3)",
        "2*min(i, j) - max(n, 0) >= floor(min(i, n)/2)",
        "i <= n/2 and j < ceil((n + 1)/3) and i >= [j/2]",
        "floord(i, 4) = ceild(j, 3)",
        "floor(i/2 + j/3) = n",
        "exists a : i = 3a + 1 and 0 <= a < n",
        "exists (a, b = floor(j/2) : i = 4a + b) and j >= 0",
        "not exists (a : i = 3a) AND j = 2^3",
        "i > 0 implies j > 0",
        "true or false",
    ];
    let sets = [
        "{ S[i, j = 2i] : }",
        "[n] -> { [i, i + n]; [a, b] : a > b }",
        "{ [i, i] }",
        "{ [0:3, j] }",
        "{ [] : }",
    ];
    let texts = conditions
        .map(|condition| format!("[n] -> {{ [i, j] : {condition} }}"))
        .into_iter()
        .chain(sets.map(String::from));
    let claim =
        |text: String| json!({"set": text, "equal": parse_domain(&text).unwrap().to_string()});
    check(&texts.map(claim).collect::<Vec<_>>());
}
