//! Evaluates typed values at one iteration.

use smallvec::SmallVec;
use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{
    BinaryOp, Constant, Diagnostic, ErrorKind, Expr, Name, Reduction, Result, Scalar, Type,
    Variable,
};

use crate::arithmetic::{self, Wide, add, multiply};
use crate::frame::{Frame, Point};
use crate::functions;
use crate::memory::{Datum, View, size_of_type};
use crate::plan::{Reductions, Task, Work};
use crate::reduce::{combine, neutral};
use crate::tally::{Event, Recorder};

pub(crate) struct Evaluator<'e, 'm> {
    pub frame: &'e mut Frame<'m>,
    reductions: &'e Reductions,
    /// The loops of the reductions that are being evaluated.
    reducing: &'e [Name],
}

impl<'e, 'm> Evaluator<'e, 'm> {
    pub fn new(frame: &'e mut Frame<'m>, reductions: &'e Reductions) -> Self {
        Evaluator { frame, reductions, reducing: &[] }
    }

    pub fn perform(&mut self, task: &Task) -> Result<()> {
        if self.frame.machine.recorder.is_some() {
            let (plan, point) = (self.frame.plan, self.frame.point(&task.within));
            self.record(|recorder| recorder.begin(&plan.kernel, task, point));
        }
        if !self.all_are(true, &task.predicates)? {
            return Ok(());
        }
        match &task.work {
            Work::Store { places, values } => {
                let results = match &values[..] {
                    [only] => self.results(only)?,
                    members => self.each(members)?,
                };
                let addresses: SmallVec<[usize; 2]> =
                    places.iter().map(|place| self.address(place)).collect::<Result<_>>()?;
                for ((place, address), result) in places.iter().zip(addresses).zip(&results) {
                    self.frame.machine.memory.write(address, place.ty, result);
                    self.record(|recorder| recorder.access(Event::Store, place, address));
                }
            }
            Work::Accumulate { name, reduction: value } => {
                let term = self.each(&value.args)?;
                let point = self.frame.point(&self.frame.plan.staged[name].0);
                combine(
                    &reduction_in(value)?.op,
                    value.ty,
                    self.frame.totals.entry((*name, point)).or_default(),
                    term,
                );
            }
            Work::Call(call) => call.run(self, self.reductions)?,
        }
        Ok(())
    }

    pub fn evaluate(&mut self, value: &Value) -> Result<Datum> {
        let truth = |holds| Ok(Datum::Number(Constant::Bool(holds)));
        let args = &value.args;
        match &value.op {
            Operation::Constant(number) => Ok(Datum::Number(*number)),
            Operation::Variable(name) if let Some(at) = self.frame.loop_value(*name) => {
                Ok(Datum::Number(Constant::Int(at)))
            }
            Operation::Variable(name) if self.frame.plan.staged.contains_key(name) => {
                Ok(self.results(value)?.swap_remove(0))
            }
            Operation::Reduce(_) => Ok(self.results(value)?.swap_remove(0)),
            Operation::Variable(_) | Operation::Element(_) | Operation::Flat(_) => self.load(value),
            Operation::Field(_) | Operation::Lane(_) => match self.evaluate(&args[0])? {
                Datum::Bytes(bytes) => Ok(Datum::from_bytes(
                    value.ty,
                    &bytes[offset_of(value)..][..size_of_type(value.ty)],
                )),
                number => Ok(number),
            },
            Operation::And => truth(self.all_are(true, args)?),
            Operation::Or => truth(!self.all_are(false, args)?),
            Operation::Select => {
                let chosen = if self.evaluate(&args[0])?.is_true() { 1 } else { 2 };
                self.evaluate(&args[chosen])
            }
            Operation::Symbol(name) => Err(cannot_run(*name)),
            Operation::Foreign(function) => Err(cannot_run(function.name)),
            _ => {
                self.record(|recorder| recorder.operation(value));
                compute(value, &self.each(args)?)
            }
        }
    }

    fn record(&mut self, note: impl FnOnce(&mut Recorder)) {
        if let Some(recorder) = &mut self.frame.machine.recorder {
            note(recorder);
        }
    }

    fn each(&mut self, values: &[Value]) -> Result<Vec<Datum>> {
        values.iter().map(|value| self.evaluate(value)).collect()
    }

