//! `buffer_array`: work on a copy of part of an array, and write it back.

use serde::{Deserialize, Serialize};
use warpwright_ir::edit::Site;
use warpwright_ir::{
    Action, AddressSpace, Constant, Diagnostic, Expr, Kernel, LoopTag, Name, NameSet, Op, Result,
    Shape, Space, Statement, SyncScope, Variable, expand_rules,
};

use super::tile::fill::outer_nest;
use super::tile::footprint::Footprint;
use super::tile::hazards::Hazards;
use super::tile::source::Source;
use super::tile::sweep::Sweep;
use super::tile::traversal::Traversal;
use super::tile::uses::{Touch, Use, element_indices, find_uses, redirect_uses, touches};
use super::{axis_label, new_id, new_or_given, with_axes_chosen};
use crate::loops::tag_loop;
use crate::options::{Formula, LoopLabels, Names, Within};
use crate::order::{Dependencies, is_global_barrier};

/// The options of [`buffer_array`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BufferArray {
    /// The array.
    pub var_name: Name,
    /// The loops whose accesses one buffer covers.
    #[serde(default)]
    pub buffer_inames: Names,
    /// The buffer's first values, in terms of `base`, the array's element. That is the default.
    pub init_expression: Option<Formula>,
    /// What is written back, in terms of `base` and `buffer`; by default `buffer`. `false` is nothing.
    pub store_expression: Option<Formula>,
    /// The accesses to consider.
    #[serde(default)]
    pub within: Within,
    /// The tags of the loops `{array}_init_{axis}` and `{array}_store_{axis}`.
    #[serde(default = "automatic")]
    pub default_tag: LoopLabels,
    /// Where the buffer lives.
    #[serde(alias = "temporary_address_space")]
    pub temporary_scope: Option<AddressSpace>,
    /// Whether to fill the whole box around the footprint.
    #[serde(default)]
    pub fetch_bounding_box: bool,
}

fn automatic() -> LoopLabels {
    LoopTag::AutoLane.into()
}

/// Redirects reads and writes of an array to `{array}_buf`, which the statement `init_{array}` fills
/// before them and `store_{array}` writes back after them.
pub fn buffer_array(kernel: &Kernel, step: &BufferArray) -> Result<Kernel> {
    let (space, array) = (Space::new(kernel), kernel.find_variable(step.var_name)?);
    let indices_of = |expr: &Expr, site: &Site<'_>| element_indices(array, expr, site);
    let mut uses = find_uses(kernel, &step.within, &indices_of)?;
    if uses.is_empty() {
        return Err(Diagnostic::unknown("selected use of an array", &array.name, []));
    }
    uses.iter_mut().for_each(|used| forget_conditions_on(array.name, used));
    let all = touches(&space, &uses)?;
    let writes: Vec<Touch<'_>> = all.iter().filter(|touch| touch.used.is_write).cloned().collect();
    let writers: NameSet = writes.iter().map(|touch| touch.used.statement).collect();
    refuse_atomics(kernel, &writers)?;

    let source = Source::array(array, None);
    let hazards =
        Hazards::new(&space, &all, &source.axes, &source.value).ignoring(array.name, &writers);
    let mut sweep = Sweep::new(&space, &uses, &step.buffer_inames, None)?;
    hazards.widen(&mut sweep)?;
    uses.iter().try_for_each(|used| sweep.check_copies(kernel, used, &[array.name].into()))?;
    let unbuffered = Hazards::new(&space, &all, &source.axes, &source.value);
    unbuffered.check_written_order(&sweep)?;
    let is_carried = unbuffered.is_carried(&sweep)?;
    let footprint = Footprint::new(&space, &sweep, array.name, &all)?;
    let name = new_or_given(kernel, None, &format!("{}_buf", array.name));
    let mut result =
        redirect_uses(kernel, &step.within, &indices_of, |_| true, (name, &footprint))?;
    let shape = Shape::of(footprint.shape());
    result.temporaries.insert(Variable::temporary(name, array.dtype, shape, step.temporary_scope));

    let buffer = Buffer {
        space: &space,
        step,
        array,
        name,
        sweep: &sweep,
        footprint: &footprint,
        is_carried,
    };
    let mut init = buffer.copy(&mut result, Direction::In, &all)?;
    hazards.order_fill(&mut result, &mut init, &sweep)?;
    let users: NameSet = uses.iter().map(|used| used.statement).collect();
    for user in result.statements.iter_mut().filter(|statement| users.contains(statement.id)) {
        user.depends_on.insert(init.id);
    }
    let is_off = |f: &Formula| matches!(f.op(), Some(Op::Constant(_, Constant::Bool(false))));
    if !writes.is_empty() && !step.store_expression.as_ref().is_some_and(is_off) {
        let mut store = buffer.copy(&mut result, Direction::Out, &writes)?;
        if !is_carried {
            store.no_sync_with.push((init.id, SyncScope::Global));
        }
        buffer.insert_store(&mut result, store, writers, &uses)?;
    }
    let first = result.statements.iter().position(|user| users.contains(user.id)).unwrap_or(0);
    result.statements.insert(first, init.into());
    with_axes_chosen(result)
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    In,
    Out,
}

