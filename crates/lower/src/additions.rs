//! What matrix blocks and pipelines add to a routine beside their own code.

use warpwright_ir::{AddressSpace, Expr, FreshNames, Name, NameMap, NameSet, Scalar};

use crate::routine::Lowerer;
use crate::{Declaration, Routine, Stmt, Storage, TileMap};

/// The additions to one routine so far.
#[derive(Default)]
pub(crate) struct Additions {
    /// The name that stands for each wish, so that two versions of some code are alike.
    names: NameMap<Name>,
    taken: Option<FreshNames>,
    declarations: Vec<Declaration>,
    /// Code that runs first.
    pub setup: Vec<Stmt>,
    pub tile_maps: Vec<TileMap>,
    /// The number of elements in all stages of each pipelined tile.
    pub staged: NameMap<i64>,
    /// The marked statements that got ordinary code.
    pub warned: NameSet,
    /// The alignment in bytes that some arrays need.
    alignments: NameMap<u32>,
}

impl Lowerer<'_> {
    /// A name like `wish` that the kernel does not use. The same wish gives the same name.
    pub fn own_name(&self, wish: &str) -> Name {
        let Additions { names, taken, .. } = &mut *self.additions.borrow_mut();
        let taken = taken.get_or_insert_with(|| self.input.kernel.fresh_names());
        *names.entry(wish.into()).or_insert_with(|| taken.fresh(wish))
    }

    /// Declares a variable, unless it is there. Returns its name and whether it is new.
    pub fn own_variable(
        &self,
        wish: &str,
        ty: Scalar,
        space: AddressSpace,
        length: Option<i64>,
    ) -> (Name, bool) {
        let name = self.own_name(wish);
        let declarations = &mut self.additions.borrow_mut().declarations;
        let is_new = declarations.iter().all(|declaration| declaration.name != name);
        if is_new {
            let (ty, length) = (ty.into(), length.map(Expr::Int));
            let storage = Storage::Own;
            declarations.push(Declaration { name, ty, length, space, alignment: None, storage });
        }
        (name, is_new)
    }

    /// Makes the routine's own `array` start at a multiple of `bytes`.
    pub fn align(&self, array: Name, bytes: u32) {
        let mut additions = self.additions.borrow_mut();
        let alignment = additions.alignments.entry(array).or_default();
        *alignment = bytes.max(*alignment);
    }
}

impl Additions {
    /// Moves the declarations and the first statements into `routine`.
    pub fn add_to(&mut self, routine: &mut Routine) {
        for declaration in &mut routine.declarations {
            let name = declaration.name;
            declaration.alignment = declaration.alignment.max(self.alignments.get(&name).copied());
            if let Some(&length) = self.staged.get(&name) {
                declaration.length = Some(Expr::Int(length));
            }
        }
        routine.declarations.append(&mut self.declarations);
        routine.body.splice(..0, self.setup.drain(..));
        routine.tile_maps.append(&mut self.tile_maps);
    }
}
