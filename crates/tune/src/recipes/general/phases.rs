//! Cuts a kernel into launches, and decides which temporaries they share.

use warpwright_ir::{Name, NameMap, NameSet, ReductionOp};

use crate::{Form, Node, Request};

/// A launch inside a host loop must have this many parallel iterations to be worth its cost.
const FEWEST_REPEATED_POINTS: i64 = 64;

/// A reduction outside all parallel loops is shared among groups from this many terms on.
const FEWEST_SHARED_TERMS: i64 = 1 << 14;

/// The launches of a kernel, in order.
pub(super) struct Plan<'r> {
    pub phases: Vec<Phase<'r>>,
    /// The temporaries of which each parallel iteration has its own.
    pub private: NameSet,
    /// Those that pass values between launches, or that parallel iterations fill together.
    pub shared: NameSet,
}

/// One launch.
pub(crate) struct Phase<'r> {
    /// The sequential loops around it, outermost first.
    pub host: Vec<Name>,
    /// What it runs: one node, unless nothing in it is parallel.
    pub nodes: Vec<&'r Node>,
    /// Its parallel loops, which hold all its statements.
    pub parallel: Vec<Name>,
    /// Otherwise, the loop of a long reduction that groups share.
    pub reduced: Option<Name>,
}

impl<'r> Plan<'r> {
    /// The plan, unless nothing would run in parallel.
    pub fn new(request: &'r Request, splits_reductions: bool) -> Option<Plan<'r>> {
        let mut cutter = Cutter { form: &request.form, splits_reductions, single: NameSet::new() };
        loop {
            let phases = cutter.cut(&request.form.tree, &[]);
            let (private, shared) = roles(request, &phases);
            // A temporary cannot be private here and shared there, so the loops that copy it stay in order.
            let disputed = private.intersection(&shared);
            if disputed.is_empty() {
                return phases.iter().any(Phase::is_parallel).then_some(Plan {
                    phases,
                    private,
                    shared,
                });
            }
            cutter.single.extend(&disputed);
        }
    }
}

impl Phase<'_> {
    pub fn is_parallel(&self) -> bool {
        !self.parallel.is_empty() || self.reduced.is_some()
    }
}

struct Cutter<'r> {
    form: &'r Form,
    splits_reductions: bool,
    /// The temporaries that may have no copies.
    single: NameSet,
}

impl<'r> Cutter<'r> {
    fn cut(&self, nodes: &'r [Node], host: &[Name]) -> Vec<Phase<'r>> {
        let mut phases: Vec<Phase> = Vec::new();
        for phase in nodes.iter().flat_map(|node| self.cut_node(node, host)) {
            match phases.last_mut() {
                Some(last)
                    if !last.is_parallel() && !phase.is_parallel() && last.host == phase.host =>
                {
                    last.nodes.extend(phase.nodes)
                }
                _ => phases.push(phase),
            }
        }
        phases
    }

    fn cut_node(&self, node: &'r Node, host: &[Name]) -> Vec<Phase<'r>> {
        let whole = |parallel, reduced| {
            vec![Phase { host: host.to_vec(), nodes: vec![node], parallel, reduced }]
        };
        let (name, inside) = match node {
            Node::Statement(position) => return whole(Vec::new(), self.long_reduction(*position)),
            Node::Loop(name, inside) => (*name, inside),
        };
        let parallel: Vec<Name> =
            node.band().into_iter().filter(|&it| self.is_free(it, host)).collect();
        let points = self.form.points(parallel.iter().copied());
        let is_wide = points >= FEWEST_REPEATED_POINTS;
        if !parallel.is_empty() && is_wide {
            return whole(parallel, None);
        }
        let deeper = match self.form.loop_form(name).is_bounded {
            true => self.cut(inside, &[host, &[name]].concat()),
            false => Vec::new(),
        };
        // A few parallel iterations out here beat many inside only if they lose little parallelism.
        if deeper.iter().any(Phase::is_parallel) && (parallel.is_empty() || points < 4) {
            return deeper;
        }
        whole(if host.is_empty() { parallel } else { Vec::new() }, None)
    }

    /// Whether the loop is parallel inside the loops `host`.
    fn is_free(&self, name: Name, host: &[Name]) -> bool {
        let found = self.form.loop_form(name);
        let ordered = found.parallel_within.as_ref();
        ordered.is_some_and(|ordered| ordered.iter().all(|outer| host.contains(&outer)))
            && found.private.intersection(&self.single).is_empty()
    }

    /// The longest loop of the statement's only reduction, if that is worth sharing.
    fn long_reduction(&self, position: usize) -> Option<Name> {
        let statement = &self.form.statements[position];
        let [reduction] = &statement.reductions[..] else { return None };
        let has_order = matches!(reduction.op, ReductionOp::Segmented(_)) || reduction.simultaneous;
        let is_long = self.form.points(statement.reduced_loops()) >= FEWEST_SHARED_TERMS;
        let bounded = statement.reduced_loops().filter(|&it| self.form.loop_form(it).is_bounded);
        let longest = bounded.max_by_key(|&name| self.form.length(name));
        longest.filter(|_| self.splits_reductions && is_long && !has_order)
    }
}

/// The temporaries that must be private, and those that must be shared.
fn roles(request: &Request, phases: &[Phase]) -> (NameSet, NameSet) {
    let (mut private, mut shared) = (Vec::new(), Vec::new());
    let mut last_sequential_use = NameMap::<usize>::default();
    for (number, phase) in phases.iter().enumerate() {
        for node in &phase.nodes {
            let (loops, own) = match node {
                Node::Loop(name, _) => (&phase.parallel[..], Some(request.form.loop_form(*name))),
                Node::Statement(_) => (&[][..], None),
            };
            for name in &temporaries_in(request, node) {
                let is_copied = |&it: &Name| request.form.loop_form(it).private.contains(name);
                if loops.iter().any(is_copied) {
                    private.push(name);
                } else if phase.is_parallel() {
                    shared.push(name);
                } else if !own.is_some_and(|own| own.private.contains(name)) {
                    let earlier = last_sequential_use.insert(name, number);
                    let is_passed =
                        !phase.host.is_empty() || earlier.is_some_and(|it| it != number);
                    shared.extend(is_passed.then_some(name));
                }
            }
        }
    }
    (private.into(), shared.into())
}

/// The temporaries that the node uses and the kernel changes, in its statements or in their bounds.
fn temporaries_in(request: &Request, node: &Node) -> NameSet {
    let kernel = request.kernel();
    let mut names = Vec::new();
    for position in node.statements() {
        kernel.statements[position].for_each_access(&mut |access| names.push(access.name));
        let statement = &request.form.statements[position];
        let loops = statement.all_loops();
        let computed = loops.filter(|&name| !request.form.loop_form(name).is_bounded);
        let homes = computed.filter_map(|name| kernel.domains.home(name));
        names.extend(homes.flat_map(|home| kernel.domains[home].parameters()));
    }
    let is_changed = |name| kernel.temporaries.get(name)?.as_temporary().map(|it| !it.read_only);
    names.into_iter().filter(|&name| is_changed(name) == Some(true)).collect()
}
