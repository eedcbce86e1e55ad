//! One statement or rule.

use warpwright_ir::{Action, Comparison, Expr, Name, Op, Result, Rule, Scope, Type};

use super::lexer::Token;
use super::operands::untupled;
use super::operators::Operands;
use super::{Parser, parse_type};

/// What a line says, up to its attributes.
pub(super) enum Line {
    Action(Action),
    Rule(Name, Rule),
}

/// Temporaries, with their types if given.
type Declarations = Vec<(Name, Option<Type>)>;

impl Parser<'_> {
    /// A statement or a rule. The temporaries that it declares are added to `declares`.
    pub(super) fn line(&mut self, declares: &mut Declarations) -> Result<Line> {
        if self.token == Token::Ellipsis {
            return self.special().map(Line::Action);
        }
        let start = self.start;
        let mut left = Operands::new();
        loop {
            left.push(self.assignee(declares)?);
            if !self.eat(',') || self.token == Token::Assign {
                break;
            }
        }
        let is_call = matches!(&left[..], [only] if matches!(only.op(), Some(Op::Call(_))));
        match self.token {
            Token::Assign => self.assignment(start, untupled(left)).map(Line::Action),
            Token::Define if declares.is_empty() => self.rule(start, &left),
            _ if is_call && (self.at_line_end() || self.at('{')) => {
                Ok(Line::Action(Action::Call { assignees: Vec::new(), value: left.swap_remove(0) }))
            }
            Token::Plus | Token::Minus | Token::Star | Token::Binary(_)
                if self.rest().starts_with('=') =>
            {
                Err(self.unexpected("`=`").help(format!(
                    "write an update as `{0} = {0} {1} …`",
                    left[0],
                    self.word()
                )))
            }
            _ => Err(self.unexpected("`=`")),
        }
    }

    /// `... nop`, `... lbarrier` or `... gbarrier`.
    fn special(&mut self) -> Result<Action> {
        self.advance();
        let action = match self.word() {
            "nop" => Action::Nop,
            "lbarrier" => Action::Barrier { sync: Scope::Local, memory: Scope::Local },
            "gbarrier" => Action::Barrier { sync: Scope::Global, memory: Scope::Global },
            _ => return Err(self.unexpected("`nop`, `lbarrier` or `gbarrier`")),
        };
        self.advance();
        Ok(action)
    }

    /// What stands on the left, after `<>` or `<type>` if it declares a temporary.
    fn assignee(&mut self, declares: &mut Declarations) -> Result<Expr> {
        if self.token != Token::Compare(Comparison::Less) {
            return self.operand();
        }
        let (start, rest) = (self.start, self.rest());
        let length = rest
            .find(['>', '\n'])
            .filter(|&end| rest[end..].starts_with('>'))
            .ok_or_else(|| {
                self.error_here("this `<` has no `>`")
                    .help("declare with `<> t = …` or `<float32> t = …`")
            })?;
        self.advance_past(length + 1);
        let dtype = match rest[..length].trim() {
            "" => None,
            text => Some(parse_type(text).map_err(|error| error.at(&self.since(start), ""))?),
        };
        let assignee = self.operand()?;
        declares.extend(assignee.accessed_name().map(|name| (name, dtype)));
        Ok(assignee)
    }

    fn assignment(&mut self, start: usize, mut assignees: Operands) -> Result<Action> {
        if let Some(wrong) = assignees.iter().find(|assignee| assignee.accessed_name().is_none()) {
            let error = self.error_since(start, format!("nothing can be stored to `{wrong}`"));
            return Err(match wrong.op() {
                Some(Op::Call(_)) => {
                    error.help("index an array with `[…]`; define a rule with `:=`")
                }
                _ => error,
            });
        }
        self.advance();
        let value_start = self.start;
        let mut value = self.expr()?;
        if assignees.len() > 1 && self.eat(',') {
            let members = [value].into_iter().chain(self.exprs()?);
            value = self.limited(value_start, Expr::tuple(members))?;
        }
        let is_sub_array = |expr: &Expr| matches!(expr.op(), Some(Op::SubArray(_)));
        if assignees.len() == 1 && !assignees.iter().chain(value.args()).any(is_sub_array) {
            return Ok(Action::Assign {
                assignee: assignees.swap_remove(0),
                value,
                atomicity: None,
            });
        }
        if !matches!(value.op(), Some(Op::Call(_) | Op::Reduce(_))) {
            let message = "only a call or a reduction can fill several assignees or a sub-array";
            return Err(self.error_since(value_start, message));
        }
        Ok(Action::Call { assignees: assignees.into_vec(), value })
    }

    fn rule(&mut self, start: usize, left: &[Expr]) -> Result<Line> {
        let head = match left {
            [Expr::Var(name)] => Some((*name, Vec::new())),
            [call] if let Some(Op::Call(name)) = call.op() => {
                let parameters: Option<_> = call.args().iter().map(Expr::as_variable).collect();
                parameters.map(|parameters| (*name, parameters))
            }
            _ => None,
        };
        let (name, parameters): (Name, Vec<Name>) = head.ok_or_else(|| {
            self.error_since(start, "a rule starts with its name and the names of its parameters")
                .help("write `f(x, y) := …`; assign with `=`")
        })?;
        if let Some(at) =
            (0..parameters.len()).find(|&at| parameters[..at].contains(&parameters[at]))
        {
            let message = format!("`{name}` has two parameters named `{}`", parameters[at]);
            return Err(self.error_since(start, message));
        }
        self.advance();
        Ok(Line::Rule(name, Rule { parameters, body: self.expr()?, tags: Default::default() }))
    }
}
