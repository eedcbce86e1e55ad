//! Random sequences of steps on loops keep the interpreter's results.

use fastrand::Rng;
use warpwright_ir::{ErrorKind, Kernel, Name};

use crate::support::*;

const ROUNDS: u64 = 100;

const DOMAINS: &[&[&str]] = &[
    &["{[i, j, k]: 0 <= i < n and 0 <= j < 5 and 0 <= k < m}"],
    &["{[i, j, k]: 1 <= i < 7 and 0 <= j <= i and 0 <= k < i}"],
    &["{[i, j, k]: 0 <= k < i < n and 2 <= j < 6}"],
    &["{[i]: 0 <= i < n}", "{[j]: 0 <= j < 4 and j <= i}", "{[k]: i <= k < 9}"],
    &["{[i, j, k]: 0 <= i < n and i mod 2 = 1 and 0 <= j, k < 3}"],
    &["{[i, j]: 0 <= j < 3 and (0 <= i < 2 or 4 <= i < 7)}", "{[k]: 0 <= k < m}"],
];

/// Each store counts its visits, so a lost or repeated point shows.
const BODY: &str = "
    term(p) := p*i + 1
    y[i, j] = y[i, j] + term(j) {id=a}
    z[i, j] = z[i, j] + sum(k, term(k) + j) {id=b}";

fn random_step(rng: &mut Rng, kernel: &Kernel, number: usize) -> String {
    let loops: Vec<Name> = kernel.domains.loops().collect();
    let [a, b] = [(); 2].map(|()| loops[rng.usize(..loops.len())]);
    let (size, new) = (rng.i64(1..5), format!("new{number}"));
    let within = ["", "", "id:a", "id:b"][rng.usize(..4)];
    match rng.u8(..9) {
        0 | 1 => {
            format!("split_iname = {{ iname = '{a}', inner_length = {size}, within = '{within}' }}")
        }
        2 => format!("chunk_iname = {{ iname = '{a}', num_chunks = {size} }}"),
        3 => format!("join_inames.inames = '{a}, {b}'"),
        4 => format!("duplicate_inames = {{ inames = '{a}', within = '{within}' }}"),
        5 => {
            format!("rename_iname = {{ old_iname = '{a}', new_iname = '{b}', existing_ok = true }}")
        }
        6 => format!(
            "affine_map_inames = {{ old_inames = '{a}', new_inames = '{new}', equations = '{new} = {size}*{b} - {a}' }}"
        ),
        7 => format!("split_reduction_outward.inames = '{a}'"),
        _ => ["simplify_indices = {}", "remove_unused_inames = {}"][rng.usize(..2)].into(),
    }
}

#[test]
fn random_sequences_keep_the_results() {
    let mut applied = 0;
    for seed in 0..ROUNDS {
        let mut rng = Rng::with_seed(seed);
        let before = unit(DOMAINS[rng.usize(..DOMAINS.len())], BODY);
        let (mut after, mut script) = (before.clone(), String::new());
        for number in 0..4 {
            let step = random_step(&mut rng, after.default_entrypoint().unwrap(), number);
            match apply(&after, &step) {
                Ok(changed) => {
                    (after, script, applied) = (changed, script + &step + "\n", applied + 1)
                }
                Err(error) => assert_ne!(*error.kind(), ErrorKind::Bug, "{error}"),
            }
        }
        println!("seed {seed}:\n{script}");
        assert_same_results(&before, &after);
    }
    assert!(applied > 2 * ROUNDS, "most steps apply");
}
