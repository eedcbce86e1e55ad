//! Random expressions. Conditions test only inputs and counters, so rounding cannot flip them.

use super::{Counter, Writer};
use crate::{chance, pick};

/// The functions whose results must be rounded.
pub const INEXACT_FUNCTIONS: [&str; 4] = ["sqrt", "exp", "tanh", "cos"];

/// What an expression may use.
#[derive(Clone, Default)]
pub struct Visible {
    pub counters: Vec<Counter>,
    /// Scalars and elements that are known to be set.
    pub values: Vec<String>,
}

impl Writer<'_> {
    /// Sums, selections and reductions of small terms.
    pub fn value(&mut self, visible: &Visible, depth: u32) -> String {
        if depth == 0 {
            return self.term(visible);
        }
        let (left, right) = (self.value(visible, depth - 1), self.term(visible));
        match self.rng.u32(..12) {
            0..=2 => format!("{left} + {right}"),
            3 => format!("{right} - ({left})"),
            4 if !self.is_complex() => self.extreme(visible, &left, &right),
            5 => format!("if({}, {left}, {right})", self.condition(visible)),
            6..=9 => format!("{} + {right}", self.reduction(visible, depth - 1)),
            _ => left,
        }
    }

    /// The least or the greatest of two values, or of three with one negated.
    fn extreme(&mut self, visible: &Visible, left: &str, right: &str) -> String {
        let name = pick(self.rng, &["min", "max"]);
        if self.rng.bool() {
            return format!("{name}(0 + {left}, 0 + {right})");
        }
        format!("{name}({name}(0 + {left}, -({right})), 0 + {})", self.term(visible))
    }

    pub fn reduction(&mut self, visible: &Visible, depth: u32) -> String {
        let mut inside = visible.clone();
        if !self.is_complex() && chance(self.rng, 20) {
            // The extreme of nothing is too large to add to.
            let limit = pick(self.rng, &["5", "n + 1"]);
            let counter = self.plain_loop("k", limit);
            inside.counters.push(counter.clone());
            return format!(
                "{}({}, {})",
                pick(self.rng, &["min", "max"]),
                counter.name,
                self.input(&inside)
            );
        }
        let count = if depth == 0 && chance(self.rng, 15) { 2 } else { 1 };
        let loops = self.loops("k", count, &visible.counters);
        let names: Vec<&str> = loops.iter().map(|counter| counter.name.as_str()).collect();
        inside.counters.extend(loops.iter().cloned());
        format!("sum([{}], {})", names.join(", "), self.value(&inside, depth.min(1)))
    }

    /// Nothing, or the attribute that puts a statement under a condition.
    pub fn predicate(&mut self, visible: &Visible) -> String {
        if chance(self.rng, 20) {
            format!(", if=({})", self.condition(visible))
        } else {
            String::new()
        }
    }

    pub fn condition(&mut self, visible: &Visible) -> String {
        let (first, second) = (self.index(visible, 0), self.index(visible, 0));
        match self.rng.u32(..6) {
            0 => format!("{first} < {}", self.rng.i64(1..9)),
            1 => format!("{first} >= {second}"),
            2 => format!("({first}) % 3 != 1"),
            3 => format!("{first} < m or {second} == 3"),
            4 => format!("keys[{first}] % 2 == 0"),
            _ if self.is_complex() => format!("real(a[{first}]) < imag(b[{second}, {first}])"),
            _ => format!("a[{first}] < b[{second}, {first}]"),
        }
    }

    fn term(&mut self, visible: &Visible) -> String {
        match self.rng.u32(..11) {
            0..=2 if !visible.values.is_empty() => pick(self.rng, &visible.values),
            3 if !self.finished.is_empty() => {
                let (name, rank) = pick(self.rng, &self.finished);
                let indices: Vec<String> = (0..rank).map(|_| self.index(visible, 2)).collect();
                format!("{name}[{}]", if rank == 0 { "0".into() } else { indices.join(", ") })
            }
            4 | 5 => format!("{}*{}", self.input(visible), self.input(visible)),
            6 => format!("gain*({})", self.index(visible, 2)),
            7 => format!("(2 + 1)*{}", self.input(visible)),
            8 => self.function(visible),
            _ => self.input(visible),
        }
    }

    /// A function of an input, or an operation that only its condition makes safe.
    fn function(&mut self, visible: &Visible) -> String {
        let (input, index) = (self.input(visible), self.index(visible, 0));
        match self.rng.u32(..4) {
            0 => format!("if({index} > 1, a[{index} - 2], {input})"),
            _ if !self.dtype.starts_with("int") => {
                format!("{}({input})", pick(self.rng, &[&INEXACT_FUNCTIONS[..], &["abs"]].concat()))
            }
            1 => format!("if(keys[{index}] != 0, {input} // keys[{index}], 1)"),
            _ => format!("({input} {} 3)", pick(self.rng, &["//", "%", "&", ">>"])),
        }
    }

    pub fn input(&mut self, visible: &Visible) -> String {
        let (first, second) = (self.index(visible, 2), self.index(visible, 2));
        match self.rng.u32(..15) {
            0 => format!("a[{first} + {second}]"),
            1 => format!("a[2*({first})]"),
            2 => format!("a[({first}) // 2 + ({second}) % 3]"),
            3 => format!("a[n + m + 12 - ({first})]"),
            4 => format!("a[keys[{first}] % 8]"),
            5 | 6 if self.case.lines.first().is_some_and(|line| line.starts_with("blend")) => {
                format!("blend({first}, {second})")
            }
            7..=9 => format!("a[{first}]"),
            10 => format!("a[{}]", self.bent(&first)),
            _ => format!("b[{first}, {second}]"),
        }
    }

    /// `index`, wrapped around or held at an edge.
    fn bent(&mut self, index: &str) -> String {
        let size = pick(self.rng, &["n", "m", "9"]);
        match self.rng.u32(..4) {
            0 => format!("({index}) % ({size} + 1)"),
            1 => format!("({index} - 1) % ({size} + 1)"),
            2 => format!("min({index}, {size})"),
            _ => format!("max({index} - 2, 0)"),
        }
    }

    /// A counter, inner ones more often, plus at most `reach`.
    fn index(&mut self, visible: &Visible, reach: i64) -> String {
        let offset = if chance(self.rng, 30) { self.rng.i64(0..=reach) } else { 0 };
        match visible.counters.last() {
            None => offset.to_string(),
            Some(innermost) if chance(self.rng, 30) => innermost.index(offset),
            Some(_) => pick(self.rng, &visible.counters).index(offset),
        }
    }
}
