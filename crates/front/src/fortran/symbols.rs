//! What the names in a subroutine stand for, and its expressions in the kernel language.

use std::cell::RefCell;

use rustc_hash::FxHashSet;
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Name, NameMap, Op, Result, Scalar};
use warpwright_poly::Conj;

use super::arithmetic::Typed;
use super::syntax::{Entity, Subroutine, TypeSpec};
use super::{intrinsics, key};
use crate::parse::SLICE;

/// What is declared of one name.
#[derive(Clone, Default)]
pub(super) struct Symbol {
    pub ty: Option<Scalar>,
    /// Each axis's lowest index, and its length unless that is `*`. A scalar has none.
    pub axes: Vec<(Expr, Option<Expr>)>,
    pub intent: Option<(bool, bool)>,
}

pub(super) struct Symbols {
    /// The declared variables.
    pub declared: NameMap<Symbol>,
    /// The types that names have by their first letter, in the order given.
    implicit: Vec<(char, char, Option<Scalar>)>,
    /// The values of the parameters and of the variables of the open loops.
    pub values: NameMap<Typed>,
    /// The variables that the subroutine changes.
    pub written: FxHashSet<Name>,
    /// What is known to hold here; `None` while shapes are read, whose operands are not negative.
    pub facts: Option<Conj>,
    /// That no argument has a negative length, which Fortran allows but hardly any caller does.
    pub lengths: Conj,
    /// Those of `lengths` that the translation has relied on, and that calls must therefore check.
    pub assumed: RefCell<Conj>,
}

impl Symbols {
    /// Reads the declarations: first the types and parameters, which the bounds may use.
    pub fn of(subroutine: &Subroutine, written: FxHashSet<Name>) -> Result<Symbols> {
        let mut symbols = Symbols {
            declared: NameMap::default(),
            implicit: vec![
                (char::MIN, char::MAX, Some(Scalar::Float32)),
                ('i', 'n', Some(Scalar::Int32)),
            ],
            values: NameMap::default(),
            written,
            facts: Some(Conj::universe()),
            lengths: Conj::universe(),
            assumed: RefCell::default(),
        };
        let declarations = &subroutine.declarations;
        for (first, last, ty) in &declarations.implicit {
            let ty = ty.as_ref().map(|ty| symbols.resolve(ty)).transpose();
            symbols.implicit.push((
                *first,
                *last,
                ty.map_err(|error| error.within(&subroutine.origin, ""))?,
            ));
        }
        let blame = |entity: &Entity, error: Diagnostic| error.within(&entity.origin, "");
        for entity in &declarations.entities {
            symbols.declare(entity).map_err(|error| blame(entity, error))?;
        }
        let facts = symbols.facts.take();
        for entity in &declarations.entities {
            symbols.declare_bounds(entity).map_err(|error| blame(entity, error))?;
        }
        Ok(Symbols { facts, ..symbols })
    }

    fn declare(&mut self, entity: &Entity) -> Result<()> {
        let name = entity.name;
        let ty = entity.ty.as_ref().map(|ty| self.resolve(ty)).transpose()?;
        let symbol = self.declared.entry(name).or_default();
        if ty.is_some() && symbol.ty.is_some() {
            return Err(Diagnostic::error(format!("`{name}` is given a type twice")));
        }
        (symbol.ty, symbol.intent) = (ty.or(symbol.ty), entity.intent.or(symbol.intent));
        if let Some(value) = &entity.value {
            let value = self.value(value)?.converted(self.required_type(name)?);
            self.values.insert(name, value);
            self.declared.remove(&name);
        }
        Ok(())
    }

    fn declare_bounds(&mut self, Entity { name, bounds, .. }: &Entity) -> Result<()> {
        let Some(bounds) = bounds else { return Ok(()) };
        let mut axes = Vec::new();
        for (axis, (lowest, highest)) in bounds.iter().enumerate() {
            let lowest = self.integer(lowest)?;
            let highest = highest.as_ref().map(|highest| self.integer(highest)).transpose()?;
            if highest.is_none() && axis + 1 < bounds.len() {
                return Err(Diagnostic::error(format!(
                    "`{name}` may have `*` only on its last axis"
                )));
            }
            let length =
                highest.map(|highest| (highest - lowest.clone() + Expr::Int(1)).simplified_index());
            let names = length
                .iter()
                .chain([&lowest])
                .flat_map(|expr| expr.names().to_vec())
                .collect::<Vec<_>>();
            if let Some(changed) = names.iter().find(|name| self.written.contains(name)) {
                return Err(Diagnostic::error(format!(
                    "`{changed}` is a bound of `{name}`, so it must not change"
                )));
            }
            axes.push((lowest, length));
        }
        let symbol = self.declared.get_mut(name);
        symbol
            .ok_or_else(|| {
                Diagnostic::error(format!("`{name}` is a parameter, so it must be a scalar"))
            })?
            .axes = axes;
        Ok(())
    }

