//! Nests that hold a contraction.

use super::values::Visible;
use super::{Counter, Writer, indices};
use crate::{chance, pick};

impl Writer<'_> {
    /// A sum of products whose factors each lack one of the loops around it.
    pub fn contraction(&mut self) -> (String, usize, String) {
        let rank = pick(self.rng, &[2, 2, 2, 3]);
        let (counters, count) = (self.loops("i", rank, &[]), pick(self.rng, &[1, 1, 2]));
        let depth = self.loops("k", count, &[]);
        let [left, right] = [0, 1].map(|side| {
            let others = [&counters[2..], &depth].concat();
            let (own, last) = (counters[side].index(0), depth[depth.len() - 1].index(0));
            format!(
                "(b[{own}, {last}] + {})",
                self.input(&Visible { counters: others, values: Vec::new() })
            )
        });
        let summed: Vec<&str> = depth.iter().map(|counter| counter.name.as_str()).collect();
        let output = self.output(rank);
        let place = format!("{output}[{}]", indices(&counters));
        self.open(&counters);
        let text = format!("{place} = {place} + sum(({},), {left}*{right})", summed.join(", "));
        let last = self.statement(&text, &[], "");
        self.close(&counters);
        (output, rank, last)
    }

    /// A product of two whole matrices, or a batch of them, with an epilogue.
    pub fn matrix_product(&mut self) -> (String, usize, String) {
        // A split product takes its fast path from 128 terms on.
        let terms = pick(self.rng, &["m", "8*m", "n + 128", "160", "6"]);
        let mut lengths = vec![pick(self.rng, &["n", "n", "8"]), pick(self.rng, &["m", "m", "16"])];
        lengths.extend(chance(self.rng, 20).then_some("3"));
        let counters: Vec<Counter> = lengths.iter().map(|it| self.plain_loop("i", it)).collect();
        let depth = self.plain_loop("k", terms).name;
        let [left, right] = [0, 1].map(|side| {
            let mut axes = vec![(&*counters[side].name, lengths[side]), (&*depth, terms)];
            self.rng.shuffle(&mut axes);
            axes.splice(..0, counters.get(2).map(|batch| (&*batch.name, lengths[2])));
            let (name, (places, shape)): (_, (Vec<_>, Vec<_>)) =
                (self.fresh("x"), axes.into_iter().unzip());
            self.declare(&name, self.input_type, &shape.join(", "), "");
            let element = format!("{name}[{}]", places.join(", "));
            if self.is_complex() && self.rng.bool() { format!("conj({element})") } else { element }
        });
        let (rank, sum) = (counters.len(), format!("sum({depth}, {left}*{right})"));
        let output = self.rounded_output(rank);
        let place = format!("{output}[{}]", indices(&counters));
        // The inputs may be too short for a counter that reaches 15.
        let short = counters.iter().zip(&lengths).filter(|(_, length)| **length != "16");
        let visible =
            Visible { counters: short.map(|(it, _)| it.clone()).collect(), values: Vec::new() };
        let value = match self.rng.u32(..4) {
            0 => format!("gain*{sum} + {place}"),
            1 if !self.is_complex() => format!("max({sum}, {})", self.input(&visible)),
            _ => sum,
        };
        let predicate = self.predicate(&visible);
        self.open(&counters);
        let last = self.statement(&format!("{place} = {value}"), &[], &predicate);
        self.close(&counters);
        (output, rank, last)
    }
}
