//! Reading sets, maps and expressions in isl's syntax. A name that is not declared is a parameter.

mod formula;
pub(crate) mod tokens;
mod value;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use self::tokens::{Cursor, Token};
use self::value::{Value, both, either};
use crate::{Aff, Domain, Map, Name, Set};

/// Reads a set such as `[n] -> { [i, j] : 0 <= i < n and 0 <= j <= i }`.
pub fn parse_domain(text: &str) -> Result<Domain, ParseError> {
    let Map { inputs, set, .. } = Cursor::new(text)?.braces(Shape::Set)?;
    Ok(Domain { dims: inputs, set })
}

/// Reads a relation such as `{ [i] -> [outer, inner] : i = 4*outer + inner and 0 <= inner < 4 }`.
pub fn parse_map(text: &str) -> Result<Map, ParseError> {
    Cursor::new(text)?.braces(Shape::Map)
}

/// Reads a condition, bare (`n, m >= 1 and n mod 4 = 0`) or in braces (`[n] -> { : n >= 1 }`). No text is `true`.
pub fn parse_set(text: &str) -> Result<Set, ParseError> {
    let mut cursor = Cursor::new(text)?;
    if cursor.peek() == Token::End {
        return Ok(Set::universe());
    }
    if cursor.at("{") || cursor.at("[") && text.contains('{') {
        return Ok(cursor.braces(Shape::Condition)?.set);
    }
    let set = cursor.condition()?;
    cursor.expect_end()?;
    Ok(set)
}

/// Reads an expression such as `2*i + floor(n/4)`.
pub fn parse_aff(text: &str) -> Result<Aff, ParseError> {
    let mut cursor = Cursor::new(text)?;
    let aff = cursor.aff(Cursor::value)?;
    cursor.expect_end()?;
    Ok(aff)
}

/// What is wrong with a text, and where.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    /// The fault.
    pub message: String,
    /// The bytes at fault.
    pub span: Range<usize>,
    /// A remedy.
    pub help: Option<String>,
}

pub(crate) type Parsed<T> = Result<T, ParseError>;

impl ParseError {
    fn new(message: impl Into<String>, span: Range<usize>) -> ParseError {
        ParseError { message: message.into(), span, help: None }
    }

    fn help(self, help: &str) -> ParseError {
        ParseError { help: Some(help.into()), ..self }
    }

    fn shifted(self, offset: usize) -> ParseError {
        ParseError { span: self.span.start + offset..self.span.end + offset, ..self }
    }
}

/// The tuples that come before the colon.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Condition,
    Set,
    Map,
}

