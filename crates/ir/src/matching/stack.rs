//! Queries on the way from a statement, through uses of rules, to an expression.

use std::fmt;
use std::str::FromStr;

use super::{Match, ask};
use crate::{Diagnostic, Expr, Foreign, Kernel, Name, Result, Statement, Tags};

/// A query such as `id:store > ... > id:flux$`: a statement, then the rules that lead to a place.
/// It also selects everything deeper, unless it ends with `$`. The default selects everything.
#[derive(Clone, Debug, Default)]
pub struct StackMatch {
    /// What the statement and each use must be, outermost first.
    pub parts: Vec<StackPart>,
}

/// One part of a [`StackMatch`].
#[derive(Clone, Debug)]
pub enum StackPart {
    /// One statement or use.
    One(Match),
    /// `...`: any number of them.
    Any,
    /// `$`: no more of them.
    End,
    /// The user's [`Matcher`](super::Matcher) sees the whole stack, and decides.
    Callback(Foreign),
}

/// A use of a rule.
#[derive(Clone, Debug)]
pub struct RuleUse {
    /// The rule's name.
    pub rule: Name,
    /// The tags on this use.
    pub tags: Tags,
}

impl RuleUse {
    /// The use of `rule` that `expr` is.
    pub fn new(rule: Name, expr: &Expr) -> RuleUse {
        let tags = expr.as_node().and_then(|node| node.tags()).cloned().unwrap_or_default();
        RuleUse { rule, tags }
    }
}

impl StackMatch {
    /// Whether it selects the place in `statement` that `uses` lead to, outermost first.
    pub fn matches(
        &self,
        kernel: &Kernel,
        statement: &Statement,
        uses: &[RuleUse],
    ) -> Result<bool> {
        matches_from(&self.parts, 0, kernel, statement, uses)
    }

    /// Whether it plainly selects everything.
    pub fn is_all(&self) -> bool {
        self.parts.iter().all(|part| matches!(part, StackPart::Any))
    }

    /// Whether it may select `statement` or some place in it.
    pub fn may_reach(&self, kernel: &Kernel, statement: &Statement) -> Result<bool> {
        match self.parts.first() {
            Some(StackPart::One(query)) => query.matches(kernel, statement),
            _ => Ok(true),
        }
    }
}

/// Whether `parts` fit the stack from `level` on. The statement is level 0.
fn matches_from(
    parts: &[StackPart],
    mut level: usize,
    kernel: &Kernel,
    statement: &Statement,
    uses: &[RuleUse],
) -> Result<bool> {
    for (position, part) in parts.iter().enumerate() {
        match part {
            StackPart::One(query) => {
                if level > uses.len() || !query.matches_last(kernel, statement, &uses[..level])? {
                    return Ok(false);
                }
                level += 1;
            }
            StackPart::Any => {
                for start in level..=uses.len() + 1 {
                    if matches_from(&parts[position + 1..], start, kernel, statement, uses)? {
                        return Ok(true);
                    }
                }
                return Ok(false);
            }
            StackPart::End => return Ok(level > uses.len()),
            StackPart::Callback(matcher) => return ask(matcher, kernel, statement, uses),
        }
    }
    Ok(true)
}

impl From<Match> for StackMatch {
    fn from(query: Match) -> StackMatch {
        match query {
            Match::All => StackMatch::default(),
            query => StackMatch { parts: vec![StackPart::One(query)] },
        }
    }
}

impl FromStr for StackMatch {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<StackMatch> {
        let text = text.trim();
        if text.is_empty() {
            return Ok(StackMatch::default());
        }
        let open = text.strip_suffix('$');
        let part = |text: &str| match text.trim() {
            "..." => Ok(StackPart::Any),
            text => text.parse().map(StackPart::One),
        };
        let mut parts = open.unwrap_or(text).split('>').map(part).collect::<Result<Vec<_>>>()?;
        parts.dedup_by(|a, b| matches!((a, b), (StackPart::Any, StackPart::Any)));
        parts.extend(open.map(|_| StackPart::End));
        Ok(StackMatch { parts })
    }
}

impl fmt::Display for StackMatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, part) in self.parts.iter().enumerate() {
            let separator = if position == 0 { "" } else { " > " };
            match part {
                StackPart::One(query) => write!(f, "{separator}{query}")?,
                StackPart::Any => write!(f, "{separator}...")?,
                StackPart::End => f.write_str(" $")?,
                StackPart::Callback(matcher) => write!(f, "{separator}<{matcher:?}>")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Action;

    #[test]
    fn parts_fit_the_stack_from_the_statement_inwards() {
        let kernel = Kernel::new("k".into());
        let statement = Statement::new("store".into(), Action::Nop);
        let uses = ["f", "g"].map(|rule| RuleUse { rule: rule.into(), tags: Tags::default() });
        for (text, depths) in [
            ("", [true, true, true]),
            ("id:store", [true, true, true]),
            ("id:store$", [true, false, false]),
            ("id:store > id:f", [false, true, true]),
            ("... > id:f $", [false, true, false]),
            ("id:st* > ... > id:g", [false, false, true]),
            ("id:f", [false, false, false]),
        ] {
            let query: StackMatch = text.parse().unwrap();
            let query: StackMatch = query.to_string().parse().unwrap();
            let found = [0, 1, 2].map(|n| query.matches(&kernel, &statement, &uses[..n]).unwrap());
            assert_eq!(found, depths, "{text}");
        }
    }
}
