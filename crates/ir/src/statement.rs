//! Statements and what they read and write.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Expr, Name, NameSet, Node, Op, Origin, Shared, Tags};

/// One statement. It runs once for each point of its loops at which its predicates hold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// Its name, unique in the kernel.
    pub id: Name,
    /// What it does.
    pub action: Action,
    /// The loops around it. Those that it reduces over are not among them.
    pub within: NameSet,
    /// Whether inference must leave `within` alone.
    pub within_is_final: bool,
    /// The statements that come first in each iteration of the loops that they share with it.
    pub depends_on: NameSet,
    /// Whether inference must leave `depends_on` alone.
    pub depends_on_is_final: bool,
    /// Conditions, all of which must hold. Each is evaluated only if those before it hold.
    pub predicates: Vec<Expr>,
    /// Statements from which it needs no barrier.
    pub no_sync_with: Vec<(Name, SyncScope)>,
    /// The groups that it belongs to.
    pub groups: NameSet,
    /// It does not run between the first and the last statement of these groups.
    pub conflicts_with_groups: NameSet,
    /// Among statements that are ready, the highest goes first.
    pub priority: i64,
    /// The user's labels.
    pub tags: Tags,
    /// The `for` blocks that it was written in, outermost first.
    pub written_nest: Shared<Vec<WrittenLoop>>,
    /// Its loops as they were when a step parted it from other statements in them, or fused them.
    pub regrouped: Shared<Vec<WrittenLoop>>,
    /// Where it was written.
    #[serde(skip)]
    pub origin: Origin,
}

/// A loop as it once was, such as a `for` block as written, whatever steps have since done to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WrittenLoop {
    /// The loop's name then.
    pub name: Name,
    /// Its value then, in terms of the loops of now.
    pub iteration: Expr,
}

/// What a statement does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Action {
    /// Stores `value`, converted to the assignee's type.
    Assign { assignee: Expr, value: Expr, atomicity: Option<Atomicity> },
    /// Stores each result of a call or a reduction; there may be none.
    Call { assignees: Vec<Expr>, value: Expr },
    /// Text in the target's language.
    Code(Box<Code>),
    /// Makes lanes or groups wait for each other, and orders their accesses to `memory`.
    Barrier { sync: Scope, memory: Scope },
    /// Nothing: a point to hang dependencies on.
    Nop,
}

/// How an assignment is atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Atomicity {
    /// It sets the first value of a variable that others update atomically.
    Init,
    /// Nothing comes between its read of the assignee and its store.
    Update,
}

/// A statement written in the target's language.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    /// The text.
    pub text: String,
    /// Index values that the text uses, with its names for them.
    pub bindings: Vec<(Name, Expr)>,
    /// The variables that it reads.
    pub reads: NameSet,
    /// What it writes.
    pub assignees: Vec<Expr>,
}

/// One group, or all of them; also the memory that they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Scope {
    Local,
    Global,
}

/// The barriers that a `nosync` waives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum SyncScope {
    Local,
    Global,
    Any,
}

/// A use of a name in a statement. The name may be a variable, a loop or a symbol.
#[derive(Clone, Copy, Debug)]
pub struct Access<'a> {
    /// The name used.
    pub name: Name,
    /// One index for each axis. `None` may touch any element: a bare name or a flat index.
    pub indices: Option<&'a [Expr]>,
    /// Whether it has a flat index: `a[[i]]`.
    pub is_flat: bool,
    /// Whether it stores.
    pub is_write: bool,
    /// The loops of the reductions and sub-arrays around it.
    pub inner_loops: &'a [Name],
    /// Whether it lies in an operand that `if`, `and` or `or` may skip.
    pub is_conditional: bool,
}

impl Statement {
    /// A statement in no loop, with no attributes.
    pub fn new(id: Name, action: Action) -> Statement {
        Statement {
            id,
            action,
            within: NameSet::new(),
            within_is_final: false,
            depends_on: NameSet::new(),
            depends_on_is_final: false,
            predicates: Vec::new(),
            no_sync_with: Vec::new(),
            groups: NameSet::new(),
            conflicts_with_groups: NameSet::new(),
            priority: 0,
            tags: Tags::default(),
            written_nest: Shared::default(),
            regrouped: Shared::default(),
            origin: Origin::default(),
        }
    }

