//! Operators, which bind as they do in Python.

use smallvec::SmallVec;
use warpwright_ir::{BinaryOp, Binding, Constant, Diagnostic, Expr, MAX_DEPTH, Op, Result};

use super::Parser;
use super::lexer::Token;

pub(super) type Operands = SmallVec<[Expr; 4]>;

impl Parser<'_> {
    /// A whole expression.
    pub fn expr(&mut self) -> Result<Expr> {
        self.tighter_than(Binding::Anything)
    }

    /// `op` on `args`, which were read since `start`.
    pub fn node(&self, start: usize, op: Op, args: impl IntoIterator<Item = Expr>) -> Result<Expr> {
        self.limited(start, Expr::node(op, args))
    }

    /// Refuses `expr`, which was read since `start`, if it is too deep.
    pub fn limited(&self, start: usize, expr: Expr) -> Result<Expr> {
        expr.within_depth_limit().map_err(|error| error.at(&self.since(start), ""))
    }

    fn tighter_than(&mut self, floor: Binding) -> Result<Expr> {
        self.depth += 1;
        if self.depth > 2 * MAX_DEPTH || self.open_brackets > MAX_DEPTH + 1 {
            return Err(self.too_deep());
        }
        let start = self.start;
        let mut left = self.prefixed()?;
        while let Some(binding) = self.infix().filter(|&binding| binding > floor) {
            left = self.operation(start, left, binding)?;
            if matches!(binding, Binding::BitOr | Binding::BitXor | Binding::BitAnd)
                && (floor == Binding::Compare || self.infix() == Some(Binding::Compare))
            {
                return Err(self.ambiguous(start));
            }
        }
        self.depth -= 1;
        Ok(left)
    }

    fn infix(&self) -> Option<Binding> {
        Some(match self.token {
            Token::Plus | Token::Minus => Binding::Sum,
            Token::Star => Binding::Product,
            Token::Binary(op) => op.binding(),
            Token::Compare(_) => Binding::Compare,
            Token::Name => match self.word() {
                "and" => Binding::And,
                "or" => Binding::Or,
                "if" => Binding::Select,
                _ => return None,
            },
            _ => return None,
        })
    }

    fn prefixed(&mut self) -> Result<Expr> {
        let start = self.start;
        let (op, binding) = match self.token {
            Token::Plus => (None, Binding::Sign),
            Token::Minus => (Some(Op::Neg), Binding::Sign),
            Token::Sign('~') => (Some(Op::BitNot), Binding::Sign),
            Token::Name if self.word() == "not" => (Some(Op::Not), Binding::Not),
            _ => return self.operand(),
        };
        self.advance();
        let operand = self.tighter_than(binding)?;
        match op {
            None => Ok(operand),
            Some(Op::Neg) if let Some(literal) = negated_literal(&operand) => Ok(literal),
            Some(op) => self.node(start, op, [operand]),
        }
    }

    /// The operation whose first operand is `left`, and whose operator is here.
    fn operation(&mut self, start: usize, left: Expr, binding: Binding) -> Result<Expr> {
        match (self.token, binding) {
            (Token::Binary(op), _) => {
                self.advance();
                let floor = if op == BinaryOp::Power { Binding::Sign } else { binding };
                let right = self.tighter_than(floor)?;
                self.node(start, Op::Binary(op), [left, right])
            }
            (_, Binding::Compare) => self.comparisons(start, left),
            (_, Binding::Select) => self.selection(start, left),
            (_, Binding::Sum) => self.flat(start, left, binding, Op::Sum),
            (_, Binding::Product) => self.flat(start, left, binding, Op::Product),
            (_, Binding::And) => self.flat(start, left, binding, Op::And),
            _ => self.flat(start, left, binding, Op::Or),
        }
    }

    /// Any number of operands of `op`, as one node.
    fn flat(&mut self, start: usize, first: Expr, binding: Binding, op: Op) -> Result<Expr> {
        let mut operands = Operands::from_iter([first]);
        while self.infix() == Some(binding) && !matches!(self.token, Token::Binary(_)) {
            let is_subtracted = self.token == Token::Minus;
            self.advance();
            operands.push(match self.tighter_than(binding)? {
                operand if !is_subtracted => operand,
                Expr::Int(value @ 1..) => Expr::Int(-value),
                operand => Expr::node(Op::Neg, [operand]),
            });
        }
        self.node(start, op, operands)
    }

    /// `a < b <= c` is `a < b and b <= c`.
    fn comparisons(&mut self, start: usize, mut left: Expr) -> Result<Expr> {
        let mut links = Operands::new();
        while let Token::Compare(comparison) = self.token {
            self.advance();
            let right = self.tighter_than(Binding::Compare)?;
            links.push(self.node(start, Op::Compare(comparison), [left, right.clone()])?);
            left = right;
        }
        if links.len() == 1 { Ok(links.swap_remove(0)) } else { self.node(start, Op::And, links) }
    }

    fn selection(&mut self, start: usize, then: Expr) -> Result<Expr> {
        self.advance();
        let condition = self.tighter_than(Binding::Select)?;
        if !self.at_word("else") {
            return Err(self.unexpected("`else`").help("a choice reads `a if condition else b`"));
        }
        self.advance();
        let otherwise = self.expr()?;
        self.node(start, Op::If, [condition, then, otherwise])
    }

    #[cold]
    fn too_deep(&self) -> Diagnostic {
        Expr::too_deep().at(&self.here(), "")
    }

    /// C and Python disagree on which of the two goes first.
    #[cold]
    fn ambiguous(&self, start: usize) -> Diagnostic {
        self.error_since(start, "a bitwise operator beside a comparison needs parentheses")
            .help("write `(a & b) == c` or `a & (b == c)`; join conditions with `and` or `or`")
    }
}

fn negated_literal(expr: &Expr) -> Option<Expr> {
    match (expr, expr.op()) {
        (Expr::Int(value), _) => value.checked_neg().map(Expr::Int),
        (Expr::Float(value), _) => Some(Expr::float(-value.0)),
        (_, Some(Op::Constant(ty, Constant::Float(value)))) => {
            Some(Expr::constant(*ty, (-value.0).into()))
        }
        (_, Some(Op::Constant(_, Constant::UInt(value)))) if *value == i64::MIN.unsigned_abs() => {
            Some(Expr::Int(i64::MIN))
        }
        _ => None,
    }
}
