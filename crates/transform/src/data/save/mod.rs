//! `save_and_reload_temporaries`: private and local values, kept across global barriers.

mod liveness;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, FreshNames, Item, Kernel, LoopTag, Name, NameMap,
    NameSet, Result, Scope, Shape, Space, State, Statement, SyncScope, Unit, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain};
use warpwright_prepare::{outline, preprocess};

use self::liveness::{Stay, SubKernel, outliving, subkernels};

/// The options of [`save_and_reload_temporaries`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SaveAndReloadTemporaries {
    /// The kernel; by default each entry point.
    pub entrypoint: Option<Name>,
}

/// Copies each private or local temporary that outlives a sub-kernel to the global
/// `{name}_save_slot` and back, in the statements `{name}.save` and `{name}.reload`. A kernel that
/// has such temporaries is preprocessed first.
pub fn save_and_reload_temporaries(unit: &Unit, step: &SaveAndReloadTemporaries) -> Result<Unit> {
    let entries = step.entrypoint.map_or(unit.entrypoints.clone(), |name| [name].into());
    let preprocessed = preprocess(&Unit { entrypoints: entries.clone(), ..unit.clone() })?;
    entries.iter().try_fold(unit.clone(), |result, name| {
        let saved = with_saves(preprocessed.kernel(name)?)?;
        Ok(saved.map_or(result.clone(), |kernel| result.with_kernel(kernel)))
    })
}

/// The kernel with its saves and reloads, if it needs any.
fn with_saves(kernel: &Kernel) -> Result<Option<Kernel>> {
    let space = Space::new(kernel);
    let items = &outline(&space)?;
    let subkernels = subkernels(kernel, items);
    let outliving = outliving(&space, &subkernels)?;
    if outliving.is_empty() {
        return Ok(None);
    }
    let mut saver = Saver {
        space: &space,
        result: Kernel { state: State::Initial, linearization: None, ..kernel.clone() },
        names: kernel.fresh_names(),
        ids: kernel.fresh_ids(),
        barriers: Vec::new(),
        edges: NameMap::default(),
    };
    saver.pin(items, &subkernels);
    for (&name, stays) in &outliving {
        saver.keep(kernel.find_variable(name)?, stays, &subkernels)?;
    }
    for statement in saver.result.statements.iter_mut() {
        let added = saver.edges.remove(&statement.id).unwrap_or_default();
        statement.depends_on.extend(added);
        statement.depends_on_is_final = true;
    }
    Ok(Some(saver.result))
}

/// The length of each group and lane axis.
type Grid = BTreeMap<LoopTag, Vec<Aff>>;

struct Saver<'a> {
    space: &'a Space<'a>,
    result: Kernel,
    names: FreshNames,
    ids: FreshNames,
    /// The statement of each global barrier, in order.
    barriers: Vec<Name>,
    /// The dependencies to add to each statement.
    edges: NameMap<Vec<Name>>,
}