    /// `assignee = value`, in no loop.
    pub fn assign(id: Name, assignee: Expr, value: Expr) -> Statement {
        Statement::new(id, Action::Assign { assignee, value, atomicity: None })
    }

    /// What it stores to.
    pub fn assignees(&self) -> &[Expr] {
        match &self.action {
            Action::Assign { assignee, .. } => std::slice::from_ref(assignee),
            Action::Call { assignees, .. } => assignees,
            Action::Code(code) => &code.assignees,
            Action::Barrier { .. } | Action::Nop => &[],
        }
    }

    /// Whether it stores to a member or a lane, and leaves the rest of that element as it was.
    pub fn stores_to_member(&self) -> bool {
        self.assignees().iter().any(|assignee| matches!(assignee.op(), Some(Op::Field(_))))
    }

    /// The right-hand side.
    pub fn value(&self) -> Option<&Expr> {
        match &self.action {
            Action::Assign { value, .. } | Action::Call { value, .. } => Some(value),
            _ => None,
        }
    }

    /// The variables that it stores to.
    pub fn written(&self) -> impl Iterator<Item = Name> {
        self.assignees().iter().filter_map(Expr::accessed_name)
    }

    /// Its predicates, assignees, right-hand side and index bindings.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let bindings = if let Action::Code(code) = &self.action { &code.bindings[..] } else { &[] };
        let bound = bindings.iter().map(|(_, value)| value);
        self.predicates.iter().chain(self.assignees()).chain(self.value()).chain(bound)
    }

    /// The expressions of [`Statement::exprs`], to change.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let (assignees, value, bindings): (&mut [Expr], _, &mut [(Name, Expr)]) =
            match &mut self.action {
                Action::Assign { assignee, value, .. } => {
                    (std::slice::from_mut(assignee), Some(value), &mut [])
                }
                Action::Call { assignees, value } => (assignees, Some(value), &mut []),
                Action::Code(code) => (&mut code.assignees, None, &mut code.bindings),
                Action::Barrier { .. } | Action::Nop => (&mut [], None, &mut []),
            };
        let bound = bindings.iter_mut().map(|(_, value)| value);
        self.predicates.iter_mut().chain(assignees).chain(value).chain(bound)
    }

    /// Replaces names in every expression and in the written nest. `within` and the loop lists of
    /// reductions are the caller's to change.
    pub fn substitute(&mut self, replacement: &dyn Fn(Name) -> Option<Expr>) {
        for expr in self.exprs_mut() {
            *expr = expr.substitute(replacement);
        }
        self.substitute_in_written_nest(replacement);
    }

    /// Keeps the written nest true when a step expresses old loops through new ones.
    pub fn substitute_in_written_nest(&mut self, replacement: &dyn Fn(Name) -> Option<Expr>) {
        for loops in [&mut self.written_nest, &mut self.regrouped] {
            for position in 0..loops.len() {
                let iteration = loops[position].iteration.substitute(replacement);
                if iteration != loops[position].iteration {
                    loops[position].iteration = iteration;
                }
            }
        }
    }

    /// The values of its written and regrouped loops, in terms of the loops of now.
    pub fn former_values(&self) -> impl Iterator<Item = &Expr> {
        self.written_nest.iter().chain(self.regrouped.iter()).map(|former| &former.iteration)
    }

    /// Visits each use of a name. It does not look into rules: [expand](crate::expand_rules) them first.
    pub fn for_each_access(&self, visit: &mut dyn FnMut(Access<'_>)) {
        let mut walk = AccessWalk { inner_loops: Vec::new(), visit };
        let (before, assignees) = (self.predicates.len(), self.assignees().len());
        for (position, expr) in self.exprs().enumerate() {
            walk.expr(expr, (before..before + assignees).contains(&position), false);
        }
        if let Action::Code(code) = &self.action {
            code.reads.iter().for_each(|name| walk.report(name, None, false, false));
        }
    }

    /// The names that it reads, loops among them. It does not look into rules.
    pub fn read(&self) -> NameSet {
        let mut names = Vec::new();
        self.for_each_access(&mut |access| names.extend((!access.is_write).then_some(access.name)));
        names.into()
    }

    /// The loops that it reduces over. It does not look into rules.
    pub fn reduced_loops(&self) -> NameSet {
        let mut loops = NameSet::new();
        self.exprs().for_each(|expr| {
            expr.for_each_reduction(&mut |reduction, _| {
                loops.extend(reduction.loops.iter().copied())
            })
        });
        loops
    }

    /// Whether the user waived barriers of this scope between it and the statement `other`.
    pub fn waives_sync(&self, other: Name, scope: Scope) -> bool {
        let wanted = if scope == Scope::Local { SyncScope::Local } else { SyncScope::Global };
        self.no_sync_with
            .iter()
            .any(|&(id, waived)| id == other && (waived == wanted || waived == SyncScope::Any))
    }

    /// Places `error` in this statement: at the name that its message quotes first, if that is here.
    pub fn blame(&self, error: Diagnostic) -> Diagnostic {
        if error.has_place() || self.origin.is_known() {
            error.within(&self.origin, format!("in statement `{}`", self.id))
        } else {
            error.note(format!("in statement `{}`: {:.200}", self.id, self.action.to_string()))
        }
    }
}

