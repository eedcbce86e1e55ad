//! Visiting and rewriting expressions.

use std::convert::Infallible;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Expr, Op, Reduction};
use crate::{Name, NameSet};

impl Expr {
    /// Visits it and everything in it, outer expressions first.
    pub fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.args().iter().for_each(|arg| arg.for_each(visit));
    }

    /// Whether `test` accepts it or anything in it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.args().iter().any(|arg| arg.any(test))
    }

    /// Visits each reduction in it with its arguments, outer ones first.
    pub fn for_each_reduction<'a>(&'a self, visit: &mut dyn FnMut(&'a Reduction, &'a [Expr])) {
        if self.has_reduction() {
            if let Some(Op::Reduce(reduction)) = self.op() {
                visit(reduction, self.args());
            }
            self.args().iter().for_each(|arg| arg.for_each_reduction(visit));
        }
    }

    /// The scalar, array or loop that this very node names.
    pub fn own_name(&self) -> Option<Name> {
        match self.op() {
            Some(Op::Subscript(name) | Op::FlatSubscript(name)) => Some(*name),
            _ => self.as_variable(),
        }
    }

    /// The scalars, arrays and loops named in it.
    pub fn names(&self) -> NameSet {
        let mut names = Vec::new();
        self.for_each(&mut |expr| names.extend(expr.own_name()));
        names.into()
    }

    /// Whether the scalar, array or loop `name` is in it.
    pub fn mentions(&self, name: Name) -> bool {
        self.any(&mut |expr| expr.own_name() == Some(name))
    }

    /// Whether both are the same leaf or share one node: equal without a look inside.
    pub fn is(&self, other: &Expr) -> bool {
        match (self, other) {
            (Expr::Node(a), Expr::Node(b)) => Arc::ptr_eq(a, b),
            _ => self == other,
        }
    }

    /// The same operation on `change` of each argument. If none changes, the node is shared.
    pub fn try_map_args<E>(
        &self,
        mut change: impl FnMut(&Expr) -> Result<Expr, E>,
    ) -> Result<Expr, E> {
        let Expr::Node(node) = self else { return Ok(self.clone()) };
        for (position, arg) in node.args.iter().enumerate() {
            let changed = change(arg)?;
            if !changed.is(arg) {
                let mut args = SmallVec::with_capacity(node.args.len());
                args.extend(node.args[..position].iter().cloned().chain([changed]));
                for arg in &node.args[position + 1..] {
                    args.push(change(arg)?);
                }
                return Ok(Expr::build(node.op.clone(), args, node.tags.clone()));
            }
        }
        Ok(self.clone())
    }

    /// [`Expr::try_map_args`] for a change that cannot fail.
    pub fn map_args(&self, mut change: impl FnMut(&Expr) -> Expr) -> Expr {
        let Ok(changed) = self.try_map_args(|arg| Ok::<_, Infallible>(change(arg)));
        changed
    }

    /// Rewrites from the leaves up: `change` sees each expression after its arguments.
    pub fn rewrite(&self, change: &mut impl FnMut(Expr) -> Expr) -> Expr {
        let inside = self.map_args(|arg| arg.rewrite(change));
        change(inside)
    }

    /// Replaces scalars and loops, all at once. An array's name is replaced only by another name.
    /// The loop lists of reductions and sub-arrays stay as they are.
    pub fn substitute(&self, replacement: &dyn Fn(Name) -> Option<Expr>) -> Expr {
        let inside = match self {
            Expr::Var(name) => return replacement(*name).unwrap_or(Expr::Var(*name)),
            Expr::Node(_) => self.map_args(|arg| arg.substitute(replacement)),
            literal => return literal.clone(),
        };
        match inside.own_name().and_then(replacement) {
            Some(new) => inside.with_own_name(new),
            None => inside,
        }
    }

    /// This name or element with `new` in place of its own name. An array gives way only to a name.
    pub fn with_own_name(&self, new: Expr) -> Expr {
        let op = match (self.op(), new.as_variable()) {
            (Some(Op::Subscript(_)), Some(name)) => Op::Subscript(name),
            (Some(Op::FlatSubscript(_)), Some(name)) => Op::FlatSubscript(name),
            (Some(Op::Tagged(_)), Some(name)) => Op::Tagged(name),
            (Some(Op::Subscript(_) | Op::FlatSubscript(_)), None) => return self.clone(),
            _ => return new,
        };
        self.with_op(op)
    }

    /// The same arguments and tags under another operation.
    pub fn with_op(&self, op: Op) -> Expr {
        self.rebuilt(op, self.args().iter().cloned())
    }
}
