//! `save_and_reload_temporaries`: private and local values, kept across global barriers.

mod slot;

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Action, FreshNames, Item, Kernel, Name, NameMap, Result, Scope, Space, State, Statement,
    SyncScope, Unit, Variable,
};
use warpwright_prepare::launches::{Stay, SubKernel, outliving, subkernels};
use warpwright_prepare::{Mark, outline, preprocess};

use self::slot::{Direction, Slot};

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
                            tags: [Mark::AddedBarrier.tag()].into_iter().collect(),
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
        let name = self.names.fresh(&format!("{}_save_slot", variable.name));
        let slot = Slot::new(self.space, name, variable, stays)?;
        self.result.temporaries.insert(slot.declaration());
        let (mut turns, mut copies) = (Vec::new(), Vec::new());
        for stay in stays {
            let subkernel = &subkernels[stay.subkernel];
            if stay.reloads {
                turns.push(vec![self.add_copy(&slot, subkernel, Direction::Reload, &mut copies)]);
            }
            turns.push(stay.users.iter().map(|user| user.id).collect());
            if stay.saves {
                turns.push(vec![self.add_copy(&slot, subkernel, Direction::Save, &mut copies)]);
            }
        }
        for pair in turns.windows(2) {
            pair[1].iter().for_each(|&id| self.edges.entry(id).or_default().extend(&pair[0]));
        }
        Ok(())
    }

    /// Adds a copy to `subkernel` and to the slot's `copies`, and returns its id.
    fn add_copy(
        &mut self,
        slot: &Slot<'_>,
        subkernel: &SubKernel<'_>,
        direction: Direction,
        copies: &mut Vec<Name>,
    ) -> Name {
        let id = self.ids.fresh(&format!("{}.{}", slot.variable.name, direction.word()));
        let mut copy = slot.copy(&mut self.result, &mut self.names, subkernel, direction, id);
        // Each group or lane has its own part of the slot. One that has no such parts relies on the
        // usual checks, in case a later step makes a loop around it parallel.
        if copy.within.iter().any(|name| self.result.loop_tag(name).is_some()) {
            copy.no_sync_with.extend(copies.iter().map(|&other| (other, SyncScope::Global)));
        }
        copy.tags.insert(Mark::SaveOrReload.tag());
        copies.push(id);
        self.confine(id, subkernel);
        self.add(copy);
        id
    }
}
