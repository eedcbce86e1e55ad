//! Visits the parts of a statement, each with the place at which it is evaluated.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{BinaryOp, Expr, Op, Result, Statement, Type};
use warpwright_poly::Set;

use crate::Precision;
use crate::census::{Census, Place};

/// An expression, typed or not.
pub(crate) trait Tree: Sized {
    fn operands(&self) -> &[Self];

    /// How it chooses which operands to evaluate, unless it evaluates all.
    fn choice(&self) -> Option<Choice>;

    /// The same condition or integer, untyped, unless it plainly is not affine.
    fn untyped(&self) -> Option<Expr>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Choice {
    And,
    Or,
    Select,
}

/// A walk through one statement. `visit` says whether to go on into a part's operands.
pub(crate) struct Walk<'w, 'k, V> {
    pub census: &'w Census<'k>,
    pub statement: &'w Statement,
    pub visit: V,
}

impl<V> Walk<'_, '_, V> {
    /// Visits the statement's predicates, and returns the place at which all of them hold.
    pub fn predicates<T: Tree>(&mut self, predicates: &[T]) -> Result<Place>
    where
        V: FnMut(&T, Place) -> Result<bool>,
    {
        let mut place = self.census.place_of(self.statement);
        for predicate in predicates {
            self.tree(predicate, place)?;
            place = self.where_it_is(true, predicate, place)?;
        }
        Ok(place)
    }

    pub fn tree<T: Tree>(&mut self, tree: &T, mut place: Place) -> Result<()>
    where
        V: FnMut(&T, Place) -> Result<bool>,
    {
        if !(self.visit)(tree, place)? {
            return Ok(());
        }
        match (tree.choice(), tree.operands()) {
            (Some(Choice::Select), [condition, then, otherwise]) => {
                self.tree(condition, place)?;
                self.tree(then, self.where_it_is(true, condition, place)?)?;
                self.tree(otherwise, self.where_it_is(false, condition, place)?)
            }
            // The alternatives of an `or` that data has a say in all count in full.
            (Some(Choice::Or), [first, rest @ ..]) if self.set(tree).is_none() => {
                self.tree(first, place)?;
                rest.iter().try_for_each(|operand| self.tree(operand, self.doubted(place)))
            }
            (Some(choice), operands) => operands.iter().try_for_each(|operand| {
                self.tree(operand, place)?;
                place = self.where_it_is(choice == Choice::And, operand, place)?;
                Ok(())
            }),
            (None, operands) => operands.iter().try_for_each(|operand| self.tree(operand, place)),
        }
    }

    fn where_it_is<T: Tree>(&self, truth: bool, condition: &T, place: Place) -> Result<Place> {
        Ok(match self.set(condition) {
            Some(set) => self.census.narrowed(place, if truth { set } else { set.complement()? }),
            None if truth && condition.choice() == Some(Choice::And) => {
                let mut operands = condition.operands().iter();
                operands.try_fold(place, |place, operand| self.where_it_is(true, operand, place))?
            }
            None => self.doubted(place),
        })
    }

    fn doubted(&self, place: Place) -> Place {
        Place { precision: Precision::AtMost(self.statement.id), ..place }
    }

    fn set(&self, condition: &impl Tree) -> Option<Set> {
        let condition = self.census.resolved(self.statement, &condition.untyped()?);
        condition.to_set_over(&|name| self.census.space.is_affine_name(name))
    }
}

impl Tree for Expr {
    fn operands(&self) -> &[Expr] {
        self.args()
    }

    fn choice(&self) -> Option<Choice> {
        match self.op()? {
            Op::And => Some(Choice::And),
            Op::Or => Some(Choice::Or),
            Op::If => Some(Choice::Select),
            _ => None,
        }
    }

    fn untyped(&self) -> Option<Expr> {
        Some(self.clone())
    }
}

impl Tree for Value {
    fn operands(&self) -> &[Value] {
        &self.args
    }

    fn choice(&self) -> Option<Choice> {
        match self.op {
            Operation::And => Some(Choice::And),
            Operation::Or => Some(Choice::Or),
            Operation::Select => Some(Choice::Select),
            _ => None,
        }
    }

    fn untyped(&self) -> Option<Expr> {
        if !self.ty.is_integer() && self.ty != Type::BOOL {
            return None;
        }
        let op = match &self.op {
            Operation::Constant(_) => return self.as_int().map(Expr::Int),
            Operation::Variable(name) => return Some(Expr::Var(*name)),
            Operation::Convert
                if self.ty == Type::BOOL || self.ty.size() >= self.args[0].ty.size() =>
            {
                return self.args[0].untyped();
            }
            Operation::Element(name) => Op::Subscript(*name),
            Operation::Sum => Op::Sum,
            Operation::Product => Op::Product,
            Operation::Neg => Op::Neg,
            Operation::Binary(op) => Op::Binary(*op),
            Operation::TruncatedDivide => Op::Binary(BinaryOp::FloorDivide),
            Operation::TruncatedRemainder => Op::Binary(BinaryOp::Remainder),
            Operation::Compare(comparison) => Op::Compare(*comparison),
            Operation::And => Op::And,
            Operation::Or => Op::Or,
            Operation::Not => Op::Not,
            _ => return None,
        };
        Some(Expr::node(op, self.args.iter().map(Tree::untyped).collect::<Option<Vec<_>>>()?))
    }
}