impl Cursor<'_> {
    /// An integer expression without a minimum or maximum.
    pub(crate) fn aff(&mut self, rule: fn(&mut Self) -> Parsed<Value>) -> Parsed<Aff> {
        let start = self.offset();
        let error = |cursor: &Self| {
            cursor.error_from(
                start,
                "expected one integer expression, without min, max or a fraction",
            )
        };
        rule(self)?
            .as_aff()
            .cloned()
            .ok_or_else(|| error(self).help("round a quotient with `floor` or `ceil`"))
    }

    /// `[n, m] ->`, if it is there.
    pub(crate) fn parameters(&mut self) -> Parsed<Vec<Name>> {
        let mut names = Vec::new();
        if self.eat("[") {
            while !self.eat("]") {
                if !names.is_empty() {
                    self.expect(",")?;
                }
                names.push(self.name()?);
            }
            self.expect("->")
                .map_err(|error| error.help("a set looks like `{ [i] : 0 <= i < n }`"))?;
        }
        Ok(names)
    }

    /// `[parameters] -> { piece; piece }`, and the end of the text.
    fn braces(&mut self, shape: Shape) -> Parsed<Map> {
        let parameters = self.parameters()?;
        self.expect("{").map_err(|error| error.help("a set looks like `{ [i] : 0 <= i < n }`"))?;
        let mut map = match self.at("}") {
            true => Map { inputs: Vec::new(), outputs: Vec::new(), set: Set::empty() },
            false => self.piece(shape, &parameters)?,
        };
        while self.eat(";") && !self.at("}") {
            let start = self.offset();
            let piece = self.piece(shape, &parameters)?;
            let renamed = self.renamed(piece, &map, start)?;
            map.set = self.located(start, either(map.set, renamed))?;
        }
        self.expect("}").map_err(|error| {
            if self.peek() == Token::End { error } else { error.help("join conditions with `and`") }
        })?;
        // isl stops reading here, so scripts written for it may have a brace too many.
        while self.eat("}") {}
        self.expect_end()?;
        Ok(map)
    }

    /// A later piece's condition, in the names of the first piece's tuples.
    fn renamed(&self, piece: Map, first: &Map, start: usize) -> Parsed<Set> {
        if (piece.inputs.len(), piece.outputs.len()) != (first.inputs.len(), first.outputs.len()) {
            return Err(self.error_from(
                start,
                "the pieces of a union must have the same number of dimensions",
            ));
        }
        let ours = || first.inputs.iter().chain(&first.outputs);
        if let Some(name) =
            piece.parameters().into_iter().find(|name| ours().any(|dim| dim == name))
        {
            return Err(self.error_from(
                start,
                format!("`{name}` is a parameter here, but a dimension of the first piece"),
            ));
        }
        let theirs = || piece.inputs.iter().chain(&piece.outputs);
        Ok(piece.set.substitute(&|name| {
            theirs().zip(ours()).find(|pair| *pair.0 == name).map(|pair| Aff::var(*pair.1))
        }))
    }

    fn piece(&mut self, shape: Shape, parameters: &[Name]) -> Parsed<Map> {
        let start = self.offset();
        let mut tuples = Tuples { parameters, dims: Vec::new(), set: Set::universe() };
        if shape == Shape::Map || !self.at(":") {
            self.tuple(&mut tuples, 'i')?;
        }
        let inputs = tuples.dims.len();
        if shape == Shape::Condition && inputs > 0 {
            let error =
                self.error_from(start, "expected a condition on parameters, without dimensions");
            return Err(error.help("write it as `n >= 1` or `{ : n >= 1 }`"));
        }
        if shape == Shape::Map {
            self.expect("->")?;
            self.tuple(&mut tuples, 'o')?;
        }
        let Tuples { mut dims, mut set, .. } = tuples;
        if !self.at("}") && !self.at(";") {
            self.expect(":")?;
        }
        if !self.at("}") && !self.at(";") {
            let condition = self.condition()?;
            set = if set.is_universe() {
                condition
            } else {
                self.located(start, both(set, condition))?
            };
        }
        Ok(Map { outputs: dims.split_off(inputs), inputs: dims, set })
    }

    /// `label[entry, ...]`. Entries without a name of their own are named by the prefix and their position.
    fn tuple(&mut self, tuples: &mut Tuples, prefix: char) -> Parsed<()> {
        if matches!(self.peek(), Token::Name(_)) && self.peek_second() == Token::Symbol("[") {
            self.advance();
        }
        self.expect("[")
            .map_err(|error| error.help("list the dimensions first, as in `{ [i, j] : ... }`"))?;
        let first = tuples.dims.len();
        while !self.eat("]") {
            let position = tuples.dims.len() - first;
            if position > 0 && !self.eat(",") {
                return Err(self.unexpected("`,` or `]`"));
            }
            self.entry(tuples, || format!("{prefix}{position}"))?;
        }
        Ok(())
    }

    /// A new name, `name = expression`, an expression, or an inclusive range `low:high` in place of the expression.
    fn entry(&mut self, tuples: &mut Tuples, default: impl FnOnce() -> String) -> Parsed<()> {
        let start = self.offset();
        let name = match (self.peek(), self.peek_second()) {
            (Token::Name(text), Token::Symbol("," | "]" | "=")) => Some(Name::new(text)),
            _ => None,
        };
        let dim = match name {
            Some(name) if !tuples.dims.contains(&name) && !tuples.parameters.contains(&name) => {
                self.advance();
                tuples.dims.push(name);
                if !self.eat("=") {
                    return Ok(());
                }
                name
            }
            _ => {
                let mut text = name.map_or_else(default, |name| name.to_string());
                while self.has_name(&text) || tuples.dims.iter().any(|dim| **dim == text) {
                    text.push('\'');
                }
                tuples.dims.push(Name::new(&text));
                Name::from(text)
            }
        };
        let (dim, value) = (Value::from(Aff::var(dim)), self.value()?);
        let condition = match self.eat(":") {
            true => self
                .value()?
                .at_least(&dim, false)
                .and_then(|upper| both(dim.at_least(&value, false)?, upper)),
            false => value.equals(&dim),
        };
        tuples.set = self
            .located(start, condition.and_then(|condition| both(tuples.set.clone(), condition)))?;
        Ok(())
    }
}

/// The dimensions of one piece so far, and what their entries say about them.
struct Tuples<'a> {
    parameters: &'a [Name],
    dims: Vec<Name>,
    set: Set,
}
