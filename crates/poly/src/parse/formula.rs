//! Conditions and expressions. A parenthesis may open either, so one grammar reads both.

use smallvec::{SmallVec, smallvec};

use super::tokens::{Cursor, Token};
use super::value::{Value, both, either};
use super::{ParseError, Parsed};
use crate::{Aff, Error, Name, Result, Set};

const RELATIONS: [&str; 6] = ["<=", "<", ">=", ">", "=", "!="];

enum Formula {
    Value(Value),
    Condition(Set),
}

type Values = SmallVec<[Value; 2]>;

impl Cursor<'_> {
    /// A condition.
    pub fn condition(&mut self) -> Parsed<Set> {
        let formula = self.implication()?;
        self.as_condition(formula)
    }

    /// An expression.
    pub fn value(&mut self) -> Parsed<Value> {
        let start = self.offset();
        let formula = self.sum()?;
        self.as_value(formula, start)
    }

    /// A number, a name, a call or an expression in parentheses.
    pub fn primary_value(&mut self) -> Parsed<Value> {
        self.operand(Cursor::primary)
    }

    /// A name.
    pub fn name(&mut self) -> Parsed<Name> {
        let Token::Name(text) = self.peek() else { return Err(self.unexpected("a name")) };
        self.advance();
        Ok(Name::new(text))
    }

    /// Blames the text since an offset for a failed computation.
    pub fn located<T>(&self, start: usize, result: Result<T>) -> Parsed<T> {
        result.map_err(|error| self.error_from(start, error.to_string()))
    }

    fn as_condition(&self, formula: Formula) -> Parsed<Set> {
        match formula {
            Formula::Condition(set) => Ok(set),
            Formula::Value(_) => Err(self.unexpected("a comparison such as `<`, `<=` or `=`")),
        }
    }

    fn as_value(&self, formula: Formula, start: usize) -> Parsed<Value> {
        match formula {
            Formula::Value(value) => Ok(value),
            Formula::Condition(_) => {
                Err(self.error_from(start, "expected an expression, found a condition"))
            }
        }
    }

    fn implication(&mut self) -> Parsed<Formula> {
        let start = self.offset();
        let premise =
            self.joined("or", either, |cursor| cursor.joined("and", both, Cursor::literal))?;
        if !self.at("implies") {
            return Ok(premise);
        }
        let premise = self.as_condition(premise)?;
        self.advance();
        let conclusion = self.nested(Cursor::condition)?;
        self.located(start, premise.complement().and_then(|rest| either(rest, conclusion)))
            .map(Formula::Condition)
    }

    /// Operands joined by one connective.
    fn joined(
        &mut self,
        connective: &'static str,
        join: fn(Set, Set) -> Result<Set>,
        operand: impl Fn(&mut Self) -> Parsed<Formula>,
    ) -> Parsed<Formula> {
        let start = self.offset();
        let first = operand(self)?;
        if !self.at(connective) {
            return Ok(first);
        }
        let mut set = self.as_condition(first)?;
        while self.eat(connective) {
            let next = operand(self)?;
            set = self.located(start, join(set, self.as_condition(next)?))?;
        }
        Ok(Formula::Condition(set))
    }

    fn literal(&mut self) -> Parsed<Formula> {
        let start = self.offset();
        if self.eat("not") {
            let negated = self.nested(Cursor::literal)?;
            return self
                .located(start, self.as_condition(negated)?.complement())
                .map(Formula::Condition);
        }
        if self.eat("exists") {
            return self.nested(|cursor| cursor.quantified(start)).map(Formula::Condition);
        }
        match self.sum()? {
            Formula::Value(first) if self.at(",") || self.relation().is_some() => {
                self.chain(first, start)
            }
            formula => Ok(formula),
        }
    }

    /// What follows `exists`: `(a, b = floor(i/2) : condition)`, with or without the parentheses.
    fn quantified(&mut self, start: usize) -> Parsed<Set> {
        let mut open = self.eat("(");
        let (mut names, mut definitions) = (Vec::new(), Set::universe());
        while names.is_empty() || self.eat(",") {
            let name = self.name()?;
            names.push(name);
            if self.eat("=") {
                let value = self.value()?;
                definitions = self.located(
                    start,
                    value.equals(&Aff::var(name).into()).and_then(|set| both(definitions, set)),
                )?;
            }
        }
        open = open && !self.eat(")");
        self.expect(":")?;
        let body = self.condition()?;
        if open {
            self.expect(")")?;
        }
        self.located(start, both(definitions, body).and_then(|set| set.project_out(&names)))
    }

    fn relation(&self) -> Option<&'static str> {
        RELATIONS.into_iter().find(|relation| self.at(relation))
    }

    /// `a, b < c <= d, e`: each list is compared with the next.
    fn chain(&mut self, first: Value, start: usize) -> Parsed<Formula> {
        let mut left = self.list(first)?;
        if self.relation().is_none() {
            let error = self.unexpected("a comparison such as `<`, `<=` or `=`");
            return Err(error.help(
                "a comma lists expressions, as in `0 <= i, j < n`; join conditions with `and`",
            ));
        }
        let mut set = Set::universe();
        while let Some(relation) = self.relation() {
            self.advance();
            let first = self.value()?;
            let right = self.list(first)?;
            for (a, b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                set =
                    self.located(start, compare(a, relation, b).and_then(|next| both(set, next)))?;
            }
            left = right;
        }
        Ok(Formula::Condition(set))
    }

    fn list(&mut self, first: Value) -> Parsed<Values> {
        let mut values = smallvec![first];
        while self.eat(",") {
            values.push(self.value()?);
        }
        Ok(values)
    }

    fn sum(&mut self) -> Parsed<Formula> {
        let start = self.offset();
        let mut formula = self.product()?;
        while self.at("+") || self.at("-") {
            let (sum, sign) = (self.as_value(formula, start)?, if self.at("+") { 1 } else { -1 });
            self.advance();
            let term = self.operand(Cursor::product)?;
            formula = Formula::Value(self.located(start, sum.plus(sign, &term))?);
        }
        Ok(formula)
    }

    fn operand(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<Formula>) -> Parsed<Value> {
        let start = self.offset();
        let formula = self.nested(rule)?;
        self.as_value(formula, start)
    }

    fn product(&mut self) -> Parsed<Formula> {
        let start = self.offset();
        let first = self.factor()?;
        self.applied_to(first, start, &["*", "/", "//", "mod"])
    }

    /// Applies any number of `operators` to `formula`, from left to right.
    fn applied_to(
        &mut self,
        mut formula: Formula,
        start: usize,
        operators: &[&'static str],
    ) -> Parsed<Formula> {
        while let Some(operator) = operators.iter().find(|operator| self.at(operator)) {
            let left = self.as_value(formula, start)?;
            self.advance();
            let right = self.operand(Cursor::power)?;
            formula = Formula::Value(self.apply(left, operator, right, start)?);
        }
        Ok(formula)
    }

    /// As in isl, a leading sign or coefficient applies after `mod` and `//`: `2i mod 3` is `2*(i mod 3)`.
    fn factor(&mut self) -> Parsed<Formula> {
        let start = self.offset();
        if self.at("-") && !matches!(self.peek_second(), Token::Number(_)) {
            self.advance();
            let value = self.operand(Cursor::factor)?;
            return self.located(start, value.times(-1, 1)).map(Formula::Value);
        }
        let numeric = matches!(self.peek(), Token::Number(_) | Token::Symbol("-"));
        let formula = self.power()?;
        if numeric && (self.eat("*") || self.at("(") || matches!(self.peek(), Token::Name(_))) {
            let (coefficient, value) =
                (self.as_value(formula, start)?, self.operand(Cursor::factor)?);
            return self.apply(coefficient, "*", value, start).map(Formula::Value);
        }
        self.applied_to(formula, start, &["//", "mod"])
    }

    fn power(&mut self) -> Parsed<Formula> {
        let start = self.offset();
        if self.at("-") || self.at("+") {
            let sign = if self.at("-") { -1 } else { 1 };
            self.advance();
            let value = self.operand(Cursor::power)?;
            return self.located(start, value.times(sign, 1)).map(Formula::Value);
        }
        let base = self.primary()?;
        if !self.at("^") {
            return Ok(base);
        }
        let base = self.as_value(base, start)?;
        self.advance();
        let (Some((base, 1)), Some((exponent @ 0.., 1))) =
            (base.as_ratio(), self.operand(Cursor::power)?.as_ratio())
        else {
            return Err(self.not_affine(start, "a power of anything but whole numbers"));
        };
        let power = u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent));
        let power = power.filter(|&power| power != i64::MIN).ok_or(Error::Overflow);
        Ok(Formula::Value(Aff::constant(self.located(start, power)?).into()))
    }

    fn primary(&mut self) -> Parsed<Formula> {
        let (start, token) = (self.offset(), self.peek());
        if !matches!(
            token,
            Token::Name(_) | Token::Number(_) | Token::Symbol("(" | "[" | "true" | "false")
        ) {
            return Err(self.unexpected("a name, a number or `(`"));
        }
        self.advance();
        Ok(match token {
            Token::Number(number) => Formula::Value(Aff::constant(number).into()),
            Token::Name(function) if self.eat("(") => {
                Formula::Value(self.nested(|cursor| cursor.call(function, start))?)
            }
            Token::Name(array) if self.eat("[") => {
                let error =
                    self.error_from(start, format!("a set cannot read the array `{array}`"));
                return Err(error.help(
                    "assign the element to a scalar temporary, and use that as a parameter",
                ));
            }
            Token::Name(name) => Formula::Value(Aff::var(Name::new(name)).into()),
            Token::Symbol("true") => Formula::Condition(Set::universe()),
            Token::Symbol("false") => Formula::Condition(crate::Conj::empty().into()),
            Token::Symbol("[") => {
                let value = self.operand(Cursor::sum)?;
                self.expect("]")?;
                Formula::Value(self.located(start, value.rounded(false))?)
            }
            _ => {
                let formula = self.nested(Cursor::implication)?;
                self.expect(")")?;
                formula
            }
        })
    }

    fn call(&mut self, function: &str, start: usize) -> Parsed<Value> {
        let first = self.value()?;
        let arguments = self.list(first)?;
        self.expect(")")?;
        let result = match (function.to_ascii_lowercase().as_str(), &arguments[..]) {
            (name @ ("min" | "max"), _) => Value::extreme(name == "max", arguments.into_vec()),
            (name @ ("floor" | "ceil"), [value]) => value.clone().rounded(name == "ceil"),
            (name @ ("floord" | "ceild"), [value, divisor]) => {
                self.apply(value.clone(), "/", divisor.clone(), start)?.rounded(name == "ceild")
            }
            _ => {
                let error = self.error_from(
                    start,
                    format!("there is no function `{function}` of {} argument(s)", arguments.len()),
                );
                return Err(error.help(
                    "a set may use min, max, floor(a/2), ceil(a/2), floord(a, 2) and ceild(a, 2)",
                ));
            }
        };
        self.located(start, result)
    }

    fn apply(&self, left: Value, operator: &str, right: Value, start: usize) -> Parsed<Value> {
        let result = match (operator, left.as_ratio(), right.as_ratio()) {
            ("*", _, Some((numerator, denominator))) => left.times(numerator, denominator),
            ("*", Some((numerator, denominator)), _) => right.times(numerator, denominator),
            ("*", ..) => return Err(self.not_affine(start, "a product of two variables")),
            (_, _, None) => return Err(self.not_affine(start, "division by a variable")),
            (_, _, Some((0, _))) => return Err(self.error_from(start, "division by zero")),
            ("/", _, Some((numerator, denominator))) => left.times(denominator, numerator),
            (_, _, Some((numerator, denominator))) => {
                let quotient = left
                    .clone()
                    .times(denominator, numerator)
                    .and_then(|ratio| ratio.rounded(false));
                match operator {
                    "//" => quotient,
                    _ => quotient.and_then(|quotient| {
                        left.plus(-1, &quotient.times(numerator, denominator)?)
                    }),
                }
            }
        };
        self.located(start, result)
    }

    fn not_affine(&self, start: usize, what: &str) -> ParseError {
        self.error_from(start, format!("{what} is not affine")).help(
            "multiply and divide by numbers only; give any other quantity a parameter of its own",
        )
    }
}

fn compare(a: &Value, relation: &str, b: &Value) -> Result<Set> {
    match relation {
        "=" => a.equals(b),
        "!=" => either(b.at_least(a, true)?, a.at_least(b, true)?),
        ">=" | ">" => a.at_least(b, relation == ">"),
        _ => b.at_least(a, relation == "<"),
    }
}
