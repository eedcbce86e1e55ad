//! Reading the kernel language.

mod attributes;
mod body;
mod layout;
mod lexer;
mod operands;
mod operators;
mod statement;

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use warpwright_ir::{Diagnostic, ErrorKind, Expr, Origin, Result, Source};
use warpwright_poly::{Domain, ParseError, Set};

pub(crate) use self::body::{Body, BodyReader, Conditional};
pub use self::layout::{parse_axis_tags, parse_shape, parse_type};
pub(crate) use self::lexer::is_identifier;
use self::lexer::{Lexer, Token};
pub use self::operands::set_reduction_lookup;
use self::operators::Operands;

/// As a name, a whole axis or an omitted bound; as a function of three bounds, any other slice.
pub const SLICE: &str = ":";

/// Reads one expression. As an index, `:` or `*` gives the name `:`.
///
/// `min(i, x)` is a call here; [`make_kernel`](crate::make_kernel) knows whether it is a reduction.
pub fn parse_expr(text: &str) -> Result<Expr> {
    let source = Source::new("expression", text);
    Parser::whole(&source, 0..text.len(), Parser::expr)
}

/// Reads any number of expressions with commas between them, in parentheses or not.
pub fn parse_exprs(text: &str) -> Result<Vec<Expr>> {
    let source = Source::new("expressions", text);
    let exprs = Parser::whole(&source, 0..text.len(), Parser::exprs)?;
    Ok(operands::untupled(exprs).into_vec())
}

/// Reads a domain such as `{[i, j]: 0 <= j <= i < n}`.
pub fn parse_domain(source: &Arc<Source>) -> Result<Domain> {
    warpwright_poly::parse_domain(&source.text).map_err(|error| placed(error, source))
}

/// Reads a condition on parameters, such as `n >= 1 and n mod 4 = 0`.
pub fn parse_assumptions(source: &Arc<Source>) -> Result<Set> {
    warpwright_poly::parse_set(&source.text).map_err(|error| placed(error, source))
}

fn placed(error: ParseError, source: &Arc<Source>) -> Diagnostic {
    let placed =
        Diagnostic::new(ErrorKind::Syntax, error.message).at(&Origin::new(source, error.span), "");
    error.help.into_iter().fold(placed, Diagnostic::help)
}

/// Reads by recursive descent. Its methods are spread over this module's files.
struct Parser<'s> {
    lexer: Lexer<'s>,
    /// How many expressions are open.
    depth: usize,
}

impl<'s> Parser<'s> {
    /// Reads the bytes `span`, which `rule` must use up. They may run over several lines.
    fn whole<T>(
        source: &'s Arc<Source>,
        span: Range<usize>,
        rule: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let mut parser = Parser { lexer: Lexer::new(source, span, 1), depth: 0 };
        let parsed = rule(&mut parser)?;
        if parser.token == Token::End { Ok(parsed) } else { Err(parser.unexpected("an operator")) }
    }

    /// Expressions with commas between them, and perhaps one after.
    fn exprs(&mut self) -> Result<Operands> {
        let mut exprs = Operands::new();
        while !self.at_line_end() {
            exprs.push(self.expr()?);
            if !self.eat(',') {
                break;
            }
        }
        Ok(exprs)
    }
}

impl<'s> Deref for Parser<'s> {
    type Target = Lexer<'s>;

    fn deref(&self) -> &Lexer<'s> {
        &self.lexer
    }
}

impl<'s> DerefMut for Parser<'s> {
    fn deref_mut(&mut self) -> &mut Lexer<'s> {
        &mut self.lexer
    }
}
