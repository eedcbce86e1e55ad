//! The kinds of loop nest.

use super::values::Visible;
use super::{Counter, SHORT, Writer, indices};
use crate::{chance, pick};

impl Writer<'_> {
    /// Writes one nest. If others follow, they may read its output.
    pub fn nest(&mut self) {
        let (output, rank, last) = match self.rng.u32(..26) {
            0 | 1 => self.recurrence(),
            2..=9 if self.is_complex() => self.matrix_product(),
            2 => self.histogram(),
            3 => self.ragged_rows(),
            4 => self.prefix_sums(),
            5 => self.call(),
            6 => self.accumulation(),
            7 => self.place_of_extreme(),
            8 => self.tile_exchange(),
            9 => self.time_steps(),
            10 => self.window(),
            11 | 12 => self.contraction(),
            13 | 14 => self.matrix_product(),
            15 => self.sweep(),
            _ => self.pointwise(),
        };
        self.finished.push((output, rank));
        self.after = vec![last];
        if !self.is_last && chance(self.rng, 70) {
            self.after = vec![self.statement("... gbarrier", &[], "")];
        }
    }

    pub fn open(&mut self, counters: &[Counter]) {
        self.case.lines.extend(counters.iter().map(|counter| format!("for {}", counter.name)));
    }

    pub fn close(&mut self, counters: &[Counter]) {
        self.case.lines.extend(counters.iter().map(|_| "end".to_string()));
    }

    /// Independent iterations, with temporaries, reductions and a condition.
    fn pointwise(&mut self) -> (String, usize, String) {
        let rank = pick(self.rng, &[0, 1, 1, 1, 2, 2, 2, 2, 3]);
        let counters = self.loops("i", rank, &[]);
        let mut visible = Visible { counters: counters.clone(), values: Vec::new() };
        // A statement outside all blocks would take on the loops of the nests that it reads from.
        let hidden = if rank == 0 { std::mem::take(&mut self.finished) } else { Vec::new() };
        self.open(&counters);
        for _ in 0..pick(self.rng, &[0, 0, 1, 2]) {
            let (name, value) = (self.fresh("t"), self.value(&visible, u32::from(rank < 3)));
            self.statement(&format!("<{}> {name} = {value}", self.dtype), &[], "");
            visible.values.push(name);
        }
        if rank < 3 && chance(self.rng, 20) {
            let element = self.small_array(&visible);
            visible.values.push(element);
        }
        let output = self.rounded_output(rank);
        let place = format!("{output}[{}]", indices(&counters));
        let before = if chance(self.rng, 25) { format!("{place} + ") } else { String::new() };
        let depth = if rank < 3 { self.rng.u32(0..3) } else { 0 };
        let value = self.value(&visible, depth);
        let predicate = self.predicate(&visible);
        let mut last = self.statement(&format!("{place} = {before}{value}"), &[], &predicate);
        if chance(self.rng, 15) {
            let (condition, term) = (self.condition(&visible), self.value(&visible, 0));
            self.case.lines.push(format!("if {condition}"));
            last = self.statement(&format!("{place} = {place} - {term}"), &[&last], "");
            self.case.lines.push("end".into());
        }
        self.finished.extend(hidden);
        self.close(&counters);
        (output, rank, last)
    }

    /// Fills an array of four, and returns an element of it.
    fn small_array(&mut self, visible: &Visible) -> String {
        let (name, counter) = (self.fresh("t"), self.plain_loop("f", "4"));
        let mut inside = visible.clone();
        inside.counters.push(counter.clone());
        let value = self.value(&inside, 0);
        self.statement(&format!("<{}> {name}[{}] = {value}", self.dtype, counter.name), &[], "");
        match visible.counters.first() {
            Some(outer) => format!("{name}[({}) % 4]", outer.index(0)),
            None => format!("{name}[2]"),
        }
    }

    /// Each row needs the one before it, so only some orders are right.
    fn recurrence(&mut self) -> (String, usize, String) {
        let counters = self.loops("i", 2, &[]);
        let (output, term) = (
            self.output(2),
            self.input(&Visible { counters: counters.clone(), values: Vec::new() }),
        );
        let element = |row, column| {
            format!("{output}[{}, {}]", counters[0].index(row), counters[1].index(column))
        };
        let (row, column) = pick(self.rng, &[(0, 0), (0, 1), (0, 2), (1, 0), (2, 1), (1, 2)]);
        self.open(&counters);
        let last = self.statement(
            &format!("{} = {} + {term}", element(1, 1), element(row, column)),
            &[],
            "",
        );
        self.close(&counters);
        (output, 2, last)
    }

    /// Each row fills one temporary array, each element from the one before it, and then reads it back.
    fn sweep(&mut self) -> (String, usize, String) {
        let length = pick(self.rng, &["3", "8"]);
        let [row, forth, back] = [("i", "n"), ("j", length), ("j", length)]
            .map(|(name, limit)| self.plain_loop(name, limit));
        let (kept, output) = (self.fresh("t"), self.output(2));
        let [start, term] = [vec![row.clone()], vec![row.clone(), forth.clone()]]
            .map(|counters| self.input(&Visible { counters, values: Vec::new() }));
        let (i, j, k) = (&row.name, &forth.name, &back.name);
        self.case.lines.push(format!("for {i}"));
        let first = self.statement(&format!("<{}> {kept}[0] = {start}", self.dtype), &[], "");
        self.case.lines.push(format!("for {j}"));
        let next =
            self.statement(&format!("{kept}[{j} + 1] = {term} - {kept}[{j}]"), &[&first], "");
        self.case.lines.push("end".into());
        let last =
            self.statement(&format!("{output}[{i}, {k}] = {kept}[{length} - {k}]"), &[&next], "");
        self.case.lines.push("end".into());
        (output, 2, last)
    }

    /// A running value that a written loop carries.
    fn accumulation(&mut self) -> (String, usize, String) {
        let rows = self.loops("i", 1, &[]);
        let columns = self.loops("j", 1, &rows);
        let counters = [rows.clone(), columns.clone()].concat();
        let (total, output) = (self.fresh("t"), self.output(2));
        let term = self.input(&Visible { counters: counters.clone(), values: Vec::new() });
        self.open(&rows);
        let start = self.statement(&format!("<{}> {total} = 0", self.dtype), &[], "");
        self.open(&columns);
        let step = self.statement(&format!("{total} = {total} + gain*{term}"), &[&start], "");
        let last =
            self.statement(&format!("{output}[{}] = {total}", indices(&counters)), &[&step], "");
        self.close(&counters);
        (output, 2, last)
    }

    /// Two sweeps that feed each other, in a loop that may run on the host.
    fn time_steps(&mut self) -> (String, usize, String) {
        let time = [self.plain_loop("w", "3")];
        let (first, second) = (self.plain_loop("i", "n").name, self.plain_loop("i", "n").name);
        let (state, next, has_barriers) = (self.output(1), self.output(1), self.rng.bool());
        self.open(&time);
        self.states_dependencies = true;
        let mut last = Vec::new();
        for sweep in [
            format!("{next}[{first}] = {state}[{first}] + {state}[{first} + 1] + {}", time[0].name),
            format!("{state}[{second}] = {next}[{second}] + a[{second}]"),
        ] {
            for text in [&*sweep].into_iter().chain(has_barriers.then_some("... gbarrier")) {
                let after: Vec<&str> = last.iter().map(String::as_str).collect();
                last = vec![self.statement(text, &after, "")];
            }
        }
        self.states_dependencies = false;
        self.close(&time);
        (state, 1, last.remove(0))
    }

    /// An array that keeps a value from each row for the next.
    fn window(&mut self) -> (String, usize, String) {
        let mut counters = [self.plain_loop("i", "4"), self.plain_loop("j", "m")];
        let (row, kept, output) = (counters[0].name.clone(), self.fresh("t"), self.output(2));
        let term = self.input(&Visible { counters: counters.to_vec(), values: Vec::new() });
        self.rng.shuffle(&mut counters);
        self.open(&counters);
        self.statement(&format!("<{}> {kept}[{row}] = {term}", self.dtype), &[], "");
        let copy = format!("{output}[{}] = {kept}[{row} - 1]", indices(&counters));
        let last = self.statement(&copy, &[], &format!(", if=({row} > 0)"));
        self.close(&counters);
        (output, 2, last)
    }

    fn histogram(&mut self) -> (String, usize, String) {
        let count = self.rng.usize(1..3);
        let counters = self.loops("i", count, &[]);
        let output = self.fresh("y");
        // Later nests read only the first element of an output whose rank is given as zero.
        let (shape, rank) = pick(self.rng, &[(SHORT, 1), ("5", 0)]);
        self.declare(&output, self.dtype, shape, ", for_atomic = true");
        let place = format!("{output}[keys[{}] % 5]", counters[0].index(0));
        let term = self.input(&Visible { counters: counters.clone(), values: Vec::new() });
        self.open(&counters);
        let last = self.statement(&format!("{place} = {place} + {term}"), &[], ", atomic");
        self.close(&counters);
        (output, rank, last)
    }

    /// Bounds that are read from an array.
    fn ragged_rows(&mut self) -> (String, usize, String) {
        let rows = self.loops("i", 1, &[]);
        let (length, name, output, row) =
            (self.fresh("t"), self.fresh("k"), self.output(1), indices(&rows));
        self.domain(&name, &format!("0 <= {name} < {length} and {name} < 8"));
        let counters = vec![rows[0].clone(), Counter { name: name.clone(), lowest: 0 }];
        let term = self.input(&Visible { counters, values: Vec::new() });
        self.open(&rows);
        self.statement(&format!("<int32> {length} = keys[{row}] % 7"), &[], "");
        let last = self.statement(&format!("{output}[{row}] = sum({name}, {term})"), &[], "");
        self.close(&rows);
        (output, 1, last)
    }

    fn prefix_sums(&mut self) -> (String, usize, String) {
        let (end, term, output) = (self.fresh("i"), self.fresh("k"), self.output(1));
        let (limit, below) = (pick(self.rng, &["7", "8", "n"]), pick(self.rng, &["<", "<="]));
        self.domain(
            &format!("{end}, {term}"),
            &format!("0 <= {end} < {limit} and 0 <= {term} {below} {end}"),
        );
        let last = self.statement(&format!("{output}[{end}] = sum({term}, a[{term}])"), &[], "");
        (output, 1, last)
    }

    fn place_of_extreme(&mut self) -> (String, usize, String) {
        let rows = self.loops("i", 1, &[]);
        let (column, row) = (self.plain_loop("k", "m + 1").name, indices(&rows));
        let (value, place, output) = (self.fresh("t"), self.fresh("t"), self.output(1));
        let operation = pick(self.rng, &["argmin", "argmax"]);
        self.open(&rows);
        self.statement(
            &format!(
                "<> {value}, <> {place} = {operation}({column}, b[{row}, {column}], {column})"
            ),
            &[],
            "",
        );
        let last = self.statement(&format!("{output}[{row}] = {value} + {place}"), &[], "");
        self.close(&rows);
        (output, 1, last)
    }

    /// One loop fills a buffer that another reads backwards: on lanes, that takes barriers.
    fn tile_exchange(&mut self) -> (String, usize, String) {
        let rows = self.loops("i", 1, &[]);
        let (fill, read) = (self.plain_loop("j", "6").name, self.plain_loop("j", "6").name);
        let (tile, output, row) = (self.fresh("t"), self.output(2), indices(&rows));
        self.open(&rows);
        self.statement(&format!("<> {tile}[{fill}] = b[{row}, {fill}]"), &[], "");
        let last =
            self.statement(&format!("{output}[{row}, {read}] = {tile}[5 - {read}]"), &[], "");
        self.close(&rows);
        (output, 2, last)
    }

    /// A kernel called on a part of each row or column.
    fn call(&mut self) -> (String, usize, String) {
        let rows = self.loops("i", 1, &[]);
        let (from, to) = (self.plain_loop("c", "3").name, self.plain_loop("c", "3").name);
        let (callee, output, row) = (self.fresh("turn"), self.output(2), indices(&rows));
        let definition = "domains = [\"{[e]: 0 <= e < 3}\"], body = \"dst[e] = 2*src[2 - e]\"";
        self.case.functions.push(format!("{{ name = \"{callee}\", {definition} }}"));
        let source =
            if self.rng.bool() { format!("{row}, {from}") } else { format!("{from}, {row}") };
        self.open(&rows);
        let last = self.statement(
            &format!("[{to}]: {output}[{row}, {to}] = {callee}([{from}]: b[{source}])"),
            &[],
            "",
        );
        self.close(&rows);
        (output, 2, last)
    }
}