struct Buffer<'a> {
    space: &'a Space<'a>,
    step: &'a BufferArray,
    array: &'a Variable,
    name: Name,
    sweep: &'a Sweep,
    footprint: &'a Footprint<'a>,
    /// Whether one filling may read what an earlier one stored back.
    is_carried: bool,
}

impl Buffer<'_> {
    /// Declares loops over what `touches` reach, and returns the statement that copies it.
    fn copy(
        &self,
        kernel: &mut Kernel,
        direction: Direction,
        touches: &[Touch<'_>],
    ) -> Result<Statement> {
        let Buffer { space, step, array, sweep, footprint, .. } = *self;
        let word = if direction == Direction::In { "init" } else { "store" };
        let mut names = kernel.fresh_names();
        let name =
            |(axis, _)| names.fresh(&format!("{}_{word}_{}", array.name, axis_label(array, axis)));
        let loops: Vec<Name> = footprint.stored().map(name).collect();
        let region = footprint.region(touches, step.fetch_bounding_box)?;
        let walk = Traversal::declare(kernel, space, (footprint, sweep), &region, &loops)?;
        loops.iter().try_for_each(|&name| tag_loop(kernel, name, &step.default_tag, false))?;

        let base = Expr::subscript(array.name, footprint.element_at(&loops));
        let buffer = Expr::subscript(self.name, loops.iter().map(|&name| name.into()));
        let (assignee, source, formula) = match direction {
            Direction::In => (&buffer, &base, &step.init_expression),
            Direction::Out => (&base, &buffer, &step.store_expression),
        };
        let meaning = |name: Name| match name.as_str() {
            "base" => Some(base.clone()),
            "buffer" if direction == Direction::Out => Some(buffer.clone()),
            _ => None,
        };
        let value = formula.as_ref().map_or(source.clone(), |formula| formula.substitute(&meaning));
        let id = new_id(kernel, None, &format!("{word}_{}", array.name))?;
        let mut statement = Statement::assign(id, assignee.clone(), value);
        let user = &kernel.statements[kernel.find_statement(touches[0].used.statement)?];
        statement.written_nest = outer_nest(user, sweep, self.is_carried);
        statement.regrouped = user.regrouped.clone();
        walk.place(kernel, &mut statement, touches, direction == Direction::In)?;
        if direction == Direction::Out {
            // Of a loop that it lies outside, the store wants only the last value, not each one.
            let is_around = |name| statement.within.contains(name) || !kernel.is_loop(name);
            statement.regrouped.retain(|was| was.iteration.names().iter().all(is_around));
        }
        Ok(statement)
    }

    /// Puts `store` after the `writers` of the buffer, and before what needs their values in the array.
    fn insert_store(
        &self,
        kernel: &mut Kernel,
        mut store: Statement,
        writers: NameSet,
        uses: &[Use],
    ) -> Result<()> {
        let order = Dependencies::of(kernel).around(&writers);
        let swept: NameSet = uses.iter().flat_map(|used| &used.loops).collect();
        let (swept, read, array) =
            (swept.difference(&self.sweep.outer), store.read(), self.array.name);
        for (position, other) in expand_rules(kernel)?.statements.iter().enumerate() {
            let uses_array = other.written().chain(&other.read()).any(|name| name == array);
            let is_later = order.is_at_or_after(other.id);
            let is_amid = !other.within.intersection(&swept).is_empty()
                || is_later && (order.is_before(other.id) || writers.contains(other.id));
            if uses_array && is_amid {
                let message =
                    format!("`{array}` is used directly while its values are in `{}`", self.name);
                return Err(other
                    .blame(Diagnostic::error(message).help("let `within` select this use too")));
            }
            let overwrites_index =
                || other.written().any(|name| name != self.name && read.contains(name));
            if is_later
                && !is_amid
                && (uses_array || is_global_barrier(other) || overwrites_index())
            {
                kernel.statements[position].depends_on.insert(store.id);
            }
        }
        let last = kernel.statements.iter().rposition(|writer| writers.contains(writer.id));
        (store.depends_on, store.depends_on_is_final) = (writers, true);
        kernel.statements.insert(last.map_or(0, |last| last + 1), store.into());
        Ok(())
    }
}

/// A condition on the array itself cannot be tested while the values are in the buffer.
fn forget_conditions_on(array: Name, used: &mut Use) {
    if let Some(first) = used.conditions.iter().position(|condition| condition.mentions(array)) {
        used.conditions.truncate(first);
        used.may_be_skipped = true;
    }
}

fn refuse_atomics(kernel: &Kernel, writers: &NameSet) -> Result<()> {
    let mut writers = kernel.statements.iter().filter(|statement| writers.contains(statement.id));
    match writers.find(|writer| matches!(writer.action, Action::Assign { atomicity: Some(_), .. }))
    {
        Some(writer) => Err(writer.blame(
            Diagnostic::error("an atomic update cannot be buffered")
                .help("leave it out with `within`"),
        )),
        None => Ok(()),
    }
}