struct AccessWalk<'v> {
    inner_loops: Vec<Name>,
    visit: &'v mut dyn FnMut(Access<'_>),
}

impl AccessWalk<'_> {
    /// `node` names it, unless the name is bare.
    fn report(&mut self, name: Name, node: Option<&Node>, is_write: bool, is_conditional: bool) {
        (self.visit)(Access {
            name,
            indices: node.filter(|node| matches!(node.op(), Op::Subscript(_))).map(Node::args),
            is_flat: node.is_some_and(|node| matches!(node.op(), Op::FlatSubscript(_))),
            is_write,
            inner_loops: &self.inner_loops,
            is_conditional,
        });
    }

    fn expr(&mut self, expr: &Expr, is_write: bool, is_conditional: bool) {
        let node = match expr {
            Expr::Var(name) => return self.report(*name, None, is_write, is_conditional),
            Expr::Node(node) => node,
            Expr::Int(_) | Expr::Float(_) => return,
        };
        let outer_loops = self.inner_loops.len();
        match node.op() {
            Op::Subscript(name) | Op::FlatSubscript(name) | Op::Tagged(name) => {
                self.report(*name, Some(node), is_write, is_conditional)
            }
            Op::Reduce(_) | Op::SubArray(_) => self.inner_loops.extend(expr.own_loops()),
            _ => {}
        }
        let passes_write = is_write && matches!(node.op(), Op::Field(_) | Op::SubArray(_));
        let skips = matches!(node.op(), Op::If | Op::And | Op::Or);
        for (position, arg) in node.args().iter().enumerate() {
            self.expr(arg, passes_write, is_conditional || (skips && position > 0));
        }
        self.inner_loops.truncate(outer_loops);
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Action::Assign { assignee, value, .. } => write!(f, "{assignee} = {value}"),
            Action::Call { assignees, value } if assignees.is_empty() => value.fmt(f),
            Action::Call { assignees, value } => {
                let assignees: Vec<String> = assignees.iter().map(Expr::to_string).collect();
                write!(f, "{} = {value}", assignees.join(", "))
            }
            Action::Code(code) => f.write_str(code.text.trim()),
            Action::Barrier { sync: Scope::Local, .. } => f.write_str("... lbarrier"),
            Action::Barrier { sync: Scope::Global, .. } => f.write_str("... gbarrier"),
            Action::Nop => f.write_str("... nop"),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Scope::Local { "local" } else { "global" })
    }
}
