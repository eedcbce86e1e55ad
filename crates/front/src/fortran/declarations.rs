//! Reading the statements that declare names.

use warpwright_ir::{Expr, Result, Scalar};

use super::cursor::Cursor;
use super::syntax::{Declarations, Entity, TypeSpec};

const TYPES: [(&str, Scalar); 6] = [
    ("integer", Scalar::Int32),
    ("real", Scalar::Float32),
    ("double precision", Scalar::Float64),
    ("complex", Scalar::Complex64),
    ("double complex", Scalar::Complex128),
    ("logical", Scalar::Bool),
];

impl Cursor<'_> {
    /// Reads a declaration, if this statement is one.
    pub fn declaration(&mut self, into: &mut Declarations) -> Result<bool> {
        let start = self.at;
        let mut shared = Entity {
            name: "".into(),
            ty: None,
            bounds: None,
            intent: None,
            value: None,
            origin: self.origin_from(start),
        };
        if self.eat("implicit") {
            return self.implicit(into).map(|()| true);
        }
        if self.eat("use iso_") || self.eat("use , intrinsic ::") || self.eat("intrinsic") {
            // The kinds that those modules name, and the intrinsic functions, are always known.
            self.take(self.rest().len());
            return Ok(true);
        }
        if self.eat("parameter") {
            into.entities.extend(self.enclosed(|cursor| cursor.entity(&shared, true))?);
            return Ok(true);
        }
        let mut is_constant = false;
        if self.eat("intent") {
            shared.intent = Some(self.intent()?);
        } else if !self.eat("dimension") {
            let Some(ty) = self.type_spec(true)? else { return Ok(false) };
            shared.ty = Some(ty);
            is_constant = self.attributes(&mut shared)?;
        }
        self.eat("::");
        into.entities.extend(self.list(|cursor| cursor.entity(&shared, is_constant))?);
        Ok(true)
    }

    fn type_spec(&mut self, may_have_kind: bool) -> Result<Option<TypeSpec>> {
        let Some(&(_, default)) = TYPES.iter().find(|(words, _)| self.eat(words)) else {
            return Ok(None);
        };
        let kind = if self.eat("*") {
            let bytes = self.digits().ok_or_else(|| self.unexpected("a number of bytes"))?;
            Some(Expr::Int((if default.is_complex() { bytes / 2 } else { bytes }).into()))
        } else if may_have_kind && self.eat("(") {
            self.eat("kind =");
            Some(self.expr().and_then(|kind| self.expect(")").map(|()| kind))?)
        } else {
            None
        };
        Ok(Some(TypeSpec { default, kind }))
    }

    /// Those before `::`. Returns whether `parameter` is among them.
    fn attributes(&mut self, shared: &mut Entity) -> Result<bool> {
        let mut is_constant = false;
        while self.eat(",") {
            if self.eat("dimension") {
                shared.bounds = Some(self.enclosed(Self::bounds)?);
            } else if self.eat("intent") {
                shared.intent = Some(self.intent()?);
            } else if self.eat("parameter") {
                is_constant = true;
            } else {
                return Err(self
                    .error("a kernel's variables cannot have this attribute")
                    .help("the attributes are `dimension`, `intent` and `parameter`"));
            }
        }
        Ok(is_constant)
    }

    fn intent(&mut self) -> Result<(bool, bool)> {
        self.expect("(")?;
        let intent = (self.eat("in"), self.eat("out"));
        if intent == (false, false) {
            return Err(self.unexpected("`in`, `out` or `inout`"));
        }
        self.expect(")").map(|()| intent)
    }

    fn entity(&mut self, shared: &Entity, is_constant: bool) -> Result<Entity> {
        let mut entity = Entity { name: self.name()?, ..shared.clone() };
        if self.sees("(") {
            entity.bounds = Some(self.enclosed(Self::bounds)?);
        }
        if is_constant {
            self.expect("=")?;
            entity.value = Some(self.expr()?);
        } else if self.sees("=") {
            return Err(self.error("a variable with an initial value keeps its value between calls, which a kernel cannot")
                .help("make it a `parameter`, or assign to it"));
        }
        Ok(entity)
    }

    /// `n`, `0:n`, `*` or `0:*`.
    fn bounds(&mut self) -> Result<(Expr, Option<Expr>)> {
        let bound = |cursor: &mut Self| match cursor.rest().chars().next() {
            Some(':' | ',' | ')') => Err(cursor
                .error("a kernel's arrays need explicit bounds")
                .help("pass the length as an argument: `a(n)`")),
            _ if cursor.eat("*") => Ok(None),
            _ => cursor.expr().map(Some),
        };
        match bound(self)? {
            Some(lowest) if self.eat(":") => Ok((lowest, bound(self)?)),
            highest => Ok((Expr::Int(1), highest)),
        }
    }

    fn implicit(&mut self, into: &mut Declarations) -> Result<()> {
        if self.eat("none") {
            into.implicit.push((char::MIN, char::MAX, None));
            return Ok(());
        }
        let letter = |cursor: &mut Self| match cursor.word().map(str::as_bytes) {
            Some([letter]) => Ok(char::from(letter.to_ascii_lowercase())),
            _ => Err(cursor.error("`implicit` takes letters and ranges of letters")),
        };
        let rules = self.list(|cursor| {
            let has_kind =
                cursor.outline().split(',').next().is_some_and(|rule| rule.ends_with("()()"));
            let ty =
                cursor.type_spec(has_kind)?.ok_or_else(|| cursor.unexpected("a type or `none`"))?;
            cursor.enclosed(|cursor| {
                let first = letter(cursor)?;
                Ok((first, if cursor.eat("-") { letter(cursor)? } else { first }, Some(ty.clone())))
            })
        })?;
        into.implicit.extend(rules.into_iter().flatten());
        Ok(())
    }
}
