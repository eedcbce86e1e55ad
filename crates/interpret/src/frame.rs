//! One run of a kernel: its loops, and the variables that it sees.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpwright_ir::{
    Diagnostic, ErrorKind, HostArray, Name, NameMap, NameSet, Result, Type, Variable,
};

use crate::Outputs;
use crate::bind::{complete, evaluated_shape};
use crate::copies::Axis;
use crate::evaluate::Evaluator;
use crate::memory::{Datum, Memory, View};
use crate::plan::{Node, Plan};
use crate::scan::{Level, Range, Scan, Span};
use crate::tally::Recorder;

pub(crate) type Point = SmallVec<[i64; 6]>;

/// What the frames of one call share.
pub(crate) struct Machine {
    pub memory: Memory,
    pub iterations_left: u64,
    pub recorder: Option<Recorder>,
}

pub(crate) struct Frame<'m> {
    pub machine: &'m mut Machine,
    pub plan: &'m Plan,
    arguments: NameMap<View>,
    /// Each copy of each temporary, from its first use on.
    temporaries: FxHashMap<(Name, Point), View>,
    /// The loops that are open, outermost first, with their values.
    pub loops: Vec<(Name, i64)>,
    /// The position along each open axis; the last entry for an axis holds.
    positions: Vec<(Axis, i64)>,
    pub totals: FxHashMap<(Name, Point), Option<Vec<Datum>>>,
}

impl<'m> Frame<'m> {
    pub fn new(machine: &'m mut Machine, plan: &'m Plan, given: NameMap<View>) -> Result<Self> {
        Ok(Frame {
            arguments: complete(&plan.kernel, given, &mut machine.memory)?,
            machine,
            plan,
            temporaries: FxHashMap::default(),
            loops: Vec::new(),
            positions: Vec::new(),
            totals: FxHashMap::default(),
        })
    }

    pub fn outputs(&self) -> Outputs {
        let output = |variable: &Variable| {
            let view = self.arguments.get(&variable.name).filter(|_| variable.is_output())?;
            let bytes = self.machine.memory.contents(view);
            Some((
                variable.name,
                HostArray { dtype: view.dtype, shape: view.shape.to_vec(), bytes },
            ))
        };
        self.plan.kernel.variables().filter_map(output).collect()
    }

    pub fn run(&mut self, body: &[Node]) -> Result<()> {
        for node in body {
            match node {
                Node::Loop { name, range, holders, body } => {
                    let span = self.span_for_all(range, holders.as_ref())?;
                    self.repeat(*name, span, &mut |frame, _| frame.run(body))?;
                }
                Node::Run { task, scan, reductions } => self
                    .for_each_point(scan, &mut |frame| {
                        let ran = Evaluator::new(frame, reductions).perform(task);
                        ran.map_err(|error| frame.note_iteration(error))
                    })
                    .map_err(|error| task.statement.blame(error))?,
            }
        }
        Ok(())
    }

    /// Calls `visit` with the scan's loops open at each of its points.
    pub fn for_each_point(
        &mut self,
        scan: &Scan,
        visit: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        // Where a bound is unwritten, a predicate has kept this lane from writing it.
        self.descend(&scan.levels, &mut |frame| match scan
            .points
            .contains(&|name| frame.integer(name))
        {
            Some(true) => visit(frame),
            Some(false) | None => Ok(()),
        })
    }

    fn descend(
        &mut self,
        levels: &[Level],
        visit: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let [level, inner @ ..] = levels else { return visit(self) };
        let span = self.span(&level.range);
        let Some((axis, origin)) = &level.axis else {
            return self.repeat(level.name, span, &mut |frame, _| frame.descend(inner, visit));
        };
        let origin = origin.eval(&|name| self.integer(name)).unwrap_or(0);
        self.repeat(level.name, span, &mut |frame, value| {
            frame.positions.push((*axis, value - origin));
            let visited = frame.descend(inner, visit);
            frame.positions.pop();
            visited
        })
    }

    fn repeat(
        &mut self,
        name: Name,
        span: Span,
        body: &mut dyn FnMut(&mut Self, i64) -> Result<()>,
    ) -> Result<()> {
        (span.first..=span.last).try_for_each(|value| {
            let left = self.machine.iterations_left.checked_sub(1);
            self.machine.iterations_left = left.ok_or_else(|| {
                Diagnostic::new(ErrorKind::Limit, "the kernel runs too long for the interpreter")
            })?;
            self.loops.push((name, value));
            let ran = body(self, value);
            self.loops.pop();
            ran
        })
    }

    fn span(&self, range: &Range) -> Span {
        range.evaluate(&|name| self.integer(name)).unwrap_or(Span::EMPTY)
    }

    fn span_for_all(&mut self, range: &Range, holders: Option<&Scan>) -> Result<Span> {
        let Some(holders) = holders else { return Ok(self.span(range)) };
        let mut hull = Span::EMPTY;
        self.for_each_point(holders, &mut |frame| {
            hull = hull.hull(frame.span(range));
            Ok(())
        })?;
        Ok(hull)
    }

    fn note_iteration(&self, error: Diagnostic) -> Diagnostic {
        let values: Vec<String> =
            self.loops.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        if values.is_empty() { error } else { error.note(format!("at {}", values.join(", "))) }
    }

    pub fn loop_value(&self, name: Name) -> Option<i64> {
        self.loops.iter().rev().find(|open| open.0 == name).map(|open| open.1)
    }

    pub fn point(&self, loops: &NameSet) -> Point {
        loops.iter().filter_map(|name| self.loop_value(name)).collect()
    }

    /// The value of an open loop, or of an integer scalar that has one.
    pub fn integer(&self, name: Name) -> Option<i64> {
        self.loop_value(name).or_else(|| {
            let view =
                self.arguments.get(&name).or_else(|| self.temporaries.get(&self.copy_of(name)))?;
            self.machine
                .memory
                .read((view.len() == 1).then(|| view.address(0))?, view.dtype)?
                .as_index()
        })
    }

    /// The argument, or this iteration's copy of the temporary.
    pub fn view(&mut self, variable: &Variable, dtype: Type) -> Result<View> {
        if let Some(view) = self.arguments.get(&variable.name) {
            return Ok(view.clone());
        }
        let copy = self.copy_of(variable.name);
        if let Some(view) = self.temporaries.get(&copy) {
            return Ok(view.clone());
        }
        let view = match variable
            .as_temporary()
            .and_then(|temporary| temporary.initializer.as_ref())
        {
            Some(values) => {
                self.machine.memory.allocate(values.dtype, &values.shape, Some(&values.bytes))?
            }
            None => {
                let shape = evaluated_shape(variable, &|name| self.integer(name))?;
                self.machine.memory.allocate(dtype, &shape, None)?
            }
        };
        Ok(self.temporaries.entry(copy).or_insert(view).clone())
    }

    fn copy_of(&self, name: Name) -> (Name, Point) {
        let position = |(axis, _): &(Axis, Name)| {
            self.positions.iter().rev().find(|open| open.0 == *axis).map_or(0, |open| open.1)
        };
        (name, self.plan.copies.get(&name).into_iter().flatten().map(position).collect())
    }
}
