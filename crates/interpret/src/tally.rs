//! Counts what a run does, one event at a time: the oracle for symbolic counting.

use rustc_hash::{FxHashMap, FxHashSet};
use warpwright_ir::typed::{Arithmetic, Value};
use warpwright_ir::{Kernel, Name, Type};

use crate::frame::Point;
use crate::plan::Task;

/// Something that a statement does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// An operation in this type.
    Operation(Type, Arithmetic),
    /// A load from this variable.
    Load(Name),
    /// A store to this variable.
    Store(Name),
}

/// How often an event happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Once for each lane.
    pub work_items: i64,
    /// Once for all the lanes of a group.
    pub groups: i64,
    /// For a load or a store: the number of distinct elements, in all copies of the variable.
    pub elements: i64,
}

/// The events of a run.
pub type Tallies = FxHashMap<Event, Tally>;

#[derive(Default)]
pub(crate) struct Recorder {
    pub tallies: Tallies,
    /// The iteration at hand without its lanes, unless it only repeats another for a further copy.
    group_point: Option<Point>,
    iterations: FxHashSet<(Name, Point)>,
    steps: FxHashSet<(*const Value, Point)>,
    addresses: FxHashSet<(Event, usize)>,
}

impl Recorder {
    /// Starts the iteration of `task` at `point`.
    pub fn begin(&mut self, kernel: &Kernel, task: &Task, point: Point) {
        let is_lane = |name| kernel.is_lane(name);
        let values = task.within.iter().zip(&point).filter(|(name, _)| !is_lane(*name));
        let group_point = values.map(|(_, &value)| value).collect();
        self.group_point =
            self.iterations.insert((task.statement.id, point)).then_some(group_point);
    }

    pub fn operation(&mut self, value: &Value) {
        if let Some((arithmetic, times)) = value.arithmetic() {
            self.record(Event::Operation(value.ty, arithmetic), value, times);
        }
    }

    /// `event` is [`Event::Load`] or [`Event::Store`].
    pub fn access(&mut self, event: fn(Name) -> Event, place: &Value, address: usize) {
        let Some(event) = place.accessed_name().map(event) else { return };
        self.record(event, place, 1);
        if self.addresses.insert((event, address)) {
            self.tallies.entry(event).or_default().elements += 1;
        }
    }

    fn record(&mut self, event: Event, site: &Value, times: i64) {
        let Some(point) = &self.group_point else { return };
        let tally = self.tallies.entry(event).or_default();
        tally.work_items += times;
        if self.steps.insert((site, point.clone())) {
            tally.groups += times;
        }
    }
}
