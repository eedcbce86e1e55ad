//! Statements' ids, and the references to them: plain ids, globs and match queries.

use rustc_hash::FxHashMap;
use warpwright_ir::matching::{Glob, Match};
use warpwright_ir::{
    Diagnostic, FreshNames, Kernel, Name, NameMap, NameSet, Origin, Result, Statement, SyncScope,
};

use crate::Draft;

/// What a statement asks for that can be done only once all statements are known.
pub(super) struct Requests {
    position: usize,
    pub id: Name,
    pub origin: Origin,
    dependency_queries: Vec<String>,
    no_sync_queries: Vec<(String, SyncScope)>,
    pub duplicates: Vec<(Name, Option<Name>)>,
}

/// Replaces the statements of a kernel that exists. They get ids, and their queries are answered.
pub fn replace_statements(kernel: &mut Kernel, drafts: Vec<Draft>) -> Result<()> {
    let requests = add_statements(kernel, drafts)?;
    if requests.is_empty() {
        return Ok(());
    }
    let mut index = Index::new(kernel, true);
    requests.iter().try_for_each(|request| index.run_queries(kernel, request))
}

/// Gives each statement an id of its own, and puts it in the kernel.
pub(super) fn add_statements(kernel: &mut Kernel, drafts: Vec<Draft>) -> Result<Vec<Requests>> {
    let mut ids = FreshNames::default();
    let named = || drafts.iter().filter(|draft| !draft.id_is_prefix).map(|draft| &draft.statement);
    if let Some(second) = named().find(|statement| !ids.take(statement.id)) {
        let first = named().find(|statement| statement.id == second.id).unwrap_or(second);
        return Err(Diagnostic::error(format!("two statements have the id `{}`", second.id))
            .at(&first.origin, "the first")
            .at(&second.origin, "the second")
            .help("`id_prefix` numbers them"));
    }
    let mut requests = Vec::new();
    let statements = drafts.into_iter().enumerate().map(|(position, draft)| {
        let Draft { mut statement, dependency_queries, no_sync_queries, duplicates, .. } = draft;
        if draft.id_is_prefix {
            statement.id = ids.fresh(&statement.id);
        }
        if dependency_queries.len() + no_sync_queries.len() + duplicates.len() > 0 {
            let (id, origin) = (statement.id, statement.origin.clone());
            requests.push(Requests {
                position,
                id,
                origin,
                dependency_queries,
                no_sync_queries,
                duplicates,
            });
        }
        statement.into()
    });
    kernel.statements = statements.collect();
    Ok(requests)
}

/// For each statement with `dup=`, the loops that it is to leave.
pub(super) fn duplicated_loops(requests: &[Requests]) -> NameMap<NameSet> {
    let asking = requests.iter().filter(|request| !request.duplicates.is_empty());
    asking
        .map(|request| (request.id, request.duplicates.iter().map(|&(old, _)| old).collect()))
        .collect()
}

/// Replaces globs and queries by the ids that they match. No statement depends on itself.
pub(super) fn resolve(kernel: &mut Kernel, requests: &[Requests], must_match: bool) -> Result<()> {
    let refers = |statement: &Statement| {
        !statement.depends_on.is_empty() || !statement.no_sync_with.is_empty()
    };
    if requests.is_empty() && !kernel.statements.iter().any(|statement| refers(statement)) {
        return Ok(());
    }
    let mut index = Index::new(kernel, must_match);
    for statement in kernel.statements.iter_mut() {
        let is_id = |name| index.known.is_taken(name);
        if statement.depends_on.iter().all(|name| is_id(name) && name != statement.id)
            && statement.no_sync_with.is_empty()
        {
            continue;
        }
        let (mut dependencies, mut waivers) = (Vec::new(), Vec::new());
        for pattern in &statement.depends_on {
            dependencies.extend(index.find(pattern).map_err(|error| statement.blame(error))?);
        }
        for &(pattern, scope) in &statement.no_sync_with {
            let ids = index.find(pattern).map_err(|error| statement.blame(error))?;
            waivers.extend(ids.into_iter().map(|id| (id, scope)));
        }
        (statement.depends_on, statement.no_sync_with) = Default::default();
        add_references(statement, dependencies, waivers);
    }
    requests.iter().try_for_each(|request| index.run_queries(kernel, request))
}

fn add_references(
    statement: &mut Statement,
    dependencies: Vec<Name>,
    waivers: Vec<(Name, SyncScope)>,
) {
    statement.depends_on.extend(dependencies.into_iter().filter(|&id| id != statement.id));
    statement.no_sync_with.extend(waivers);
    statement.no_sync_with.sort_unstable();
    statement.no_sync_with.dedup();
}

struct Index {
    ids: Vec<Name>,
    known: FreshNames,
    /// What each glob matches.
    matches: NameMap<Vec<Name>>,
    /// What each query selects.
    selections: FxHashMap<String, Vec<Name>>,
    must_match: bool,
}

impl Index {
    fn new(kernel: &Kernel, must_match: bool) -> Index {
        let ids: Vec<Name> = kernel.statements.iter().map(|statement| statement.id).collect();
        Index {
            known: ids.iter().copied().collect(),
            ids,
            matches: NameMap::default(),
            selections: FxHashMap::default(),
            must_match,
        }
    }

    fn find(&mut self, pattern: Name) -> Result<Vec<Name>> {
        if self.known.is_taken(pattern) {
            return Ok(vec![pattern]);
        }
        let glob = Glob::new(pattern);
        let matching = || self.ids.iter().copied().filter(|&id| glob.matches(id)).collect();
        let ids = if glob.is_plain() {
            Vec::new()
        } else {
            self.matches.entry(pattern).or_insert_with(matching).clone()
        };
        if ids.is_empty() && self.must_match {
            return Err(Diagnostic::unknown("statement", &pattern, self.ids.iter().copied()));
        }
        Ok(ids)
    }

    /// The ids that `query` selects.
    fn select(&mut self, kernel: &Kernel, query: &str) -> Result<&[Name]> {
        if !self.selections.contains_key(query) {
            let positions = query.parse::<Match>()?.select(kernel)?;
            if positions.is_empty() && self.must_match {
                return Err(Diagnostic::error(format!("the query `{query}` matches no statement")));
            }
            self.selections
                .insert(query.into(), positions.iter().map(|&at| self.ids[at]).collect());
        }
        Ok(&self.selections[query])
    }

    fn run_queries(&mut self, kernel: &mut Kernel, request: &Requests) -> Result<()> {
        let blame = |error| kernel.statements[request.position].blame(error);
        let (mut dependencies, mut waivers) = (Vec::new(), Vec::new());
        for query in &request.dependency_queries {
            dependencies.extend(self.select(kernel, query).map_err(blame)?);
        }
        for (query, scope) in &request.no_sync_queries {
            let others =
                self.select(kernel, query).map_err(blame)?.iter().filter(|&&id| id != request.id);
            waivers.extend(others.map(|&id| (id, *scope)));
        }
        add_references(&mut kernel.statements[request.position], dependencies, waivers);
        Ok(())
    }
}
