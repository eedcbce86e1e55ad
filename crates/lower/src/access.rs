//! Names and array accesses, as they are at one place in the code.

use std::rc::Rc;

use warpwright_ir::typed::{Operation, Scope, Value};
use warpwright_ir::{
    AddressSpace, ArrayKind, AxisLayout, Callables, Diagnostic, Expr, Kernel, Name, NameMap,
    NameSet, Offset, Op, Result, Role, Target, Variable,
};
use warpwright_poly::Aff;

use crate::index::{is_index_type, narrowed};
use crate::routine::{Lowerer, Place};

/// The stride of each axis, for the arrays met so far.
pub(crate) type Layouts = NameMap<Rc<[Expr]>>;

/// The scope of expressions at one place.
#[derive(Clone, Copy)]
pub(crate) struct At<'a> {
    pub lowerer: &'a Lowerer<'a>,
    pub place: &'a Place,
    /// The loops of the statement, if the place is one.
    pub loops: &'a NameSet,
}

/// A position in memory: an affine part, and terms that are not affine.
#[derive(Default)]
pub(crate) struct Position {
    pub affine: Aff,
    pub others: Vec<Value>,
}

impl From<Aff> for Position {
    fn from(affine: Aff) -> Position {
        Position { affine, others: Vec::new() }
    }
}

static NO_LOOPS: NameSet = NameSet::new();

impl<'a> Lowerer<'a> {
    pub fn at(&'a self, place: &'a Place) -> At<'a> {
        At { lowerer: self, place, loops: &NO_LOOPS }
    }

    fn strides(&self, variable: &Variable) -> Result<Rc<[Expr]>> {
        if let Some(known) = self.layouts.borrow().get(&variable.name) {
            return Ok(Rc::clone(known));
        }
        let stride = |step| match step {
            AxisLayout::Stride(stride) => Ok(stride),
            AxisLayout::Vector(_) => Ok(Expr::Int(1)),
            AxisLayout::Auto | AxisLayout::Separate => {
                Err(Diagnostic::bug(format!("the layout of `{}` is not prepared", variable.name)))
            }
        };
        let strides: Rc<[Expr]> =
            variable.layout()?.into_iter().map(stride).collect::<Result<_>>()?;
        self.layouts.borrow_mut().insert(variable.name, Rc::clone(&strides));
        Ok(strides)
    }

    /// Whether `variable` is a C scalar, and not an array of one element.
    pub fn is_scalar(&self, variable: &Variable) -> bool {
        let is_plain = |temporary: &warpwright_ir::Temporary| {
            temporary.base_storage.is_none() && temporary.initializer.is_none()
        };
        match &variable.role {
            Role::Value { .. } => true,
            Role::Array { .. } => false,
            Role::Temporary(temporary) => {
                variable.rank() == Some(0)
                    && variable.space.is_none_or(|space| space == AddressSpace::Private)
                    && is_plain(temporary)
                    && self.copies.axes(variable.name).is_empty()
            }
        }
    }
}

