//! The order of execution, as an indented list.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use warpwright_ir::{Item, Kernel, LoopTag, Name, Scope, Sizes, Space};

use crate::units::grouped;

/// A line of the loop tree.
#[derive(Clone, Debug, Serialize)]
pub struct TreeLine {
    /// How many launches and loops are around it.
    pub depth: usize,
    /// What it is.
    #[serde(flatten)]
    pub node: TreeNode,
}

/// A part of the loop tree.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum TreeNode {
    /// A sub-kernel. Its group and lane loops come first in it, with nothing inside them.
    Launch {
        name: Name,
    },
    /// A loop. `values` is how many lie between its least and its greatest, unless data decides that.
    Loop {
        name: Name,
        tag: Option<LoopTag>,
        values: Option<i64>,
    },
    Statement {
        id: Name,
        text: String,
    },
    Barrier {
        scope: Scope,
        reason: String,
    },
}

pub(super) fn loop_tree(kernel: &Kernel, sizes: &Sizes) -> Vec<TreeLine> {
    let (space, positions) = (Space::new(kernel), kernel.statement_positions());
    let items = kernel.linearization.as_deref().map_or(&[][..], |items| items);
    let statement = |id: &Name| &kernel.statements[positions[id]];
    let loop_node = |name: Name| {
        let values = space.extent(name).ok().and_then(|extent| {
            let limits = extent.limits.iter().filter_map(|limit| limit.eval(&|it| sizes.get(it)));
            Some(limits.min()?.max(0))
        });
        TreeNode::Loop { name, tag: kernel.loop_tag(name), values }
    };
    let (mut lines, mut depth) = (Vec::new(), 0);
    for (position, item) in items.iter().enumerate() {
        let mut add = |depth, node| lines.push(TreeLine { depth, node });
        match item {
            Item::Call(name) => {
                add(depth, TreeNode::Launch { name: *name });
                depth += 1;
                let inside =
                    items[position..].iter().take_while(|it| !matches!(it, Item::Return(_)));
                let ids =
                    inside.filter_map(|it| if let Item::Run(id) = it { Some(id) } else { None });
                let tagged = (ids.flat_map(|id| &statement(id).within))
                    .filter_map(|name| Some((kernel.loop_tag(name)?, name)));
                let hardware: BTreeSet<_> = tagged.filter(|(tag, _)| tag.is_hardware()).collect();
                hardware.into_iter().for_each(|(_, name)| add(depth, loop_node(name)));
            }
            Item::Enter(name) => {
                add(depth, loop_node(*name));
                depth += 1;
            }
            Item::Return(_) | Item::Leave(_) => depth -= 1,
            Item::Run(id) => {
                let conditions = statement(id).predicates.iter().map(|it| format!("if {it}: "));
                let text = conditions.chain([statement(id).action.to_string()]).collect();
                add(depth, TreeNode::Statement { id: *id, text });
            }
            Item::Barrier(barrier) => add(
                depth,
                TreeNode::Barrier { scope: barrier.sync, reason: barrier.comment.clone() },
            ),
        }
    }
    lines
}

impl fmt::Display for TreeLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&"  ".repeat(self.depth))?;
        match &self.node {
            TreeNode::Launch { name } => write!(f, "launch {name}"),
            TreeNode::Loop { name, tag, values } => {
                let word = if tag.is_some_and(LoopTag::is_hardware) { "parallel" } else { "for" };
                write!(f, "{word} {name}")?;
                tag.iter().try_for_each(|tag| write!(f, " ({tag})"))?;
                match values {
                    Some(values) => write!(f, " × {}", grouped((*values).into())),
                    None => f.write_str(" × as data decides"),
                }
            }
            TreeNode::Statement { id, text } => write!(f, "{text}  {{id={id}}}"),
            TreeNode::Barrier { scope, reason } => write!(f, "{scope} barrier: {reason}"),
        }
    }
}
