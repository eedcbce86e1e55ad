//! Tells when an `#include` is sure to add nothing, because its header's guard is defined by then.
//!
//! Pasting such a header again would be harmless, but headers that include each other would make
//! the text grow exponentially.

use std::collections::{HashMap, HashSet};

/// Follows the directives of a text as it is put together. Files go by their numbers.
#[derive(Default)]
pub(crate) struct Guards {
    /// The branch of each open conditional. A guard's own is that of the conditional around it.
    open: Vec<usize>,
    branches: usize,
    /// The only file that defines each macro, or none if anything else changes it.
    definers: HashMap<String, Option<usize>>,
    /// The branches in which each guarded file has been pasted.
    pasted: HashSet<(usize, usize)>,
    /// Whether the next conditional is a guard.
    expects_guard: bool,
}

/// What keeps a header from being read twice.
pub(crate) enum Guard<'t> {
    Once,
    Macro(&'t str),
}

/// A directive's name, and what follows it.
pub(crate) type Directive<'t> = (&'t str, &'t str);

impl Guards {
    /// Whether `file` has to be pasted here. If so, its directives must come next.
    pub fn admits(&mut self, file: usize, guard: Option<&Guard<'_>>) -> bool {
        let holds = |guard: &&Guard<'_>| match guard {
            Guard::Once => true,
            Guard::Macro(name) => self.definers.get(*name).is_none_or(|it| *it == Some(file)),
        };
        let Some(guard) = guard.filter(holds) else { return true };
        if self.open.iter().chain(&[0]).any(|&branch| self.pasted.contains(&(file, branch))) {
            return false;
        }
        self.pasted.insert((file, self.branch()));
        self.expects_guard = matches!(guard, Guard::Macro(_));
        true
    }

    /// Takes in a directive of `file`, or of the command line.
    pub fn follow(&mut self, file: Option<usize>, (name, rest): Directive<'_>) {
        match name {
            "if" | "ifndef" if std::mem::take(&mut self.expects_guard) => {
                self.open.push(self.branch());
            }
            "if" | "ifdef" | "ifndef" => self.enter_branch(),
            "else" | "elif" | "elifdef" | "elifndef" => {
                self.open.pop();
                self.enter_branch();
            }
            "endif" => _ = self.open.pop(),
            "define" | "undef" => {
                let file = file.filter(|_| name == "define");
                let definer = self.definers.entry(first_word(rest).into()).or_insert(file);
                *definer = definer.filter(|_| *definer == file);
            }
            _ => {}
        }
    }

    fn branch(&self) -> usize {
        self.open.last().copied().unwrap_or(0)
    }

    fn enter_branch(&mut self) {
        self.branches += 1;
        self.open.push(self.branches);
    }
}

impl<'t> Guard<'t> {
    /// The guard of a file, given each of its lines that holds code: its directive, if it is one.
    pub fn of(lines: &[Option<Directive<'t>>]) -> Option<Guard<'t>> {
        if lines.contains(&Some(("pragma", "once"))) {
            return Some(Guard::Once);
        }
        let [Some(test), Some(("define", definition)), inner @ .., Some(("endif", _))] = lines
        else {
            return None;
        };
        let name = match *test {
            ("ifndef", name) => name,
            ("if", test) => test.strip_prefix("!defined")?.trim_matches([' ', '(', ')']),
            _ => return None,
        };
        let depth = inner.iter().flatten().try_fold(0usize, |depth, (name, _)| match *name {
            "if" | "ifdef" | "ifndef" => Some(depth + 1),
            "endif" => depth.checked_sub(1),
            _ => (depth > 0 || !name.starts_with("el")).then_some(depth),
        });
        // A macro with another value is a default, which the compiler may have defined itself.
        let is_flag = matches!(definition.strip_prefix(name)?, "" | " 1");
        (depth == Some(0) && is_flag).then_some(Guard::Macro(name))
    }
}

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
}
