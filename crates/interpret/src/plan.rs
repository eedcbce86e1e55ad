//! A kernel as a tree of loops around typed statements, built once before it runs.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use warpwright_ir::typed::{KernelScope, Literals, Operation, Value, elaborate, elaborate_as};
use warpwright_ir::{
    Action, Callable, Callables, Diagnostic, Expr, Item, Kernel, Name, NameMap, NameSet, Op,
    Result, Shared, Space, Statement, Type, expand_rules, infer_kernel_types, nest,
};

use crate::call::KernelCall;
use crate::copies::{Axis, Copies, copies};
use crate::reduce::Staging;
use crate::scan::{Range, Scan};

pub(crate) struct Plan {
    pub kernel: Kernel,
    pub copies: Copies,
    pub body: Vec<Node>,
    /// The loops of each staged reduction's statement, whose values tell its results apart.
    pub staged: NameMap<(NameSet, Value)>,
}

pub(crate) enum Node {
    /// A sequential loop. It runs as long as any of the `holders` of its bounds needs.
    Loop {
        name: Name,
        range: Range,
        holders: Option<Scan>,
        body: Vec<Node>,
    },
    Run {
        task: Box<Task>,
        scan: Rc<Scan>,
        reductions: Reductions,
    },
}

/// The scan for each list of reduced loops in a task, given the reduced loops around it.
pub(crate) type Reductions = FxHashMap<Vec<Name>, Scan>;

/// A statement with its types.
pub(crate) struct Task {
    pub statement: Shared<Statement>,
    pub within: NameSet,
    pub predicates: Vec<Value>,
    pub work: Work,
}

pub(crate) enum Work {
    /// Stores each result of each value.
    Store {
        places: Vec<Value>,
        values: Vec<Value>,
    },
    /// Adds one term to the staged reduction of this name.
    Accumulate {
        name: Name,
        reduction: Value,
    },
    Call(KernelCall),
}

impl Plan {
    /// The plan of `kernel`, which is called through `callers`.
    pub fn new(kernel: &Kernel, callables: &Callables, callers: &[Name]) -> Result<Plan> {
        let (kernel, callers) = (
            &infer_kernel_types(&expand_rules(kernel)?, callables)?,
            [callers, &[kernel.name]].concat(),
        );
        let mut staging = Staging::new(kernel);
        let scope = KernelScope { kernel, callables };
        for statement in kernel.statements.iter() {
            let task =
                Task::new(&scope, &callers, statement).map_err(|error| statement.blame(error))?;
            staging.add(statement, task);
        }
        let Staging { ordered, mut tasks, staged, .. } = staging;
        let mut builder = Builder {
            space: Space::new(kernel),
            copies: copies(kernel),
            scans: FxHashMap::default(),
        };
        let (mut open, mut blocks) = (NameSet::new(), vec![Vec::new()]);
        for item in nest(&Space::new(&ordered))? {
            let node = match item {
                Item::Enter(name) => {
                    open.insert(name);
                    blocks.push(Vec::new());
                    continue;
                }
                Item::Leave(name) => {
                    open.remove(name);
                    builder.sequential(name, &open, blocks.pop().unwrap_or_default())?
                }
                Item::Run(id) if let Some(task) = tasks.remove(&id) => builder.run(task)?,
                _ => continue,
            };
            blocks.last_mut().ok_or_else(|| Diagnostic::bug("a loop is left twice"))?.push(node);
        }
        Ok(Plan {
            kernel: kernel.clone(),
            copies: builder.copies,
            body: blocks.pop().unwrap_or_default(),
            staged,
        })
    }
}

impl Task {
    /// Barriers and no-ops have no task.
    fn new(
        scope: &KernelScope,
        callers: &[Name],
        statement: &Shared<Statement>,
    ) -> Result<Option<Task>> {
        let work = match &statement.action {
            Action::Barrier { .. } | Action::Nop => return Ok(None),
            Action::Code(_) => {
                return Err(Diagnostic::error(
                    "the interpreter cannot run text in a target's language",
                ));
            }
            Action::Assign { assignee, value, .. } => {
                Work::new(scope, callers, std::slice::from_ref(assignee), value)?
            }
            Action::Call { assignees, value } => Work::new(scope, callers, assignees, value)?,
        };
        let predicates =
            statement.predicates.iter().map(|predicate| elaborate_as(scope, predicate, Type::BOOL));
        let predicates = predicates.collect::<Result<_>>()?;
        Ok(Some(Task {
            statement: statement.clone(),
            within: statement.within.clone(),
            predicates,
            work,
        }))
    }
}

