//! An explanation as a report.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Amount, Bound, Explanation, Measurement, StatementCost, TreeLine, TreeNode};
use crate::report::Content::{Code, Number, Text};
use crate::report::{Block, Mark, Report, Roofline};
use crate::units::{grouped, metric, significant};

/// A longer list is cut short; the JSON has all of it.
const MOST_ROWS: usize = 24;
const LONGEST_FORMULA: usize = 100;

impl Explanation {
    /// The report, for a terminal or a web page.
    pub fn report(&self) -> Report {
        let sizes = self.sizes.iter().map(|(name, size)| format!("{name} = {size}"));
        let subtitle = [format!("on {}", self.device)].into_iter().chain(sizes);
        let mut report = Report {
            title: self.kernel.to_string(),
            subtitle: subtitle.collect::<Vec<_>>().join(", "),
            sections: Vec::new(),
        };
        report.section("Summary", self.summary());
        report.section("Roofline", self.measurement.iter().flat_map(|it| self.roofline(it)));
        report.section("Slow accesses on a GPU", self.slow_accesses());
        report.section("Schedule", self.schedule_table());
        report.section("Steps", (!self.steps.is_empty()).then(|| Block::Lines(self.steps.clone())));
        report.section("Loop tree", [Block::Lines(self.tree_lines())]);
        report.section("Launches", self.launch_table());
        report.section("Operations", self.operation_table());
        report.section("Memory", self.array_table());
        report.section("Statements", self.statement_table());
        report.section("Code", [Block::Code(self.code.clone())]);
        report
    }

    fn summary(&self) -> Vec<Block> {
        let costs = &self.costs;
        let met = |event| costs.synchronization.get(event).cloned().unwrap_or_default();
        let (local, global) = (met("barrier_local"), met("barrier_global"));
        let facts = [
            ("float operations", costs.float_operations.to_string()),
            ("global memory moved", bytes(&costs.global_bytes)),
            ("global footprint", bytes(&costs.footprint_bytes)),
            ("launches", met("kernel_launch").to_string()),
            ("barriers per work item", format!("{local} local, {global} global")),
            ("registers, estimated", self.estimated_registers.to_string()),
        ];
        let amounts = (costs.operations.iter().map(|it| &it.count))
            .chain(costs.arrays.iter().flat_map(|it| [&it.loaded_bytes, &it.stored_bytes]))
            .chain([&costs.footprint_bytes])
            .chain(costs.synchronization.values());
        let caveats: BTreeSet<&String> = amounts.flat_map(|amount| &amount.caveat).collect();
        let notes =
            caveats.into_iter().take(MOST_ROWS).map(|it| Block::Paragraph(format!("Note: {it}.")));
        [labelled(facts)].into_iter().chain(notes).collect()
    }

    fn roofline(&self, run: &Measurement) -> [Block; 2] {
        let known = |rate: Option<f64>, spell: &dyn Fn(f64) -> String| {
            rate.map_or_else(|| "not known".to_owned(), spell)
        };
        let basis = match self.costs.footprint_bytes.value {
            Some(_) => "footprint",
            None => "loads and stores",
        };
        let place = known(run.share_of_roof, &|share| {
            let roof = if run.bound == Some(Bound::Memory) { "memory" } else { "arithmetic" };
            let is_cached = share > 1.0 && run.bound == Some(Bound::Memory);
            let remark = if is_cached { ", with the help of caches" } else { "" };
            format!("{}% of the {roof} roof{remark}", significant(100.0 * share))
        });
        let ceilings = run.peaks.ceilings();
        let peaks =
            ceilings.iter().map(|(name, peak)| format!("{} in {name}", metric(*peak, "FLOP/s")));
        let peaks: Vec<String> = peaks.chain([metric(run.peaks.bandwidth, "B/s")]).collect();
        let facts = labelled([
            ("time", run.timing.to_string()),
            ("arithmetic", known(run.float_rate, &|rate| metric(rate, "FLOP/s"))),
            ("memory", known(run.byte_rate, &|rate| format!("{} of {basis}", metric(rate, "B/s")))),
            ("intensity", known(run.intensity, &|it| format!("{} FLOP per byte", significant(it)))),
            ("measured peaks", peaks.join(", ")),
            ("place", place),
        ]);
        let marks = self.mark(run).into_iter().collect();
        [facts, Block::Roofline(Roofline { bandwidth: run.peaks.bandwidth, ceilings, marks })]
    }

    /// A kernel without arithmetic has no place on logarithmic axes.
    fn mark(&self, run: &Measurement) -> Option<Mark> {
        let (intensity, rate) = (run.intensity.filter(|&it| it > 0.0)?, run.float_rate?);
        let attainable = rate / run.share_of_roof?;
        Some(Mark { label: self.kernel.to_string(), intensity, rate, attainable })
    }

    fn slow_accesses(&self) -> Vec<Block> {
        if self.findings.is_empty() {
            return vec![Block::Paragraph(
                "No access is uncoalesced or conflicts on banks.".into(),
            )];
        }
        let rows = self.findings.iter().map(|it| {
            let access = format!("{} {}", it.direction, it.access);
            [it.statement.to_string(), access, it.problem.to_string()]
        });
        let columns =
            [("statement", Code), ("access", Code), ("for a sub-group of 32 lanes", Text)];
        cut_short(Block::table(columns, rows.take(MOST_ROWS)), self.findings.len())
    }

