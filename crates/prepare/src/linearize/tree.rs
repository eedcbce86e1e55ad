//! A linearization as a tree.

use warpwright_ir::{Action, BarrierItem, FreshNames, Item, Kernel, LoopTag, Name, NameMap, Scope};

use crate::helpers::outermost_first;

/// A part of a linearization.
pub(super) enum Node {
    /// The statement at this position.
    Run(usize),
    Barrier(BarrierItem),
    Loop(Name, Vec<Node>),
    /// A sub-kernel.
    Call(Vec<Node>),
}

impl Node {
    /// Whether `test` accepts it or anything in it.
    pub fn any(&self, test: &mut impl FnMut(&Node) -> bool) -> bool {
        test(self) || self.body().iter().any(|node| node.any(test))
    }

    pub fn body(&self) -> &[Node] {
        match self {
            Node::Loop(_, body) | Node::Call(body) => body,
            Node::Run(_) | Node::Barrier(_) => &[],
        }
    }

    /// Appends each loop in it, with its body.
    pub fn collect_loops<'n>(&'n self, loops: &mut Vec<(Name, &'n [Node])>) {
        if let Node::Loop(name, body) = self {
            loops.push((*name, body));
        }
        self.body().iter().for_each(|node| node.collect_loops(loops));
    }

    /// Whether it is or holds a barrier for all groups.
    pub fn has_global_barrier(&self) -> bool {
        self.any(
            &mut |node| matches!(node, Node::Barrier(barrier) if barrier.sync == Scope::Global),
        )
    }
}

/// The tree for what `nest` gives. A barrier is met whether or not its predicates hold, because all
/// lanes must reach it.
pub(super) fn build(kernel: &Kernel, items: &[Item], positions: &NameMap<usize>) -> Vec<Node> {
    let (mut body, mut outer) = (Vec::new(), Vec::new());
    for item in items {
        match item {
            Item::Enter(_) => outer.push(std::mem::take(&mut body)),
            Item::Leave(name) => {
                let inner = std::mem::replace(&mut body, outer.pop().unwrap_or_default());
                body.push(Node::Loop(*name, inner));
            }
            Item::Run(id) => body.push(match kernel.statements[positions[id]].action {
                Action::Barrier { sync, memory } => Node::Barrier(BarrierItem {
                    sync,
                    memory,
                    comment: id.to_string(),
                    statement: Some(*id),
                }),
                _ => Node::Run(positions[id]),
            }),
            _ => {}
        }
    }
    body
}

/// Wraps what lies between global barriers in sub-kernels. Stretches that do nothing are dropped.
pub(super) fn split_into_calls(kernel: &Kernel, nodes: Vec<Node>) -> Vec<Node> {
    let mut host = split(kernel, nodes);
    if !host.iter().any(|node| node.any(&mut |node| matches!(node, Node::Call(_)))) {
        host.insert(0, Node::Call(Vec::new()));
    }
    host
}

fn split(kernel: &Kernel, nodes: Vec<Node>) -> Vec<Node> {
    let close = |stretch: Vec<Node>, host: &mut Vec<Node>| {
        let mut acts = |node: &Node| match node {
            Node::Run(position) => kernel.statements[*position].action != Action::Nop,
            node => matches!(node, Node::Barrier(_)),
        };
        if stretch.iter().any(|node| node.any(&mut acts)) {
            host.push(Node::Call(stretch));
        }
    };
    let (mut host, mut stretch) = (Vec::new(), Vec::new());
    for node in nodes {
        if node.has_global_barrier() {
            close(std::mem::take(&mut stretch), &mut host);
            host.push(if let Node::Loop(name, body) = node {
                Node::Loop(name, split(kernel, body))
            } else {
                node
            });
        } else {
            stretch.push(node);
        }
    }
    close(stretch, &mut host);
    host
}

/// The positions of the statements of each sub-kernel, in order.
pub(super) fn calls(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut calls: Vec<Vec<usize>> = Vec::new();
    for node in nodes {
        node.any(&mut |node| {
            match (node, calls.last_mut()) {
                (Node::Call(_), _) => calls.push(Vec::new()),
                (Node::Run(position), Some(call)) => call.push(*position),
                _ => {}
            }
            false
        });
    }
    calls
}

/// The items for `nodes`, with each statement inside its own `ilp` and `vec` loops.
pub(super) fn flatten(kernel: &Kernel, nodes: &[Node]) -> Vec<Item> {
    let mut flattener = Flattener {
        kernel,
        names: FreshNames::default(),
        items: Vec::with_capacity(kernel.statements.len() + 2),
    };
    flattener.body(nodes);
    flattener.items
}

struct Flattener<'k> {
    kernel: &'k Kernel,
    names: FreshNames,
    items: Vec<Item>,
}

impl Flattener<'_> {
    fn body(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Run(position) => self.run(*position),
                Node::Barrier(barrier) => self.items.push(Item::Barrier(barrier.clone())),
                Node::Loop(name, body) => {
                    self.between(Item::Enter(*name), body, Item::Leave(*name))
                }
                Node::Call(body) => {
                    let name = self.names.fresh(&self.kernel.name);
                    self.between(Item::Call(name), body, Item::Return(name));
                }
            }
        }
    }

    fn between(&mut self, open: Item, body: &[Node], close: Item) {
        self.items.push(open);
        self.body(body);
        self.items.push(close);
    }

    fn run(&mut self, position: usize) {
        let (kernel, statement) = (self.kernel, &self.kernel.statements[position]);
        let own = statement
            .within
            .iter()
            .filter(|&name| kernel.loop_tag(name).is_some_and(LoopTag::is_per_statement));
        let loops = outermost_first(kernel, own);
        self.items.extend(loops.iter().copied().map(Item::Enter));
        self.items.push(Item::Run(statement.id));
        self.items.extend(loops.into_iter().rev().map(Item::Leave));
    }
}
