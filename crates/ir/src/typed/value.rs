//! The typed expression tree.

use std::sync::Arc;

use super::Builtin;
use crate::{BinaryOp, Comparison, Constant, Name, Reduction, Scalar, Signature, Type};

/// An expression whose every node has a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// The result's type.
    pub ty: Type,
    /// What it does.
    pub op: Operation,
    /// Its operands.
    pub args: Vec<Value>,
}

/// What a [`Value`] does. Operands have the result's type unless a variant says otherwise, and each
/// operation gives numpy's result for that type: integers wrap, narrow ones after every step.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// A number, already rounded to the scalar type.
    Constant(Constant),
    /// A scalar variable or a loop.
    Variable(Name),
    /// An element of an array, with one integer index for each axis.
    Element(Name),
    /// An element by its integer position in memory. With a vector type and an array of scalars, it
    /// is the elements from that position on.
    Flat(Name),
    /// Text that the target knows, from a symbol mangler.
    Symbol(Name),
    /// A member of a struct.
    Field(Name),
    /// A lane of a vector.
    Lane(u8),
    /// A vector made of one scalar for each lane.
    Vector,
    /// The operand, of any other type, as this one. A scalar fills every lane of a vector.
    Convert,
    /// The sum, from left to right. Print a [`Operation::Neg`] among the terms as a subtraction.
    Sum,
    /// The product, from left to right.
    Product,
    /// `-x`
    Neg,
    /// An operator with Python's meaning. `Divide` has no integer operands. As in numpy, an integer
    /// divided by zero gives zero, and a shift by the type's width or more shifts everything out.
    Binary(BinaryOp),
    /// C's `/`, where lowering knows that it equals floor division.
    TruncatedDivide,
    /// C's `%`, where lowering knows that it equals Python's or only asks whether it is zero.
    TruncatedRemainder,
    /// The operand multiplied by itself this many times (at least 2).
    IntegerPower(u8),
    /// `~x`
    BitNot,
    /// A `bool` from two operands of one type.
    Compare(Comparison),
    /// Whether all hold; it stops at the first that does not.
    And,
    /// Whether any holds; it stops at the first that does.
    Or,
    /// `not x`
    Not,
    /// A `bool`, then the value if it holds and the value if not. Only one of those is evaluated.
    Select,
    /// A built-in function. See [`Builtin`] for its operands' types.
    Call(Builtin),
    /// A user's function, with operands of its signature's types.
    Foreign(Arc<Signature>),
    /// A reduction, with one operand for each member of its result. Preparing removes these.
    Reduce(Box<Reduction>),
    /// The number of this group along an axis. Only lowering makes these.
    GroupId(u8),
    /// The number of this lane along an axis. Only lowering makes these.
    LaneId(u8),
    /// A vector of elements whose address is a multiple of its size. Only lowering makes these.
    /// With an unsigned scalar type, it is the bits that start at an element.
    Aligned,
    /// The address of an element, as a `uint64`. Only lowering makes these.
    Address,
}

impl Value {
    /// `op` on `args`.
    pub fn new(ty: impl Into<Type>, op: Operation, args: impl Into<Vec<Value>>) -> Value {
        Value { ty: ty.into(), op, args: args.into() }
    }

    /// `number`, converted to `ty`.
    pub fn constant(ty: Scalar, number: Constant) -> Value {
        Value::new(ty, Operation::Constant(number.convert(ty)), [])
    }

    /// The integer `number`, converted to `ty`.
    pub fn integer(ty: Scalar, number: i64) -> Value {
        Value::constant(ty, Constant::Int(number))
    }

    /// The scalar variable or loop `name`.
    pub fn variable(ty: impl Into<Type>, name: Name) -> Value {
        Value::new(ty, Operation::Variable(name), [])
    }

    /// The number, if it is a constant.
    pub fn as_constant(&self) -> Option<Constant> {
        if let Operation::Constant(number) = self.op { Some(number) } else { None }
    }

    /// The number, if it is an integer or boolean constant.
    pub fn as_int(&self) -> Option<i64> {
        self.as_constant()?.as_integer()?.try_into().ok()
    }

    /// The same value as a `ty`, which the caller knows it can convert to.
    pub fn converted(self, ty: Type) -> Value {
        match (self.as_constant(), ty) {
            _ if self.ty == ty => self,
            (Some(number), Type::Scalar(scalar)) => Value::constant(scalar, number),
            (_, Type::Vector(lane, _)) if self.ty.as_scalar().is_some() => {
                Value::new(ty, Operation::Convert, [self.converted(lane.into())])
            }
            _ => Value::new(ty, Operation::Convert, [self]),
        }
    }

    /// Visits it and everything in it, outer values first.
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.for_each(visit));
    }

    /// Whether `test` accepts it or anything in it.
    pub fn any(&self, test: &mut impl FnMut(&Value) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    /// Changes it from the leaves up: `change` sees each value after its operands.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Value)) {
        self.args.iter_mut().for_each(|arg| arg.rewrite(change));
        change(self);
    }

    /// The variable that this very node reads, or names as a place to store.
    pub fn own_name(&self) -> Option<Name> {
        match self.op {
            Operation::Variable(name) | Operation::Element(name) | Operation::Flat(name) => {
                Some(name)
            }
            _ => None,
        }
    }

    /// The variable that this name, element, member or lane is part of.
    pub fn accessed_name(&self) -> Option<Name> {
        match self.op {
            Operation::Field(_) | Operation::Lane(_) | Operation::Aligned => {
                self.args[0].accessed_name()
            }
            _ => self.own_name(),
        }
    }
}