    fn resolve(&self, ty: &TypeSpec) -> Result<Scalar> {
        ty.kind.as_ref().map_or(Ok(ty.default), |kind| self.with_kind(ty.default, kind))
    }

    /// The type of the same sort as `ty` whose kind is `kind`.
    pub fn with_kind(&self, ty: Scalar, kind: &Expr) -> Result<Scalar> {
        let named = kind.as_variable().filter(|name| !self.values.contains_key(name));
        let bytes = match named {
            Some(name) => intrinsics::named_kind(&key(name)),
            None => self.integer(kind)?.as_int(),
        };
        let is_alike = |other: &Scalar| {
            (other.is_integer(), other.is_complex(), other.is_float())
                == (ty.is_integer(), ty.is_complex(), ty.is_float())
                && !other.is_unsigned()
                && !other.is_half()
                && (ty == Scalar::Bool || bytes == Some(intrinsics::kind_of(*other)))
        };
        let unknown = || {
            Diagnostic::new(
                ErrorKind::Type,
                format!("`{kind}` is not a kind of {ty} that a kernel can have"),
            )
        };
        Scalar::ALL.into_iter().find(is_alike).ok_or_else(unknown)
    }

    /// The declared or implicit type of `name`.
    pub fn type_of(&self, name: Name) -> Option<Scalar> {
        let letter = name.chars().next()?.to_ascii_lowercase();
        let implied =
            || self.implicit.iter().rfind(|(first, last, _)| (*first..=*last).contains(&letter))?.2;
        self.declared.get(&name).and_then(|symbol| symbol.ty).or_else(implied)
    }

    pub fn required_type(&self, name: Name) -> Result<Scalar> {
        self.type_of(name).ok_or_else(|| {
            Diagnostic::new(ErrorKind::MissingDefinition, format!("`{name}` has no type"))
                .help("declare it, since the subroutine says `implicit none`")
        })
    }

    pub fn axes(&self, name: Name) -> &[(Expr, Option<Expr>)] {
        self.declared.get(&name).map_or(&[], |symbol| &symbol.axes)
    }

    /// A Fortran expression as one of the kernel language.
    pub fn value(&self, expr: &Expr) -> Result<Typed> {
        match (expr, expr.op()) {
            (Expr::Var(name), _) if !self.axes(*name).is_empty() => Err(not_scalar(*name)),
            (Expr::Var(name), _) => {
                let variable = || Typed::leaf(expr.clone(), self.type_of(*name));
                Ok(self.values.get(name).cloned().unwrap_or_else(variable))
            }
            (_, Some(Op::Call(name))) if !self.axes(*name).is_empty() => {
                self.element(*name, expr.args())
            }
            (_, Some(Op::Call(name))) => intrinsics::call(self, *name, expr.args()),
            (_, Some(op)) if !expr.args().is_empty() => {
                let args = expr.args().iter().map(|arg| self.value(arg)).collect::<Result<_>>()?;
                self.operation(op, args)
            }
            _ => Ok(Typed::literal(expr)),
        }
    }

    /// An expression that must be an integer, with its like terms gathered.
    pub fn integer(&self, expr: &Expr) -> Result<Expr> {
        Ok(self.whole(expr)?.expr)
    }

    fn whole(&self, expr: &Expr) -> Result<Typed> {
        let value = self.value(expr)?;
        match value.ty.filter(|ty| !ty.is_integer()) {
            None => Ok(Typed { expr: value.expr.simplified_index(), ..value }),
            Some(ty) => Err(Diagnostic::new(
                ErrorKind::Type,
                format!("`{expr}` must be an integer, but is {ty}"),
            )),
        }
    }

    fn element(&self, array: Name, indices: &[Expr]) -> Result<Typed> {
        if indices.iter().any(is_section) {
            return Err(not_scalar(array));
        }
        self.check_rank(array, indices.len())?;
        let index = |(axis, index)| {
            let index = self.whole(index)?;
            Ok(Typed { expr: self.counted_from_zero(array, axis, index.expr), ..index })
        };
        let indices = indices.iter().enumerate().map(index).collect::<Result<_>>()?;
        Typed::node(Op::Subscript(array), indices, self.type_of(array))
    }

    pub fn counted_from_zero(&self, array: Name, axis: usize, index: Expr) -> Expr {
        (index - self.axes(array)[axis].0.clone()).simplified_index()
    }

    pub fn check_rank(&self, array: Name, given: usize) -> Result<()> {
        match self.axes(array).len() {
            rank if rank == given => Ok(()),
            rank => Err(Diagnostic::new(
                ErrorKind::Index,
                format!("`{array}` has {rank} axes, but is used with {given} indices"),
            )),
        }
    }
}

pub(super) fn is_section(index: &Expr) -> bool {
    index.callee().is_some_and(|name| name.as_str() == SLICE)
}

fn not_scalar(array: Name) -> Diagnostic {
    Diagnostic::error(format!(
        "`{array}` stands for several elements here, which only a `call` can take"
    ))
    .help("write a `do` loop over its elements")
}
