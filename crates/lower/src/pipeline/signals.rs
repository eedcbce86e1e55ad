//! A pipeline without barriers: one lane starts bulk copies, and each stage has a signal for being
//! full and one for being free. Sub-groups then drift apart, and fill each other's pauses.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{AddressSpace, Comparison, Name, Result, Scalar, Type};

use super::Parts;
use super::ring::{Cursor, Ring};
use crate::guards::Needs;
use crate::instruction::has_opcode;
use crate::outline::Nest;
use crate::routine::{Lowerer, Place};
use crate::{Opcode, Stmt};

const SUBGROUP: i64 = 32;

pub(super) struct Signals<'a> {
    ring: &'a Ring,
    /// The signals for full stages, and then those for free ones.
    array: Name,
    is_first_lane: Value,
    copies: Vec<Stmt>,
}

impl<'a> Signals<'a> {
    /// The signals of a loop in which every fetch is a bulk copy, and which needs no barriers.
    pub fn new(
        lowerer: &Lowerer,
        ring: &'a Ring,
        nest: &Nest,
        parts: &Parts,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<Signals<'a>>> {
        let lanes =
            lowerer.grid.lanes.iter().try_fold(1, |all, axis| axis.as_int()?.checked_mul(all));
        let is_possible = lowerer.input.compute_capability() >= Some(90)
            && parts.fetches.len() == parts.tiles.len()
            && !parts.rest.iter().any(|node| node.has_barrier());
        let Some(lanes) = lanes.filter(|lanes| is_possible && lanes % SUBGROUP == 0) else {
            return Ok(None);
        };
        let found = parts.fetches.iter().map(|node| lowerer.bulk_copy(nest, node, place, needs));
        let Some(found) = found.collect::<Result<Option<Vec<_>>>>()? else { return Ok(None) };

        let (wish, count) = (format!("{}_signals", ring.name), Some(2 * ring.stages));
        let (array, is_new) =
            lowerer.own_variable(&wish, Scalar::UInt64, AddressSpace::Local, count);
        let is_first = |axis: usize| {
            let number = Value::new(Scalar::Int32, Operation::LaneId(axis as u8), []);
            let zero = Value::integer(Scalar::Int32, 0);
            Value::new(Type::BOOL, Operation::Compare(Comparison::Equal), [number, zero])
        };
        let tests: Vec<Value> = (0..lowerer.grid.lanes.len()).map(is_first).collect();
        let is_first_lane = Value::new(Type::BOOL, Operation::And, tests);
        let mut signals = Signals { ring, array, is_first_lane, copies: Vec::new() };
        if is_new {
            lowerer.additions.borrow_mut().setup.push(signals.setup(lanes / SUBGROUP));
        }
        let full = signals.full(&ring.filled);
        let copies = found.into_iter().flat_map(|copy| copy.into_code(lowerer, &full));
        signals.copies = ring.filled.in_stage(copies.collect());
        Ok(Some(signals))
    }

    /// The fill, and the loop's body before and after it, for a body that does `work`.
    pub fn around(self, mut work: Vec<Stmt>) -> (Vec<Stmt>, Vec<Stmt>, Vec<Stmt>) {
        let Ring { filled, used, stages, .. } = self.ring;
        // A new signal counts as having completed the odd round before its first.
        let mut fill = vec![Opcode::WaitForSignal.on([self.free(filled), filled.parity(1)])];
        fill.extend(self.copies.iter().cloned());
        fill.extend([Opcode::Arrive.on([self.full(filled)]), filled.advance()]);

        // A fill waits for all sub-groups to leave the last stage. That takes no time from the matrix
        // unit while it is at work on this one, but with two stages the copy would start too late.
        let is_busy =
            |stmt: &Stmt| has_opcode(std::slice::from_ref(stmt), Opcode::CommitGroupProducts);
        let first_busy = work.iter().position(is_busy).filter(|_| *stages > 2);
        let mut after = work.split_off(first_busy.map_or(0, |position| position + 1));
        after.extend([Opcode::ArriveTogether.on([self.free(used)]), used.advance()]);
        let before =
            [vec![Opcode::WaitForSignal.on([self.full(used), used.parity(0)])], work].concat();
        (vec![self.in_first_lane(fill)], before, after)
    }

    /// The barrier before the loop shows the result to the other lanes.
    fn setup(&self, subgroups: i64) -> Stmt {
        let stages = self.ring.stages;
        let init = |at: i64| {
            let arrivals = if at < stages { 1 } else { subgroups };
            Opcode::InitSignal(arrivals).on([self.at(Value::integer(Scalar::Int32, at))])
        };
        self.in_first_lane((0..2 * stages).map(init).collect())
    }

    fn in_first_lane(&self, then: Vec<Stmt>) -> Stmt {
        Stmt::If { condition: self.is_first_lane.clone(), then, otherwise: Vec::new() }
    }

    fn full(&self, cursor: &Cursor) -> Value {
        self.at(cursor.stage())
    }

    fn free(&self, cursor: &Cursor) -> Value {
        self.at(cursor.with(Operation::Sum, cursor.stage(), self.ring.stages))
    }

    fn at(&self, position: Value) -> Value {
        Value::new(Scalar::UInt64, Operation::Flat(self.array), [position])
    }
}