    fn schedule_table(&self) -> Option<Block> {
        let choice = self.schedule.as_ref()?;
        let places = ["second"].into_iter().chain(std::iter::repeat("next"));
        let rows = [("chosen", &choice.chosen)]
            .into_iter()
            .chain(places.zip(&choice.runners_up))
            .chain(choice.refused.iter().take(MOST_ROWS).map(|refused| ("refused", refused)))
            .map(|(place, it)| [place.to_owned(), it.title(), it.reason.clone()]);
        Block::table([("place", Text), ("recipe", Code), ("why", Text)], rows)
    }

    fn tree_lines(&self) -> Vec<String> {
        let is_statement = |line: &TreeLine| matches!(line.node, TreeNode::Statement { .. });
        let mut lines = Vec::new();
        let together =
            |a: &TreeLine, b: &TreeLine| is_statement(a) && is_statement(b) && a.depth == b.depth;
        for run in self.loop_tree.chunk_by(together) {
            lines.extend(run.iter().take(MOST_ROWS).map(ToString::to_string));
            if let Some(next) = run.get(MOST_ROWS) {
                lines.push(format!(
                    "{}… and {} more",
                    "  ".repeat(next.depth),
                    run.len() - MOST_ROWS
                ));
            }
        }
        lines
    }

    fn launch_table(&self) -> Option<Block> {
        let axes = |lengths: &[Option<i64>]| {
            let length = |it: &Option<i64>| it.map_or("varies".to_owned(), |it| grouped(it.into()));
            let lengths: Vec<String> = lengths.iter().map(length).collect();
            if lengths.is_empty() { "1".to_owned() } else { lengths.join(" × ") }
        };
        let number = |value: Option<u64>| value.map_or("-".to_owned(), |it| grouped(it.into()));
        let rows = self.launches.iter().map(|launch| {
            let (estimated, compiled) = (launch.estimated, launch.compiled);
            [
                launch.name.to_string(),
                axes(&launch.groups),
                axes(&launch.lanes),
                number(estimated.local_bytes),
                number(compiled.local_bytes),
                number(estimated.private_bytes),
                number(compiled.private_bytes),
                number(compiled.registers),
            ]
        });
        let columns = [
            ("sub-kernel", Code),
            ("groups", Number),
            ("lanes", Number),
            ("local bytes", Number),
            ("compiled", Number),
            ("private bytes", Number),
            ("compiled", Number),
            ("registers, compiled", Number),
        ];
        Block::table(columns, rows)
    }

    fn operation_table(&self) -> Option<Block> {
        let rows = self.costs.operations.iter().map(|it| {
            let is_short = it.formula.len() <= LONGEST_FORMULA;
            let formula = if is_short { &it.formula } else { "(long: see the JSON)" };
            [it.dtype.clone(), it.name.clone(), it.count.to_string(), formula.to_owned()]
        });
        Block::table(
            [("type", Code), ("operation", Code), ("count", Number), ("for all sizes", Code)],
            rows,
        )
    }

    fn array_table(&self) -> Vec<Block> {
        let rows = self.costs.arrays.iter().map(|it| {
            let footprint = it.footprint_bytes.as_ref().map_or("-".to_owned(), bytes);
            let (loaded, stored) = (bytes(&it.loaded_bytes), bytes(&it.stored_bytes));
            [it.name.to_string(), it.space.to_string(), loaded, stored, footprint]
        });
        let columns = [
            ("array", Code),
            ("memory", Text),
            ("loaded", Number),
            ("stored", Number),
            ("footprint", Number),
        ];
        cut_short(Block::table(columns, rows.take(MOST_ROWS)), self.costs.arrays.len())
    }

    /// The costliest come first.
    fn statement_table(&self) -> Vec<Block> {
        let mut statements: Vec<&StatementCost> = self.costs.statements.iter().collect();
        statements.sort_by_key(|it| {
            let amounts = [&it.float_operations, &it.global_bytes, &it.local_bytes];
            Reverse(amounts.map(|amount| amount.value.unwrap_or(i128::MAX)).into_iter().max())
        });
        let rows = statements.iter().map(|it| {
            let operations = it.float_operations.to_string();
            [it.id.to_string(), operations, bytes(&it.global_bytes), bytes(&it.local_bytes)]
        });
        let columns = [
            ("statement", Code),
            ("float operations", Number),
            ("global memory", Number),
            ("local memory", Number),
        ];
        cut_short(Block::table(columns, rows.take(MOST_ROWS)), statements.len())
    }
}

fn labelled<const N: usize>(facts: [(&str, String); N]) -> Block {
    Block::Facts(facts.map(|(label, value)| (label.to_owned(), value)).into())
}

fn bytes(amount: &Amount) -> String {
    amount.spelled(|value| metric(value as f64, "B"))
}

/// The table, and a remark on how many of its `rows` it leaves out.
fn cut_short(table: Option<Block>, rows: usize) -> Vec<Block> {
    let more = rows.checked_sub(MOST_ROWS).filter(|&more| more > 0);
    table
        .into_iter()
        .chain(more.map(|more| Block::Paragraph(format!("… and {more} more"))))
        .collect()
}
