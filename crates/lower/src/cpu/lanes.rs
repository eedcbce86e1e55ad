//! Where the loops over lanes go.

use warpwright_ir::{Action, Diagnostic, LoopTag, Name, Result, Statement};

use crate::grid::Grid;
use crate::outline::{self, Nest, Node, Shape};
use crate::routine::Lowerer;
use crate::{Input, LoopHint};

/// The outline with a loop for each lane axis around every statement.
pub(crate) fn add_lane_loops<'k>(
    input: &Input,
    shapes: &[Shape],
    grid: &Grid,
    mut body: Vec<Node<'k>>,
) -> Result<Vec<Node<'k>>> {
    // The user's text names private variables as they are declared, so those must stay single.
    let has_text = outline::statements(&body)
        .iter()
        .any(|statement| matches!(statement.action, Action::Code(_)));
    let axes: Vec<u8> = (0..grid.lanes.len() as u8)
        .filter(|&axis| grid.loops.iter().any(|(_, tag, _)| *tag == LoopTag::Lane(axis)))
        .collect();
    for &axis in axes.iter().rev() {
        let on_axis = |shape: &Shape| {
            let found = shape
                .loops
                .iter()
                .find(|&name| input.kernel.loop_tag(name) == Some(LoopTag::Lane(axis)));
            found.ok_or_else(|| {
                Diagnostic::bug(format!(
                    "a statement in the loops {} does not use l.{axis}",
                    shape.loops
                ))
            })
        };
        let loops = shapes.iter().map(on_axis).collect::<Result<_>>()?;
        body = Placer {
            input,
            shapes,
            loops,
            goes_inside: axis == axes[0] && !has_text && !input.has_vectors,
        }
        .block(body)?;
    }
    Ok(body)
}

struct Placer<'a> {
    input: &'a Input<'a>,
    shapes: &'a [Shape<'a>],
    /// Each shape's loop on this axis.
    loops: Vec<Name>,
    /// Whether this is the SIMD axis, which goes inside sequential loops.
    goes_inside: bool,
}

impl Placer<'_> {
    fn block<'k>(&self, nodes: Vec<Node<'k>>) -> Result<Vec<Node<'k>>> {
        let mut placed = Vec::with_capacity(nodes.len());
        let mut stretch: Option<(Name, Vec<Node>)> = None;
        for node in nodes {
            let around = self.loop_around(&node)?;
            if let Some((name, body)) = stretch.take_if(|(name, _)| Some(*name) != around) {
                placed.push(self.lane_loop(name, body));
            }
            match (around, node) {
                (Some(name), node) => stretch.get_or_insert((name, Vec::new())).1.push(node),
                (None, Node::Loop(nest)) => {
                    let mut rebuilt = Nest::new(nest.name, self.block(nest.body)?);
                    rebuilt.inner.extend(&nest.inner);
                    placed.push(Node::Loop(rebuilt))
                }
                (None, barrier) => placed.push(barrier),
            }
        }
        placed.extend(stretch.map(|(name, body)| self.lane_loop(name, body)));
        Ok(placed)
    }

    /// No code outside a lane loop may test a bound that each lane has for itself.
    fn lane_loop<'k>(&self, name: Name, body: Vec<Node<'k>>) -> Node<'k> {
        let mut nest = Nest::new(name, body);
        nest.inner.extend(nest.shapes.iter().flat_map(|&shape| &self.shapes[shape].lane_bounds));
        Node::Loop(nest)
    }

    /// The lane loop that goes around all of `node`, unless the lane loops go inside it.
    fn loop_around(&self, node: &Node) -> Result<Option<Name>> {
        let mut loops = node.shapes().iter().map(|&shape| self.loops[shape]);
        let Some(name) =
            loops.next().filter(|&first| !node.has_barrier() && loops.all(|other| other == first))
        else {
            return Ok(None);
        };
        Ok(match node {
            Node::Loop(nest) if self.goes_outside(nest, name)? => Some(name),
            Node::Loop(_) => None,
            _ => Some(name),
        })
    }

    fn goes_outside(&self, nest: &Nest, lane: Name) -> Result<bool> {
        let kernel = self.input.kernel;
        if kernel.is_lane(nest.name) {
            return Ok(false);
        }
        // Each lane has bounds of its own.
        let is_ragged = self
            .input
            .space
            .bounding_names(nest.name)?
            .iter()
            .any(|name| kernel.temporaries.contains(name));
        Ok(!self.goes_inside
            || is_ragged
            || is_straight(self.input, nest)
            || is_better_vectorized(self.input, nest, lane))
    }
}

/// Whether `nest` unrolls inside a SIMD loop. Each copy of an `ilp` loop gets a SIMD loop of its own
/// instead, which has exact bounds at a ragged edge where a shared one would need masks.
fn is_straight(input: &Input, nest: &Nest) -> bool {
    matches!(input.kernel.loop_tag(nest.name), Some(LoopTag::Unroll | LoopTag::Vector))
        && is_straight_inside(input, nest)
}

fn is_straight_inside(input: &Input, nest: &Nest) -> bool {
    nest.body
        .iter()
        .all(|node| if let Node::Loop(inner) = node { is_straight(input, inner) } else { true })
}

/// Whether `nest` itself stores to adjacent elements where the lanes do not.
fn is_better_vectorized(input: &Input, nest: &Nest, lane: Name) -> bool {
    let runs_along = |statement: &Statement, name: Name| {
        statement.assignees().iter().any(|assignee| {
            let variable = assignee.accessed_name().and_then(|array| input.kernel.variable(array));
            let layout = variable.and_then(|variable| variable.layout().ok()).unwrap_or_default();
            let adjacent = layout
                .iter()
                .zip(assignee.args())
                .find(|(step, _)| **step == warpwright_ir::AxisLayout::Stride(1.into()));
            adjacent
                .and_then(|(_, index)| index.to_aff())
                .is_some_and(|index| index.coefficient(name) == 1)
        })
    };
    let statements = outline::statements(&nest.body);
    input.kernel.loop_tag(nest.name) != Some(LoopTag::Ilp)
        && is_straight_inside(input, nest)
        && statements.iter().any(|s| runs_along(s, nest.name))
        && !statements.iter().any(|s| runs_along(s, lane))
}

impl Lowerer<'_> {
    /// SIMD for an innermost lane loop, unless its statements have effects that must not overlap.
    pub fn lane_hint(&self, nest: &Nest) -> LoopHint {
        let options = &self.input.kernel.settings.options;
        let is_plain = |statement: &&Statement| {
            matches!(statement.action, Action::Assign { atomicity: None, .. })
        };
        let is_pure = !self.input.has_functions()
            && !options.trace_assignments
            && !options.trace_assignment_values;
        let is_simd = is_pure
            && !self.input.has_vectors
            && is_straight_inside(self.input, nest)
            && outline::statements(&nest.body).iter().all(is_plain);
        if is_simd { LoopHint::Simd } else { LoopHint::Plain }
    }
}

/// Whether `nest` is a lane loop whose iterations may overlap in time.
pub(super) fn may_be_simd(input: &Input, nest: &Nest) -> bool {
    !input.has_vectors
        && is_straight_inside(input, nest)
        && outline::statements(&nest.body)
            .iter()
            .all(|statement| !matches!(statement.action, Action::Code(_)))
}
