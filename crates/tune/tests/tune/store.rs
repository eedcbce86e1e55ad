//! The store of tuning results.

use std::fs;
use std::path::Path;

use warpwright_ir::take_warnings;
use warpwright_tune::{Candidate, Machine, Outcome, Record, Request, Store, auto_schedule};

use crate::support::{assert_agrees, request, unit};

fn twice(store: &Path, n: i64) -> Request {
    let written = unit(&["{[i]: 0 <= i < n}"], "y[i] = 2*x[i]", &[("x, y", "n")]);
    let mut request = request(&written, &Machine::avx2(2), &[("n", n)]);
    request.store = Some(Store::at(store));
    request
}

fn add(request: &Request, name: usize, outcome: Outcome) {
    let candidate = Candidate::own(&[("name".into(), name.to_string())], Vec::new());
    let record = Record { sizes: request.sizes.clone(), candidate, tolerance: None, outcome };
    request.store.as_ref().unwrap().add(&request.written, &request.machine, &record).unwrap();
}

/// The fixture's name is the key of its kernel, so a change of keys fails here too.
#[test]
fn a_file_of_version_1_feeds_auto_schedule() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/tune/store-version-1");
    let request = twice(&fixture, 3000);
    let scheduled = auto_schedule(&request).unwrap();
    assert_eq!(
        scheduled.choice.to_string(),
        "scheduled by own(length=16): tuned to 2.00µs, place 1 of 2; from the user's space; \
         second came own(length=8): tuned to 3.00µs, place 2 of 2; from the user's space"
    );
    assert_agrees(&request.written, &scheduled.unit, &[("n", 40)]);
    assert!(take_warnings()[0].message.contains("results of version 2"));
    assert!(!auto_schedule(&twice(&fixture, 3001)).unwrap().candidate.is_own());
}

#[test]
fn writers_side_by_side_and_a_torn_line_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let request = twice(folder.path(), 10);
    add(&request, 0, Outcome::Timed(1.0));
    let path = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}{}", whole.replace('\n', "\r\n"), &whole[..50])).unwrap();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let request = &request;
            scope.spawn(move || {
                (1..=5).for_each(|n| add(request, 5 * writer + n, Outcome::Timed(1.0)))
            });
        }
    });
    assert_eq!(Store::at(folder.path()).records(&request.written, &request.machine).len(), 21);
}

#[test]
fn the_latest_trial_of_a_candidate_counts() {
    let folder = tempfile::tempdir().unwrap();
    let request = twice(folder.path(), 10);
    add(&request, 1, Outcome::Timed(1.0));
    add(&request, 2, Outcome::Timed(2.0));
    add(&request, 1, Outcome::Wrong("under a tighter tolerance".into()));
    assert_eq!(auto_schedule(&request).unwrap().candidate.recipe, "own(name=2)");
}

#[test]
fn a_recipe_that_no_longer_applies_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let (request, store) = (twice(folder.path(), 10), Store::at(folder.path()));
    let candidate = Candidate::new("turned_off", 0, "it was fast", []);
    let record = Record {
        sizes: request.sizes.clone(),
        candidate,
        tolerance: None,
        outcome: Outcome::Timed(1.0),
    };
    store.add(&request.written, &request.machine, &record).unwrap();
    assert_ne!(auto_schedule(&request).unwrap().candidate.recipe, "turned_off");
}
