//! How a kernel's loops nest.

use warpwright_ir::{Item, Name, Result, Space, nest};

/// A loop with its contents, or a statement.
#[derive(Clone, Debug)]
pub enum Node {
    /// The loop of this name.
    Loop(Name, Vec<Node>),
    /// The statement at this position in the kernel and in its form.
    Statement(usize),
}

impl Node {
    /// The loops that hold all of its statements, outermost first.
    pub fn band(&self) -> Vec<Name> {
        let (mut band, mut contents) = (Vec::new(), std::slice::from_ref(self));
        while let [Node::Loop(name, inside)] = contents {
            band.push(*name);
            contents = inside;
        }
        band
    }

    /// What lies within those loops.
    pub fn contents(&self) -> &[Node] {
        match self {
            Node::Loop(_, inside) => match &inside[..] {
                [only @ Node::Loop(..)] => only.contents(),
                _ => inside,
            },
            Node::Statement(_) => std::slice::from_ref(self),
        }
    }

    /// The positions of its statements, in the order of execution.
    pub fn statements(&self) -> Vec<usize> {
        match self {
            Node::Loop(_, inside) => inside.iter().flat_map(Node::statements).collect(),
            Node::Statement(position) => vec![*position],
        }
    }
}

/// The outermost nodes, and for each statement the sequential loops around it.
pub(super) fn build(space: &Space) -> Result<(Vec<Node>, Vec<Vec<Name>>)> {
    let positions = space.kernel().statement_positions();
    let mut nests = vec![Vec::new(); positions.len()];
    let (mut open, mut outer_levels, mut level) = (Vec::new(), Vec::new(), Vec::new());
    for item in nest(space)? {
        match item {
            Item::Enter(name) => {
                open.push(name);
                outer_levels.push(std::mem::take(&mut level));
            }
            Item::Leave(name) => {
                open.pop();
                let inside = std::mem::replace(&mut level, outer_levels.pop().unwrap_or_default());
                level.push(Node::Loop(name, inside));
            }
            Item::Run(id) => {
                nests[positions[&id]].clone_from(&open);
                level.push(Node::Statement(positions[&id]));
            }
            Item::Call(_) | Item::Return(_) | Item::Barrier(_) => {}
        }
    }
    Ok((level, nests))
}