impl At<'_> {
    /// The variable that holds the loop `name`.
    pub fn counter(&self, name: Name) -> Value {
        let is_parameter = self.lowerer.host_loops.contains(&name);
        Value::variable(
            if is_parameter { self.kernel().settings.index_type } else { self.lowerer.counter },
            name,
        )
    }

    /// `expr` as a form in the counters, if it is affine.
    pub fn affine(&self, expr: &Expr) -> Result<Option<Aff>> {
        let kernel = self.kernel();
        let is_integer = |name| match kernel.variable(name) {
            Some(variable) => variable.rank() == Some(0) && is_index_type(variable.dtype),
            None => kernel.is_loop(name),
        };
        let form = expr.to_aff_over(&is_integer).filter(|_| !divides_data(kernel, expr));
        let Some(mut form) = form else { return Ok(None) };
        if !self.place.fixed.is_empty() {
            form = form.substitute(&|name| self.place.value_of(name));
        }
        Ok(Some(if form.has_floor() { self.place.known.simplify_aff(&form)? } else { form }))
    }

    /// The terms of the integer `expr`.
    fn position_of(&self, variable: &Variable, expr: &Expr) -> Result<Position> {
        if let Some(affine) = self.affine(expr)? {
            return Ok(Position { affine, others: Vec::new() });
        }
        let value = self.widened(self.index(variable, expr)?);
        Ok(Position { affine: Aff::default(), others: vec![value] })
    }

    /// Adds `stride*index` to `position`.
    fn step(
        &self,
        variable: &Variable,
        position: &mut Position,
        stride: &Expr,
        index: Position,
    ) -> Result<()> {
        match (stride.as_int(), index.others.is_empty()) {
            (Some(stride), true) => position.affine = &position.affine + &(index.affine * stride),
            (_, true) if index.affine.as_constant() == Some(0) => {}
            (Some(1), false) => {
                position.affine = &position.affine + &index.affine;
                position.others.extend(index.others);
            }
            (_, is_affine) => {
                // Each factor is widened before it multiplies, so that the product cannot wrap.
                let factors = if stride.op() == Some(&Op::Product) {
                    stride.args()
                } else {
                    std::slice::from_ref(stride)
                };
                let mut factors = factors
                    .iter()
                    .map(|factor| self.summed(self.position_of(variable, factor)?))
                    .collect::<Result<Vec<_>>>()?;
                if !is_affine || index.affine.as_constant() != Some(1) {
                    factors.push(self.summed(index)?);
                }
                position.others.push(self.operation(Operation::Product, factors));
            }
        }
        Ok(())
    }

    pub fn summed(&self, Position { affine, mut others }: Position) -> Result<Value> {
        if others.is_empty() {
            return self.integer(&affine);
        }
        others.extend(self.terms(&affine)?);
        Ok(self.operation(Operation::Sum, others))
    }

    /// Where the element with these `indices` is, counted from the array's start.
    pub fn position(&self, variable: &Variable, indices: &[Expr]) -> Result<Position> {
        let mut position = Position::default();
        for (axis, (index, stride)) in
            indices.iter().zip(self.lowerer.strides(variable)?.iter()).enumerate()
        {
            let index = match variable.base_index(axis) {
                Some(base) => self.position_of(variable, &(index.clone() - base.clone()))?,
                None => self.position_of(variable, index)?,
            };
            self.step(variable, &mut position, stride, index)?;
        }
        Ok(position)
    }

    /// The element at `position` from the array's start, in this lane's copy.
    pub fn stored(&self, variable: &Variable, mut position: Position) -> Result<Value> {
        if let Some(swizzle) = variable.as_temporary().and_then(|temporary| temporary.swizzle) {
            variable.check_swizzle()?;
            position = self.swizzled(position, swizzle)?;
        }
        match &variable.offset {
            Offset::At(Expr::Int(0)) => {}
            Offset::At(offset) => self.step(
                variable,
                &mut position,
                &Expr::Int(1),
                self.position_of(variable, offset)?,
            )?,
            Offset::Auto => {
                return Err(Diagnostic::bug(format!(
                    "the offset of `{}` is not prepared",
                    variable.name
                )));
            }
        }
        for &axis in self.lowerer.copies.axes(variable.name).iter().rev() {
            let mut copy = Position { affine: self.lane_number(axis), others: Vec::new() };
            self.step(variable, &mut copy, &self.lowerer.grid.lanes[usize::from(axis)], position)?;
            position = copy;
        }
        Ok(Value::new(
            self.type_of(variable)?,
            Operation::Flat(variable.name),
            [self.summed(position)?],
        ))
    }
}

impl Scope for At<'_> {
    fn kernel(&self) -> &Kernel {
        self.lowerer.input.kernel
    }

    fn callables(&self) -> &Callables {
        self.lowerer.input.callables
    }

    fn target(&self) -> Target {
        self.lowerer.input.target
    }

    fn name(&self, name: Name) -> Result<Value> {
        let kernel = self.kernel();
        match kernel.variable(name) {
            Some(variable) => self.element(variable, &[]),
            None if kernel.is_loop(name) => {
                let value = self
                    .place
                    .value_of(name)
                    .map_or_else(|| Ok(self.counter(name)), |value| self.integer(&value))?;
                narrowed(value, kernel.settings.index_type)
            }
            None => self.undeclared(name),
        }
    }

    fn element(&self, variable: &Variable, indices: &[Expr]) -> Result<Value> {
        variable.check_rank(indices.len())?;
        if indices.is_empty() && self.lowerer.is_scalar(variable) {
            return Ok(Value::variable(self.type_of(variable)?, variable.name));
        }
        if matches!(variable.role, Role::Array { kind: ArrayKind::Image, .. })
            && self.target() == Target::OpenCl
        {
            let indices: Result<Vec<_>> = indices
                .iter()
                .map(|index| self.summed(self.position_of(variable, index)?))
                .collect();
            return Ok(Value::new(
                self.type_of(variable)?,
                Operation::Element(variable.name),
                indices?,
            ));
        }
        self.stored(variable, self.position(variable, indices)?)
    }

    fn flat_element(&self, variable: &Variable, position: &Expr) -> Result<Value> {
        self.stored(variable, self.position_of(variable, position)?)
    }
}

/// Whether `index` divides what it computes from a temporary. That may wrap first, as a hash does.
fn divides_data(kernel: &Kernel, index: &Expr) -> bool {
    let mut is_data =
        |part: &Expr| part.own_name().is_some_and(|name| kernel.temporaries.contains(name));
    index.any(&mut |part| match (part.op(), part.args()) {
        (Some(Op::Binary(_)), [dividend, _]) => dividend.depth() > 0 && dividend.any(&mut is_data),
        _ => false,
    })
}