impl Saver<'_> {
    /// Makes a statement of each global barrier, and keeps every statement in its sub-kernel.
    fn pin(&mut self, items: &[Item], subkernels: &[SubKernel<'_>]) {
        let mut open = Vec::new();
        for item in items {
            match item {
                Item::Enter(name) => open.push(*name),
                Item::Leave(_) => _ = open.pop(),
                Item::Barrier(barrier) if barrier.sync == Scope::Global => {
                    let id = barrier.statement.unwrap_or_else(|| self.ids.fresh("gbarrier"));
                    if barrier.statement.is_none() {
                        let action = Action::Barrier { sync: barrier.sync, memory: barrier.memory };
                        self.add(Statement {
                            within: open.clone().into(),
                            ..Statement::new(id, action)
                        });
                    }
                    self.edges.entry(id).or_default().extend(self.barriers.last());
                    self.barriers.push(id);
                }
                _ => {}
            }
        }
        for subkernel in subkernels {
            subkernel.statements.iter().for_each(|statement| self.confine(statement.id, subkernel));
        }
    }

    fn confine(&mut self, id: Name, subkernel: &SubKernel<'_>) {
        let (before, after) = self.barriers.split_at(subkernel.barriers_before);
        self.edges.entry(id).or_default().extend(before.last());
        after.first().into_iter().for_each(|&next| self.edges.entry(next).or_default().push(id));
    }

    fn add(&mut self, statement: Statement) {
        self.result.statements.push(Statement { within_is_final: true, ..statement }.into());
    }

    /// Adds the slot of `variable`, and the copies that its `stays` need.
    fn keep(
        &mut self,
        variable: &Variable,
        stays: &[Stay<'_>],
        subkernels: &[SubKernel<'_>],
    ) -> Result<()> {
        let grid = self.grid(variable, stays)?;
        let lengths = variable.shape.lengths().ok_or_else(|| unsaveable(variable))?;
        let longest = |lengths: &Vec<Aff>| match &lengths[..] {
            [only] => Expr::from_aff(only),
            _ => Expr::call("max", lengths.iter().map(Expr::from_aff)),
        };
        let copies = grid
            .iter()
            .filter(|(tag, _)| owns(**tag, variable))
            .map(|(_, lengths)| longest(lengths));
        let name = self.names.fresh(&format!("{}_save_slot", variable.name));
        let shape = Shape::of(copies.chain(lengths));
        self.result.temporaries.insert(Variable::temporary(
            name,
            variable.dtype,
            shape,
            Some(AddressSpace::Global),
        ));

        let (mut earlier, mut copies) = (Vec::new(), Vec::new());
        for stay in stays {
            let subkernel = &subkernels[stay.subkernel];
            let users = stay.users.iter().map(|user| user.id).collect();
            let mut turns = vec![(None, users)];
            for (is_needed, word, place) in
                [(stay.reloads, "reload", 0), (stay.saves, "save", usize::MAX)]
            {
                if is_needed {
                    let id = self.ids.fresh(&format!("{}.{word}", variable.name));
                    turns.insert(place.min(turns.len()), (Some(word), vec![id]));
                }
            }
            for (word, ids) in turns {
                if let Some(word) = word {
                    let mut copy = self.copy((variable, name), &grid, subkernel, word, ids[0])?;
                    // Each group or lane has its own part of the slot.
                    copy.no_sync_with
                        .extend(copies.iter().map(|&other| (other, SyncScope::Global)));
                    copies.push(copy.id);
                    self.confine(copy.id, subkernel);
                    self.add(copy);
                }
                ids.iter().for_each(|&id| self.edges.entry(id).or_default().extend(&earlier));
                earlier = ids;
            }
        }
        Ok(())
    }

    /// The axes of groups and lanes on which `variable` is used, which must be the same everywhere.
    fn grid(&self, variable: &Variable, stays: &[Stay<'_>]) -> Result<Grid> {
        let kernel = self.space.kernel();
        let axes_of = |user: &Statement| -> BTreeMap<LoopTag, Name> {
            let tagged = user.within.iter().filter_map(|name| Some((kernel.loop_tag(name)?, name)));
            tagged.filter(|(tag, _)| tag.is_hardware()).collect()
        };
        let (mut grid, first) = (Grid::new(), stays[0].users[0]);
        for user in stays.iter().flat_map(|stay| &stay.users) {
            if !axes_of(user).keys().eq(axes_of(first).keys()) {
                let (name, id) = (variable.name, first.id);
                return Err(user.blame(Diagnostic::error(format!(
                    "`{name}` cannot be saved: statement `{id}` uses it on other axes of groups and lanes"
                ))));
            }
            for (tag, name) in axes_of(user) {
                let (lengths, length) =
                    (grid.entry(tag).or_default(), self.space.extent(name)?.length.clone());
                let lead = |other: &Aff| (other - &length).as_constant();
                lengths.retain(|other| lead(other).is_none_or(|lead| lead >= 0));
                if lengths.iter().all(|other| lead(other).is_none()) {
                    lengths.push(length);
                }
            }
        }
        Ok(grid)
    }

    /// The statement `id` that copies all of `variable` to its slot or, to reload, from it.
    fn copy(
        &mut self,
        (variable, slot): (&Variable, Name),
        grid: &Grid,
        subkernel: &SubKernel<'_>,
        word: &str,
        id: Name,
    ) -> Result<Statement> {
        let mut within: NameSet = subkernel.host_loops.iter().copied().collect();
        let mut add_loop = |saver: &mut Self, role: String, tag, lengths: &[Aff]| {
            let name =
                saver.names.fresh(&format!("{}_{word}_{role}_{}", variable.name, subkernel.name));
            let range =
                |length| Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, length)]);
            let set = warpwright_poly::Set::from_parts(lengths.iter().map(range));
            saver.result.domains.push(Domain { dims: vec![name], set });
            saver.result.edit_loop(name, |entry| entry.tag = tag);
            within.insert(name);
            Expr::Var(name)
        };
        let lengths = variable.shape.lengths().ok_or_else(|| unsaveable(variable))?;
        let is_spread = !lengths.is_empty() && grid.keys().any(|&tag| !owns(tag, variable));
        let (mut in_slot, mut own) = (Vec::new(), Vec::new());
        for (position, (&tag, lengths)) in grid.iter().enumerate() {
            if owns(tag, variable) {
                in_slot.push(add_loop(self, format!("hw_dim_{position}"), Some(tag), lengths));
            } else if !is_spread {
                add_loop(self, format!("hw_dim_{position}"), Some(tag), &[Aff::constant(1)]);
            }
        }
        for (axis, length) in lengths.iter().enumerate() {
            let length = length.to_aff().ok_or_else(|| unsaveable(variable))?;
            let index = add_loop(
                self,
                format!("axis_{axis}"),
                is_spread.then_some(LoopTag::AutoLane),
                &[length],
            );
            own.push(index.clone() + variable.base_index(axis).cloned().unwrap_or(0.into()));
            in_slot.push(index);
        }
        let (own, saved) = (Expr::subscript(variable.name, own), Expr::subscript(slot, in_slot));
        let (assignee, value) = if word == "save" { (saved, own) } else { (own, saved) };
        Ok(Statement { within, ..Statement::assign(id, assignee, value) })
    }
}

/// Whether each place on the axis `tag` has its own copy of `variable`.
fn owns(tag: LoopTag, variable: &Variable) -> bool {
    matches!(tag, LoopTag::Group(_)) || variable.space != Some(AddressSpace::Local)
}

fn unsaveable(variable: &Variable) -> Diagnostic {
    Diagnostic::error(format!(
        "`{}` cannot be saved, because its shape is not known or not affine",
        variable.name
    ))
}
