//! Random kernels over triangular, strided and united domains, with conditions, tiles and tags.

use std::fmt;

use fastrand::Rng;
use warpwright_front::{DataItem, KernelSpec, make_kernel};
use warpwright_ir::{Expr, Result, Scalar, Shape, Unit, Variable};
use warpwright_transform::Step;

/// Every array holds `float32`.
pub const ELEMENT_BYTES: i64 = 4;

/// Loops stay within `0..=MOST_SIZE`, so indices stay within this length.
const LENGTH: i64 = 48;
const MOST_SIZE: i64 = 9;

pub struct Case {
    pub seed: u64,
    pub sizes: Vec<[(&'static str, i64); 2]>,
    domain: String,
    body: String,
    steps: Vec<String>,
}

impl Case {
    pub fn new(seed: u64) -> Case {
        let mut dice = Dice(Rng::with_seed(seed));
        let mut sizes = || [("n", dice.0.i64(0..=MOST_SIZE)), ("m", dice.0.i64(1..=MOST_SIZE))];
        let sizes = vec![sizes(), sizes()];
        Case { seed, sizes, domain: dice.domain(), body: dice.body(), steps: dice.steps() }
    }

    pub fn build(&self) -> Result<Unit> {
        let array = |name: &str, rank: usize| {
            let shape = Shape::of(vec![Expr::Int(LENGTH); rank]);
            Variable::array(name.into(), Some(Scalar::Float32.into()), shape)
        };
        let size = |name: &str| Variable::value(name.into(), Some(Scalar::Int32.into()));
        let arrays = [("x", 1), ("w", 2), ("y0", 2), ("y1", 2), ("y2", 2)];
        let variables =
            arrays.into_iter().map(|(name, rank)| array(name, rank)).chain(["n", "m"].map(size));
        let data = variables.map(|variable| DataItem::Variable(variable.into())).collect();
        let kernel =
            make_kernel(KernelSpec { data, ..KernelSpec::new(&[&self.domain], &self.body) })?;
        let step = |text: &String| toml::from_str::<Step>(text).unwrap();
        self.steps.iter().map(step).try_fold(Unit::from(kernel), |unit, step| step.apply(&unit))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seed {}: {}\n{}\n{}", self.seed, self.domain, self.body, self.steps.join("\n"))
    }
}

struct Dice(Rng);

impl Dice {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    fn domain(&mut self) -> String {
        let i =
            self.pick(&["0 <= i < n", "1 <= i <= n", "0 <= 2*i < n", "0 <= i < n and i mod 3 = 1"]);
        let j = self.pick(&[
            "0 <= j < m",
            "0 <= j <= i",
            "i <= j < m",
            "0 <= j < m and 2*j <= i + 3",
            "0 <= j < m and (i + j) mod 2 = 0",
            "0 <= j < m and (j < 2 or j > i)",
        ]);
        let k = self.pick(&["0 <= k < 3", "0 <= k < m", "0 <= k < j", "j <= k <= i"]);
        format!("[n, m] -> {{[i, j, k]: {i} and {j} and {k}}}")
    }

    fn body(&mut self) -> String {
        let mut lines = vec!["for i, j".to_owned(), format!("<> at = {}", self.index(&["i", "j"]))];
        for output in 0..self.0.usize(1..=3) {
            let mut value = self.value(&["i", "j", "at"], 2);
            if output == 0 && self.0.bool() {
                let operation = self.pick(&["sum", "max", "product"]);
                value = format!("{value} + {operation}(k, {})", self.value(&["i", "j", "k"], 1));
            }
            let predicate = match self.0.u8(..3) {
                0 => format!("{{if={}}}", self.condition(&["i", "j", "at"])),
                _ => String::new(),
            };
            lines.push(format!("y{output}[i, j] = {value} {predicate}"));
        }
        lines.join("\n") + "\nend"
    }

    fn index(&mut self, names: &[&str]) -> String {
        let (a, b) = (self.pick(names), self.pick(&names[..2]));
        match self.0.u8(..6) {
            0 => format!("{a} + {b}"),
            1 => format!("2*{b} + 1"),
            2 => format!("{a}//2"),
            3 => format!("({a} + {b}) % 3"),
            _ => a.to_owned(),
        }
    }

    fn condition(&mut self, names: &[&str]) -> String {
        let (a, b) = (self.index(names), self.pick(&["n", "m - 2", "3", names[0]]));
        match self.0.u8(..24) {
            0 => format!("x[{a}] > 0.5"),
            1..4 => format!("({a} < {b} and {} + 1 > 2)", self.pick(names)),
            4..7 => format!("({a} > {b} or {} - 1 == 0)", self.pick(names)),
            7..10 => format!("{a} != {b}"),
            _ => format!("{a} {} {b}", self.pick(&["<", ">="])),
        }
    }

    fn value(&mut self, names: &[&str], depth: u8) -> String {
        if depth == 0 {
            return match self.0.u8(..4) {
                0 => "1.5".to_owned(),
                1 => format!("w[{}, {}]", self.index(names), self.index(names)),
                _ => format!("x[{}]", self.index(names)),
            };
        }
        let (a, b) = (self.value(names, depth - 1), self.value(names, depth - 1));
        match self.0.u8(..8) {
            0 => format!("sin({a})"),
            1 => format!("({a})**2"),
            2 => format!("({a} if {} else {b})", self.condition(names)),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "/"])),
        }
    }

    fn steps(&mut self) -> Vec<String> {
        let choices: [(&str, &[&str]); 3] = [
            ("i", &["", "outer_tag = 'g.0', inner_tag = 'l.0',", "inner_tag = 'ilp',"]),
            ("j", &["", "outer_tag = 'g.1', inner_tag = 'l.1',", "inner_tag = 'unr',"]),
            ("k", &["", "slabs = [0, 1],"]),
        ];
        let mut steps = Vec::new();
        for (name, tags) in choices {
            if self.0.bool() {
                let (tags, length) = (self.pick(tags), self.0.u8(2..=4));
                steps.push(format!(
                    "split_iname = {{ iname = '{name}', {tags} inner_length = {length} }}"
                ));
            }
        }
        steps
    }
}
