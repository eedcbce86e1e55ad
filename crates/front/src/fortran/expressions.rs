//! Reading Fortran's expressions.

use warpwright_ir::{
    BinaryOp, Comparison, Constant, ErrorKind, Expr, MAX_DEPTH, Op, Result, Scalar,
};

use super::cursor::Cursor;
use super::syntax::{COMPLEX_LITERAL, KIND_KEYWORD, OF_KIND};
use crate::parse::SLICE;

/// Parentheses and powers may nest this deep.
const MOST_NESTED: usize = MAX_DEPTH / 4;

const COMPARISONS: [(&str, &str, Comparison); 6] = [
    ("<=", ".le.", Comparison::LessEqual),
    (">=", ".ge.", Comparison::GreaterEqual),
    ("==", ".eq.", Comparison::Equal),
    ("/=", ".ne.", Comparison::NotEqual),
    ("<", ".lt.", Comparison::Less),
    (">", ".gt.", Comparison::Greater),
];

impl Cursor<'_> {
    pub fn expr(&mut self) -> Result<Expr> {
        let mut left = self.connected(Op::Or)?;
        loop {
            let comparison = match () {
                () if self.eat(".eqv.") => Comparison::Equal,
                () if self.eat(".neqv.") => Comparison::NotEqual,
                () => return Ok(left),
            };
            let sides = [left, self.connected(Op::Or)?].map(|side| side.negation());
            left = Expr::node(Op::Compare(comparison), sides).within_depth_limit()?;
        }
    }

    /// Operands with `.or.` or with `.and.` between them.
    fn connected(&mut self, op: Op) -> Result<Expr> {
        let mut operands = Vec::new();
        while operands.is_empty() || self.eat(if op == Op::Or { ".or." } else { ".and." }) {
            operands.push(match op {
                Op::Or => self.connected(Op::And)?,
                _ if self.eat(".not.") => self.comparison()?.negation(),
                _ => self.comparison()?,
            });
        }
        Ok(Expr::joined(op, operands))
    }

    fn comparison(&mut self) -> Result<Expr> {
        let left = self.sum()?;
        match COMPARISONS.iter().find(|(sign, word, _)| self.eat(sign) || self.eat(word)) {
            Some((.., comparison)) => Ok(left.compare(*comparison, self.sum()?)),
            None => Ok(left),
        }
    }

    fn sum(&mut self) -> Result<Expr> {
        let mut terms = Vec::new();
        while terms.is_empty() || self.sees("+") || self.sees("-") {
            terms.push(self.signed(Self::product)?);
        }
        Ok(Expr::joined(Op::Sum, terms))
    }

    fn signed(&mut self, operand: fn(&mut Self) -> Result<Expr>) -> Result<Expr> {
        if self.eat("-") {
            return Ok(-operand(self)?);
        }
        self.eat("+");
        operand(self)
    }

    fn product(&mut self) -> Result<Expr> {
        let mut factors = vec![self.signed(Self::power)?];
        loop {
            if self.eat("*") {
                factors.push(self.signed(Self::power)?);
            } else if !self.sees("/=") && self.eat("/") {
                let operands = [Expr::joined(Op::Product, factors), self.signed(Self::power)?];
                factors =
                    vec![Expr::node(Op::Binary(BinaryOp::Divide), operands).within_depth_limit()?];
            } else {
                return Ok(Expr::joined(Op::Product, factors));
            }
        }
    }

    fn power(&mut self) -> Result<Expr> {
        self.depth += 1;
        if self.depth > MOST_NESTED {
            let error = self.error(format!("an expression is nested more than {MOST_NESTED} deep"));
            return Err(error.with_kind(ErrorKind::Limit).help("store part of it in a variable"));
        }
        let mut power = self.operand()?;
        if self.eat("**") {
            power = Expr::node(Op::Binary(BinaryOp::Power), [power, self.signed(Self::power)?]);
        }
        self.depth -= 1;
        power.within_depth_limit()
    }

    /// A literal, a name, an element, a call, or something in parentheses.
    pub fn operand(&mut self) -> Result<Expr> {
        if let Some(truth) = [true, false].into_iter().find(|truth| self.eat(&format!(".{truth}.")))
        {
            return Ok(Expr::constant(Scalar::Bool, Constant::Bool(truth)));
        }
        match self.rest().as_bytes() {
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number(),
            [b'(', ..] => match &self.enclosed(Self::expr)?[..] {
                [only] => Ok(only.clone()),
                parts @ [_, _] => Ok(Expr::call(COMPLEX_LITERAL, parts.to_vec())),
                _ => Err(self.error("these parentheses hold neither a value nor a complex number")),
            },
            _ if !self.rest().starts_with(char::is_alphabetic) => {
                Err(self.unexpected("an expression"))
            }
            _ => {
                let name = self.name()?;
                Ok(if self.sees("(") {
                    Expr::call(name, self.enclosed(Self::argument)?)
                } else {
                    name.into()
                })
            }
        }
    }

    /// An expression, a section `first:last:step`, or `kind=…`.
    pub fn argument(&mut self) -> Result<Expr> {
        let start = self.at;
        if self.eat("kind =") && !self.sees("=") {
            return Ok(Expr::call(KIND_KEYWORD, [self.expr()?]));
        }
        self.at = start;
        let mut parts = [SLICE; 3].map(Expr::var);
        if !self.sees(":") {
            parts[0] = self.expr()?;
            if !self.sees(":") {
                return Ok(parts[0].clone());
            }
        }
        for part in &mut parts[1..] {
            if self.eat(":") && !self.rest().starts_with([':', ',', ')']) {
                *part = self.expr()?;
            }
        }
        Ok(Expr::call(SLICE, parts))
    }

    fn number(&mut self) -> Result<Expr> {
        let text = self.rest()[..number_length(self.rest())].to_ascii_lowercase();
        let too_large = self.error(format!("`{text}` is too large"));
        self.take(text.len());
        let has_kind = self.eat("_");
        let literal = if !text.contains(['.', 'e', 'd']) {
            text.parse().ok().map(Expr::Int)
        } else if has_kind || text.contains('d') {
            text.replace('d', "e").parse().ok().filter(|x: &f64| x.is_finite()).map(Expr::float)
        } else {
            let single = text.parse().ok().filter(|x: &f32| x.is_finite());
            single.map(|x| Expr::constant(Scalar::Float32, f64::from(x).into()))
        };
        let literal = literal.ok_or(too_large)?;
        if !has_kind {
            return Ok(literal);
        }
        let kind = match self.digits() {
            Some(bytes) => Expr::Int(bytes.into()),
            None => self.name()?.into(),
        };
        Ok(Expr::call(OF_KIND, [literal, kind]))
    }
}

/// The length of the number that `text` starts with. The point in `1.eq.n` is not part of it.
fn number_length(text: &str) -> usize {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut end = digits(0);
    if let Some(after) = text[end..].strip_prefix('.') {
        let letters = after.bytes().take_while(u8::is_ascii_alphabetic).count();
        if letters < 2 || !after[letters..].starts_with('.') {
            end = digits(end + 1);
        }
    }
    match text.as_bytes()[end..] {
        [b'e' | b'E' | b'd' | b'D', b'0'..=b'9', ..] => digits(end + 1),
        [b'e' | b'E' | b'd' | b'D', b'+' | b'-', b'0'..=b'9', ..] => digits(end + 2),
        _ => end,
    }
}
