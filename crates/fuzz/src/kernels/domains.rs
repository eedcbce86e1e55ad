//! Random loop bounds. Every counter stays from -2 to `n + m + 8`.

use super::{Counter, Writer};
use crate::{chance, pick};

impl Writer<'_> {
    /// Declares `count` loops, which may depend on each other and on `outer`.
    pub fn loops(&mut self, prefix: &str, count: usize, outer: &[Counter]) -> Vec<Counter> {
        let (mut counters, mut constraints) = (outer.to_vec(), Vec::new());
        let is_one_domain = chance(self.rng, 70);
        for _ in 0..count {
            let name = self.fresh(prefix);
            let (lowest, bounds) = self.bounds(&name, &counters);
            counters.push(Counter { name: name.clone(), lowest });
            if is_one_domain { constraints.push(bounds) } else { self.domain(&name, &bounds) }
        }
        let new = counters.split_off(outer.len());
        if !constraints.is_empty() {
            let names: Vec<&str> = new.iter().map(|counter| counter.name.as_str()).collect();
            self.domain(&names.join(", "), &constraints.join(" and "));
        }
        new
    }

    /// Declares one loop from zero to below `limit`.
    pub fn plain_loop(&mut self, prefix: &str, limit: &str) -> Counter {
        let name = self.fresh(prefix);
        self.domain(&name, &format!("0 <= {name} < {limit}"));
        Counter { name, lowest: 0 }
    }

    pub fn domain(&mut self, names: &str, constraints: &str) {
        self.case.domains.push(format!("{{[{names}]: {constraints}}}"));
    }

    fn bounds(&mut self, name: &str, outer: &[Counter]) -> (i64, String) {
        let size = pick(self.rng, &["n", "m"]);
        let small = self.rng.i64(1..9);
        let other = (!outer.is_empty()).then(|| pick(self.rng, outer).name);
        match (self.rng.u32(..20), other) {
            (0..=3, _) => (0, format!("0 <= {name} < {small}")),
            (4, _) => (-2, format!("-2 <= {name} < {size}")),
            (5, _) => (1, format!("{} <= {name} < {size} + 2", 1 + small % 3)),
            (6, _) => (
                0,
                format!("0 <= {name} < {size} and {name} mod {} = {}", 2 + small % 2, small / 5),
            ),
            (7, _) => (0, format!("0 <= {name} < n and {name} <= m")),
            (8, _) => (0, format!("0 <= {name} and 3*{name} < n + m")),
            (9, _) => (0, format!("0 <= {name} < {size} and ({name} < 2 or {name} > 4)")),
            (10 | 11, Some(other)) => {
                (0, format!("0 <= {name} {} {other}", pick(self.rng, &["<", "<="])))
            }
            (12, Some(other)) => (0, format!("0 <= {name} < {size} and {name} >= {other}")),
            (13, Some(other)) => {
                (0, format!("0 <= {name} < {size} and {other} - 2 <= {name} <= {other} + 1"))
            }
            _ => (0, format!("0 <= {name} < {size}")),
        }
    }
}
