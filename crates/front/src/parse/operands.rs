//! What operators work on: literals, names, subscripts, calls, reductions and sub-arrays.

use warpwright_ir::{
    Constant, Diagnostic, ErrorKind, Expr, Name, Op, Reduction, ReductionOp, Result, Scalar, Tag,
    Tags,
};

use super::lexer::Token;
use super::operators::Operands;
use super::{Parser, SLICE};

type ReductionLookup = fn(&str) -> Result<Option<ReductionOp>>;

static USER_REDUCTIONS: std::sync::OnceLock<ReductionLookup> = std::sync::OnceLock::new();

/// Names what finds the operation of `reduce(name, …)` when it is not built in. The first call in a
/// process holds.
pub fn set_reduction_lookup(lookup: ReductionLookup) {
    USER_REDUCTIONS.get_or_init(|| lookup);
}

impl Parser<'_> {
    /// An operand, with the members taken of it.
    pub fn operand(&mut self) -> Result<Expr> {
        let start = self.start;
        let mut operand = match self.token {
            Token::Number => return self.number(),
            Token::Name => self.named()?,
            Token::Sign('(') => self.parenthesized()?,
            Token::Sign('[') => self.sub_array()?,
            _ => return Err(self.unexpected("an expression")),
        };
        while self.eat('.') {
            let member = self.name("a member's name")?;
            operand = self.node(start, Op::Field(member), [operand])?;
        }
        Ok(operand)
    }

    /// Items with commas between them, up to and past the bracket `close`.
    fn list(&mut self, close: char, item: fn(&mut Self) -> Result<Expr>) -> Result<Operands> {
        let (start, mut items) = (self.start, Operands::new());
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.at(close) && !self.eat(',') {
                return Err(self.unclosed(start, close));
            }
        }
        Ok(items)
    }

    /// Lines run on inside brackets, so the fault may lie well before the token.
    #[cold]
    fn unclosed(&self, start: usize, close: char) -> Diagnostic {
        let error = self.unexpected(&format!("`,` or `{close}`"));
        if !self.source().text[start..self.start].contains('\n') {
            return error;
        }
        error.at(&self.since(start), format!("this has no `{close}` yet"))
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        let start = self.start;
        self.advance();
        let mut members = self.list(')', Self::expr)?;
        match members.len() {
            0 => Err(self.error_since(start, "these parentheses hold nothing")),
            1 => Ok(members.swap_remove(0)),
            _ => self.limited(start, Expr::tuple(members)),
        }
    }

    fn named(&mut self) -> Result<Expr> {
        let start = self.start;
        let name = match self.word() {
            truth @ ("True" | "False") => {
                self.advance();
                return Ok(Expr::constant(Scalar::Bool, Constant::Bool(truth == "True")));
            }
            "and" | "or" | "else" => return Err(self.unexpected("an expression")),
            _ => self.name("a name")?,
        };
        let mut tags = Tags::default();
        while self.eat('$') {
            if !matches!(self.token, Token::Name | Token::Number) {
                return Err(self.unexpected("a tag"));
            }
            tags.insert(Tag::Word(Name::new(self.word())));
            self.advance();
        }
        let named = match self.token {
            Token::Sign('[') => self.subscript(start, name)?,
            Token::Sign('(') => self.applied(start, name)?,
            _ => Expr::Var(name),
        };
        Ok(if tags.is_empty() { named } else { named.with_tags(tags) })
    }

    fn subscript(&mut self, start: usize, array: Name) -> Result<Expr> {
        self.advance();
        if self.eat('[') {
            let position = self.expr()?;
            self.expect(']')?;
            self.expect(']')?;
            return self.node(start, Op::FlatSubscript(array), [position]);
        }
        // `a[()]` is the only element of an array without axes.
        if self.at('(') && self.peek() == Token::Sign(')') {
            self.advance();
            self.advance();
            return self.expect(']').map(|()| Expr::Var(array));
        }
        let indices = untupled(self.list(']', Self::index)?);
        if indices.is_empty() {
            return Ok(Expr::Var(array));
        }
        self.node(start, Op::Subscript(array), indices)
    }

    /// An index or a slice.
    fn index(&mut self) -> Result<Expr> {
        let (start, whole) = (self.start, || Expr::var(SLICE));
        if self.token == Token::Star {
            self.advance();
            return Ok(whole());
        }
        let first = if self.at(':') { whole() } else { self.expr()? };
        if !self.at(':') {
            return Ok(first);
        }
        let mut parts = [first, whole(), whole()];
        for part in &mut parts[1..] {
            if self.eat(':') && !matches!(self.token, Token::Sign(':' | ',' | ']')) {
                *part = self.expr()?;
            }
        }
        if parts.iter().all(|part| *part == whole()) {
            return Ok(whole());
        }
        self.node(start, Op::Call(Name::new(SLICE)), parts)
    }

    fn sub_array(&mut self) -> Result<Expr> {
        let start = self.start;
        let swept = self.loop_list()?;
        self.expect(':').map_err(|error| error.help("a sub-array reads `[i, j]: a[i, j]`"))?;
        if self.token != Token::Name {
            return Err(self.unexpected("an array"));
        }
        let element = self.named()?;
        if element.accessed_name().is_none() {
            return Err(self.error_since(start, "a sub-array must be part of an array"));
        }
        self.node(start, Op::SubArray(swept.into()), [element])
    }

    /// `i`, `[i, j]` or `(i, j)`.
    fn loop_list(&mut self) -> Result<Vec<Name>> {
        let close = match self.token {
            Token::Sign('[') => ']',
            Token::Sign('(') => ')',
            _ => return Ok(vec![self.name("a loop")?]),
        };
        self.advance();
        let loops = self.list(close, |parser| parser.name("a loop").map(Expr::Var))?;
        Ok(loops.iter().filter_map(Expr::as_variable).collect())
    }

    /// `name(…)`: a reduction, a choice, a conversion or a call.
    fn applied(&mut self, start: usize, name: Name) -> Result<Expr> {
        self.advance();
        if let "reduce" | "simul_reduce" = name.as_str() {
            let op = self.reduction_op()?;
            return self.reduction(start, op, name.as_str() == "simul_reduce");
        }
        match ReductionOp::from_name(&name) {
            // With one name first, these two are read as calls until the loops are known.
            Some(ReductionOp::Min | ReductionOp::Max) if !self.at_loop_list() => {}
            Some(op) => return self.reduction(start, op, false),
            None => {}
        }
        let args = self.list(')', Self::expr)?;
        let cast = Scalar::from_name(&name).filter(|ty| ty.name() == name.as_str());
        match (name.as_str(), cast, &args[..]) {
            ("if", _, [_, _, _]) => self.node(start, Op::If, args),
            ("if", ..) => Err(self.error_since(start, "`if` takes a condition and two values")),
            (_, Some(ty), [Expr::Int(value)]) => Ok(Expr::constant(ty, Constant::Int(*value))),
            (_, Some(ty), [Expr::Float(value)]) => Ok(Expr::constant(ty, Constant::Float(*value))),
            (_, Some(ty), [only]) if matches!(only.op(), Some(Op::Constant(own, _)) if *own == ty) => {
                Ok(only.clone())
            }
            (_, Some(ty), [_]) => self.node(start, Op::Cast(ty.into()), args),
            _ => self.node(start, Op::Call(name), args),
        }
    }

    /// Whether `[` or `(name,` is here.
    fn at_loop_list(&self) -> bool {
        let mut ahead = self.lexer.clone();
        ahead.at('[')
            || ahead.eat('(') && ahead.token == Token::Name && ahead.peek() == Token::Sign(',')
    }

    /// The first argument of `reduce`, and the comma after it.
    fn reduction_op(&mut self) -> Result<ReductionOp> {
        let start = self.start;
        let mut text = self.name("an operation such as `sum`")?.to_string();
        if self.eat('(') {
            text = format!("{text}({})", self.name("an operation such as `sum`")?);
            self.expect(')')?;
        }
        let known = match (ReductionOp::from_name(&text), USER_REDUCTIONS.get()) {
            (None, Some(lookup)) => lookup(&text)?,
            (built_in, _) => built_in,
        };
        let op = known.ok_or_else(|| {
            let known = ["sum", "product", "min", "max", "any", "all", "argmin", "argmax"];
            Diagnostic::unknown("reduction", &text, known.map(Name::new))
                .with_kind(ErrorKind::Syntax)
                .at(&self.since(start), "")
        })?;
        self.expect(',')?;
        Ok(op)
    }

    /// The loops and the terms of a reduction, and its closing parenthesis.
    fn reduction(&mut self, start: usize, op: ReductionOp, simultaneous: bool) -> Result<Expr> {
        let (wanted, usage) = match op {
            ReductionOp::ArgMin | ReductionOp::ArgMax => (2, "a value and an index"),
            ReductionOp::Segmented(_) => (2, "a value and a flag"),
            _ => (1, "one term"),
        };
        let help =
            || format!("`{op}` takes a loop or a list of loops such as `[i, j]`, then {usage}");
        let loops = self.loop_list().map_err(|error| error.help(help()))?;
        self.expect(',').map_err(|error| error.help(help()))?;
        let terms = untupled(self.list(')', Self::expr)?);
        // A call may give all members of a tuple at once.
        let gives_tuple =
            matches!(&terms[..], [only] if matches!(only.op(), Some(Op::Call(_) | Op::Reduce(_))));
        if terms.len() != wanted && !gives_tuple && !matches!(op, ReductionOp::Foreign(_)) {
            let message = format!("this reduction has {} terms, not {wanted}", terms.len());
            return Err(self.error_since(start, message).help(help()));
        }
        self.node(start, Op::Reduce(Box::new(Reduction { op, loops, simultaneous })), terms)
    }
}

/// The members of the only item, if that is a tuple.
pub(super) fn untupled(items: Operands) -> Operands {
    match &items[..] {
        [only] if let Some(members) = only.members() => members.iter().cloned().collect(),
        _ => items,
    }
}