impl Work {
    fn new(
        scope: &KernelScope,
        callers: &[Name],
        assignees: &[Expr],
        value: &Expr,
    ) -> Result<Work> {
        if let Some(Op::Call(name)) = value.op()
            && let Some(Callable::Kernel(callee)) = scope.callables.get(name)
        {
            return Ok(Work::Call(KernelCall::new(
                scope,
                callers,
                callee,
                assignees,
                value.args(),
            )?));
        }
        let places = assignees.iter().map(|place| elaborate(scope, place, Literals::Meeting(None)));
        let places: Vec<Value> = places.collect::<Result<_>>()?;
        let members = value.members().unwrap_or(std::slice::from_ref(value));
        let values = if members.len() == places.len() {
            members
                .iter()
                .zip(&places)
                .map(|(member, place)| elaborate_as(scope, member, place.ty))
                .collect::<Result<_>>()?
        } else {
            vec![elaborate(
                scope,
                value,
                Literals::assigned_to(places.first().map_or(Type::BOOL, |first| first.ty)),
            )?]
        };
        Ok(Work::Store { places, values })
    }

    /// The values that it evaluates in its statement's loops.
    pub fn values_mut(&mut self) -> Vec<&mut Value> {
        match self {
            Work::Store { places, values } => places.iter_mut().chain(values).collect(),
            Work::Accumulate { reduction, .. } => reduction.args.iter_mut().collect(),
            Work::Call(call) => {
                call.operands.iter_mut().map(|operand| &mut operand.value).collect()
            }
        }
    }
}

struct Builder<'k> {
    space: Space<'k>,
    copies: Copies,
    scans: FxHashMap<NameSet, Rc<Scan>>,
}

impl Builder<'_> {
    fn sequential(&self, name: Name, outer: &NameSet, body: Vec<Node>) -> Result<Node> {
        let range = Range::new(&self.space, outer, name)?;
        let holders = self.with_copies(NameSet::new(), range.names().iter());
        let holders =
            (!holders.is_empty()).then(|| Scan::new(&self.space, outer, &self.in_order(&holders)));
        Ok(Node::Loop { name, range, holders: holders.transpose()?, body })
    }

    fn run(&mut self, mut task: Task) -> Result<Node> {
        let mut loops = task.within.clone();
        if let Work::Store { places, .. } = &task.work {
            // A writer that stands outside an axis of its variable writes every copy.
            loops = self.with_copies(loops, places.iter().filter_map(Value::accessed_name));
        }
        if !self.scans.contains_key(&loops) {
            let concurrent = loops
                .iter()
                .filter(|&name| Axis::of(self.space.kernel(), name).is_some())
                .collect();
            let scan = Scan::new(
                &self.space,
                &loops.difference(&concurrent),
                &self.in_order(&concurrent),
            )?;
            self.scans.insert(loops.clone(), Rc::new(scan));
        }
        let mut reductions = Reductions::default();
        if let Work::Call(call) = &mut task.work {
            call.plan_sweeps(&self.space, &loops)?;
        }
        for value in task.work.values_mut().into_iter().chain(&mut task.predicates) {
            self.plan_reductions(value, &loops, &[], &mut reductions)?;
        }
        Ok(Node::Run { task: Box::new(task), scan: self.scans[&loops].clone(), reductions })
    }

    fn plan_reductions(
        &self,
        value: &Value,
        within: &NameSet,
        around: &[Name],
        found: &mut Reductions,
    ) -> Result<()> {
        let Operation::Reduce(reduction) = &value.op else {
            return value
                .args
                .iter()
                .try_for_each(|arg| self.plan_reductions(arg, within, around, found));
        };
        let outer = within.iter().chain(around.iter().copied()).collect();
        let path = [around, &reduction.loops].concat();
        found.insert(path.clone(), Scan::new(&self.space, &outer, &reduction.loops)?);
        value.args.iter().try_for_each(|arg| self.plan_reductions(arg, within, &path, found))
    }

    /// `loops`, and a loop for each other axis along which one of `variables` has copies.
    fn with_copies(&self, mut loops: NameSet, variables: impl Iterator<Item = Name>) -> NameSet {
        for &(axis, name) in variables.filter_map(|variable| self.copies.get(&variable)).flatten() {
            if loops.iter().all(|other| Axis::of(self.space.kernel(), other) != Some(axis)) {
                loops.insert(name);
            }
        }
        loops
    }

    /// `loops` in the order declared.
    fn in_order(&self, loops: &NameSet) -> Vec<Name> {
        let domains = &self.space.kernel().domains;
        let mut loops = loops.to_vec();
        loops.sort_by_key(|&name| domains.place(name));
        loops
    }
}
