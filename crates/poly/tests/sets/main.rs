//! Tests of the integer-set engine: worked examples, and random sets against enumeration and islpy.

mod counting;
mod enumeration;
mod examples;
mod islpy;
mod random;
mod syntax;

use warpwright_poly::{Aff, Conj, Name, Set, parse_aff, parse_set};

fn set(text: &str) -> Set {
    parse_set(text).unwrap_or_else(|error| panic!("{text}: {error}"))
}

fn conj(text: &str) -> Conj {
    set(text).as_conj().expect("one part").clone()
}

fn aff(text: &str) -> Aff {
    parse_aff(text).unwrap()
}

fn names(text: &str) -> Vec<Name> {
    text.split_whitespace().map(Name::new).collect()
}