    fn all_are(&mut self, wanted: bool, conditions: &[Value]) -> Result<bool> {
        for condition in conditions {
            if self.evaluate(condition)?.is_true() != wanted {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// A reduction may have several results; anything else has one.
    fn results(&mut self, value: &Value) -> Result<Vec<Datum>> {
        match &value.op {
            Operation::Variable(name)
                if let Some((loops, staged)) = self.frame.plan.staged.get(name) =>
            {
                let nothing = neutral(&reduction_in(staged)?.op, &staged.args)?;
                Ok(self
                    .frame
                    .totals
                    .get(&(*name, self.frame.point(loops)))
                    .cloned()
                    .flatten()
                    .unwrap_or(nothing))
            }
            Operation::Reduce(reduction) => {
                let nothing = neutral(&reduction.op, &value.args)?;
                Ok(self.total(reduction, value)?.unwrap_or(nothing))
            }
            _ => Ok(vec![self.evaluate(value)?]),
        }
    }

    /// The result of `value`, if it has terms. An empty part of a split `argmin` is no term.
    fn total(&mut self, reduction: &Reduction, value: &Value) -> Result<Option<Vec<Datum>>> {
        let (reductions, reducing) = (self.reductions, &[self.reducing, &reduction.loops].concat());
        let mut total = None;
        self.frame.for_each_point(&reductions[reducing], &mut |frame| {
            let mut inside = Evaluator { frame, reductions, reducing };
            let term = match &value.args[..] {
                [part @ Value { op: Operation::Reduce(inner), .. }]
                    if inner.op == reduction.op && inner.op.finds_index() =>
                {
                    inside.total(inner, part)?
                }
                members => Some(inside.each(members)?),
            };
            term.into_iter().for_each(|term| combine(&reduction.op, value.ty, &mut total, term));
            Ok(())
        })?;
        Ok(total)
    }

    fn load(&mut self, place: &Value) -> Result<Datum> {
        let address = self.address(place)?;
        self.record(|recorder| recorder.access(Event::Load, place, address));
        match self.frame.machine.memory.read(address, place.ty) {
            Some(datum) => Ok(datum),
            None => {
                let access = spelled(place, &self.indices(place)?);
                Err(Diagnostic::error(format!("`{access}` is read before anything writes it"))
                    .help("add a dependency on the statement that writes it"))
            }
        }
    }

    pub fn address(&mut self, place: &Value) -> Result<usize> {
        let Some(name) = place.own_name() else {
            return match place.op {
                Operation::Field(_) | Operation::Lane(_) => {
                    Ok(self.address(&place.args[0])? + offset_of(place))
                }
                _ => Err(Diagnostic::error("only a variable or an element can be stored to")),
            };
        };
        let variable = self.frame.plan.kernel.find_variable(name)?;
        let (indices, view) = (self.indices(place)?, self.frame.view(variable, place.ty)?);
        let element = match place.op {
            _ if variable.rank().is_none() => {
                usize::try_from(indices.first().copied().unwrap_or(0)).ok()
            }
            Operation::Flat(_) => self.element_in_memory(variable, &view, indices[0])?,
            _ => self.element(variable, &view, &indices),
        };
        match element.filter(|&element| element < view.len()) {
            Some(element) => Ok(view.address(element)),
            None => {
                let message = format!(
                    "`{}` is out of bounds: the shape is {:?}",
                    spelled(place, &indices),
                    view.shape
                );
                Err(Diagnostic::new(ErrorKind::Index, message))
            }
        }
    }

    fn indices(&mut self, place: &Value) -> Result<Point> {
        place
            .args
            .iter()
            .map(|index| Ok(self.evaluate(index)?.as_index().unwrap_or(i64::MAX)))
            .collect()
    }

    fn base(&self, variable: &Variable, axis: usize) -> Option<i64> {
        variable
            .base_index(axis)
            .map_or(Some(0), |base| base.evaluate(&|name| self.frame.integer(name)))
    }

    fn element(&self, variable: &Variable, view: &View, indices: &[i64]) -> Option<usize> {
        indices.iter().zip(view.shape.iter()).enumerate().try_fold(
            0,
            |element, (axis, (index, &length))| {
                let index = usize::try_from(index.checked_sub(self.base(variable, axis)?)?).ok()?;
                (index < length).then_some(element * length + index)
            },
        )
    }

    /// The element that the array's layout puts at `position`.
    fn element_in_memory(
        &self,
        variable: &Variable,
        view: &View,
        position: i64,
    ) -> Result<Option<usize>> {
        let position_of = |mut element: usize| {
            let mut indices = vec![Expr::Int(0); view.shape.len()];
            for (axis, length) in view.shape.iter().enumerate().rev() {
                indices[axis] =
                    Expr::Int((element % length) as i64 + self.base(variable, axis).unwrap_or(0));
                element /= length;
            }
            Ok::<_, Diagnostic>(
                variable.position(&indices, false)?.evaluate(&|name| self.frame.integer(name)),
            )
        };
        let in_c_order = usize::try_from(position).ok().filter(|&element| element < view.len());
        for element in in_c_order.into_iter().chain(0..view.len()) {
            if position_of(element)? == Some(position) {
                return Ok(Some(element));
            }
        }
        Ok(None)
    }
}

/// The result of an operation that needs all its operands.
fn compute(value: &Value, operands: &[Datum]) -> Result<Datum> {
    let ty = value.ty.element().unwrap_or(Scalar::Bool);
    let operand = |position: usize, lane| {
        operands[position].lane(value.args[position].ty.element().unwrap_or(ty), lane)
    };
    if let (Operation::Call(Builtin::Dot), Some(Type::Vector(_, lanes))) =
        (&value.op, value.args.first().map(|arg| arg.ty))
    {
        let products =
            (0..lanes.into()).map(|lane| multiply(ty, operand(0, lane), operand(1, lane)));
        return Ok(Datum::Number(
            products.fold(Constant::from(0.0), |sum, product| add(ty, sum, product)),
        ));
    }
    let mut is_defined = true;
    let result = Datum::from_lanes(value.ty, |lane| {
        if value.op == Operation::Vector {
            return operand(lane, 0);
        }
        let numbers: SmallVec<[Constant; 4]> =
            (0..operands.len()).map(|position| operand(position, lane)).collect();
        on_numbers(&value.op, ty, &numbers).unwrap_or_else(|| {
            is_defined = false;
            Constant::Bool(false)
        })
    });
    if is_defined {
        Ok(result)
    } else {
        Err(Diagnostic::bug(format_args!("{:?} gives no {ty}", value.op)))
    }
}

fn on_numbers(op: &Operation, ty: Scalar, numbers: &[Constant]) -> Option<Constant> {
    let first = *numbers.first()?;
    Some(match op {
        Operation::Convert => first.convert(ty),
        Operation::Sum => numbers[1..].iter().fold(first, |sum, &term| add(ty, sum, term)),
        Operation::Product => {
            numbers[1..].iter().fold(first, |product, &factor| multiply(ty, product, factor))
        }
        Operation::IntegerPower(factors) => {
            (1..*factors).fold(first, |product, _| multiply(ty, product, first))
        }
        Operation::Neg => arithmetic::negate(ty, first),
        Operation::Binary(op) => arithmetic::binary(*op, ty, first, numbers[1]),
        Operation::BitNot => Wide::Whole(!first.as_integer()?).rounded(ty),
        Operation::Not => arithmetic::binary(BinaryOp::BitXor, ty, first, Constant::Bool(true)),
        Operation::Compare(comparison) => {
            Constant::Bool(arithmetic::compare(*comparison, first, numbers[1]))
        }
        Operation::Call(builtin) => functions::apply(*builtin, ty, numbers)?,
        _ => return None,
    })
}

/// Where a member or a lane starts in its whole.
fn offset_of(part: &Value) -> usize {
    match (&part.op, part.args[0].ty) {
        (Operation::Lane(lane), _) => usize::from(*lane) * size_of_type(part.ty),
        (Operation::Field(name), Type::Struct(layout)) => {
            layout.fields.iter().find(|field| field.name == *name).map_or(0, |field| field.offset)
        }
        _ => 0,
    }
}

fn reduction_in(value: &Value) -> Result<&Reduction> {
    match &value.op {
        Operation::Reduce(reduction) => Ok(reduction),
        _ => Err(Diagnostic::bug("a staged value is no reduction")),
    }
}

fn spelled(place: &Value, indices: &[i64]) -> String {
    let name = place.own_name().map_or("", Name::as_str);
    if indices.is_empty() { name.to_owned() } else { format!("{name}{indices:?}") }
}

fn cannot_run(name: Name) -> Diagnostic {
    Diagnostic::error(format!(
        "`{name}` is defined in a target's language, which the interpreter cannot run"
    ))
}
