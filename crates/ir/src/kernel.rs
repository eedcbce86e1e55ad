//! The kernel.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use warpwright_poly::Set;

use crate::{
    Compiler, Diagnostic, Domains, Expr, Foreign, FreshNames, History, Item, Loop, LoopTag, Name,
    NameMap, Options, Preamble, Result, Scalar, Shared, Statement, Tags, Target, Variable,
    Variables, Warning, WarningKind,
};

/// Domains, the statements that run over them, and the variables that those use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kernel {
    /// Its name, which generated code uses too.
    pub name: Name,
    /// The bounds of its loops.
    pub domains: Shared<Domains>,
    /// What the caller promises of the parameters.
    pub assumptions: Shared<Set>,
    /// Its statements. Their order only breaks ties.
    pub statements: Shared<Vec<Shared<Statement>>>,
    /// Its arguments, in calling order.
    pub args: Shared<Variables>,
    /// Its own variables.
    pub temporaries: Shared<Variables>,
    /// Its substitution rules.
    pub rules: Shared<BTreeMap<Name, Rule>>,
    /// The loops that differ from a plain one. Change it through [`Kernel::edit_loop`].
    pub loops: Shared<BTreeMap<Name, Loop>>,
    /// Each list asks for its loops to nest in that order, outermost first.
    pub priorities: Shared<Vec<Vec<Name>>>,
    /// The loops that steps have replaced, each with its value in terms of the loops of now.
    pub former_loops: Shared<BTreeMap<Name, Expr>>,
    /// Everything that steps seldom change.
    pub settings: Shared<Settings>,
    /// How far preparing has come.
    pub state: State,
    /// The order of execution, in the state [`State::Linearized`].
    pub linearization: Option<Shared<Vec<Item>>>,
    /// The steps that made it.
    #[serde(skip)]
    pub history: History,
}

/// A macro: `name(parameters) := body`. Other names in the body bind where it is used.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    /// The names that a use replaces.
    pub parameters: Vec<Name>,
    /// What a use stands for.
    pub body: Expr,
    /// The user's labels.
    pub tags: Tags,
}

/// A kernel's options, target and attachments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The signed integer type of loops and indices.
    pub index_type: Scalar,
    /// What `set_options` sets.
    pub options: Options,
    /// The language that the kernel asks for.
    pub target: Option<Target>,
    /// The user's object for that target, to hand back.
    pub target_object: Option<Foreign>,
    /// The C compiler that the target names.
    pub compiler: Compiler,
    /// How other programs call the generated code.
    pub linkage: Linkage,
    /// The most bytes that the arguments of one launch may take.
    pub argument_limit: Option<usize>,
    /// Text to put before the kernel.
    pub preambles: Vec<Preamble>,
    /// Each offers [`PreambleGenerator`](crate::PreambleGenerator).
    pub preamble_generators: Vec<Foreign>,
    /// Each offers [`SymbolMangler`](crate::SymbolMangler).
    pub symbol_manglers: Vec<Foreign>,
    /// Globs for the ids of warnings and checks that the user waives.
    pub silenced_warnings: Vec<String>,
    /// Lane axes whose size the user fixed.
    pub local_sizes: BTreeMap<u8, u32>,
    /// Whether the device that it is prepared for has shuffles; by default, if its target is CUDA.
    pub has_shuffles: Option<bool>,
    /// The user's labels.
    pub tags: Tags,
}

/// The calling convention of code that is generated for use elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Linkage {
    /// That of C.
    #[default]
    C,
    /// CUDA: that of C++, without `extern "C"`.
    Cpp,
    /// C: the name ends with an underscore, and values are passed by reference.
    Fortran,
    /// ISPC: that of OCCA.
    Occa,
}

/// How far a kernel has been prepared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum State {
    /// As written and transformed.
    #[default]
    Initial,
    /// Typed, with no rules, reductions, callees or automatic choices left.
    Preprocessed,
    /// Ordered too, with its barriers.
    Linearized,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            index_type: Scalar::Int32,
            options: Options::default(),
            target: None,
            target_object: None,
            compiler: Compiler::default(),
            linkage: Linkage::default(),
            argument_limit: None,
            preambles: Vec::new(),
            preamble_generators: Vec::new(),
            symbol_manglers: Vec::new(),
            silenced_warnings: Vec::new(),
            local_sizes: BTreeMap::new(),
            has_shuffles: None,
            tags: Tags::default(),
        }
    }
}

impl Kernel {
    /// A kernel with nothing in it.
    pub fn new(name: Name) -> Kernel {
        Kernel {
            name,
            domains: Shared::default(),
            assumptions: Set::universe().into(),
            statements: Shared::default(),
            args: Shared::default(),
            temporaries: Shared::default(),
            rules: Shared::default(),
            loops: Shared::default(),
            priorities: Shared::default(),
            former_loops: Shared::default(),
            settings: Shared::default(),
            state: State::Initial,
            linearization: None,
            history: History::default(),
        }
    }

    /// The argument or temporary called `name`.
    pub fn variable(&self, name: Name) -> Option<&Variable> {
        self.args.get(name).or_else(|| self.temporaries.get(name)).map(|variable| &**variable)
    }

    /// The argument or temporary called `name`, to change in all but its name.
    pub fn variable_mut(&mut self, name: Name) -> Option<&mut Variable> {
        if self.args.contains(name) {
            self.args.get_mut(name)
        } else {
            self.temporaries.get_mut(name)
        }
    }

    /// The arguments, then the temporaries.
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.args.iter().chain(self.temporaries.iter()).map(|variable| &**variable)
    }

    /// The variable called `name`, or an error that suggests the nearest.
    pub fn find_variable(&self, name: Name) -> Result<&Variable> {
        let known = self.variables().map(|variable| variable.name);
        self.variable(name)
            .ok_or_else(|| Diagnostic::unknown("argument or temporary", &name, known))
    }

    /// Whether `name` is a loop.
    pub fn is_loop(&self, name: Name) -> bool {
        self.domains.home(name).is_some()
    }

    /// The position of the domain of the loop `name`, or an error that suggests the nearest.
    pub fn find_loop(&self, name: Name) -> Result<usize> {
        self.domains
            .home(name)
            .ok_or_else(|| Diagnostic::unknown("loop", &name, self.domains.loops()))
    }

    /// The tag of the loop `name`.
    pub fn loop_tag(&self, name: Name) -> Option<LoopTag> {
        self.loops.get(&name)?.tag
    }

    /// Whether the loop `name` is tagged `g.N`.
    pub fn is_group(&self, name: Name) -> bool {
        matches!(self.loop_tag(name), Some(LoopTag::Group(_)))
    }

    /// Whether the loop `name` is tagged `l.N`.
    pub fn is_lane(&self, name: Name) -> bool {
        matches!(self.loop_tag(name), Some(LoopTag::Lane(_)))
    }

    /// Whether groups or lanes run the loop `name`.
    pub fn is_on_hardware(&self, name: Name) -> bool {
        self.loop_tag(name).is_some_and(LoopTag::is_hardware)
    }

    /// Whether the iterations of the loop `name` have no order.
    pub fn is_concurrent(&self, name: Name) -> bool {
        self.loop_tag(name).is_some_and(LoopTag::is_concurrent)
    }

    /// Whether `test` accepts the tag of some loop.
    pub fn has_tag(&self, test: impl Fn(LoopTag) -> bool) -> bool {
        self.loops.values().any(|entry| entry.tag.is_some_and(&test))
    }

    /// Changes what the kernel says of the loop `name`.
    pub fn edit_loop(&mut self, name: Name, edit: impl FnOnce(&mut Loop)) {
        let mut entry = self.loops.remove(&name).unwrap_or_default();
        edit(&mut entry);
        if entry != Loop::default() {
            self.loops.insert(name, entry);
        }
    }

    /// The position of the statement `id`, or an error that suggests the nearest. It searches.
    pub fn find_statement(&self, id: Name) -> Result<usize> {
        let ids = || self.statements.iter().map(|statement| statement.id);
        ids()
            .position(|other| other == id)
            .ok_or_else(|| Diagnostic::unknown("statement", &id, ids()))
    }

    /// The position of each statement, by id.
    pub fn statement_positions(&self) -> NameMap<usize> {
        self.statements
            .iter()
            .enumerate()
            .map(|(position, statement)| (statement.id, position))
            .collect()
    }

    /// For each variable that is stored to, the positions of the statements that do.
    pub fn writers(&self) -> NameMap<Vec<usize>> {
        let mut writers = NameMap::<Vec<usize>>::default();
        for (position, statement) in self.statements.iter().enumerate() {
            for name in statement.written() {
                let positions = writers.entry(name).or_default();
                if positions.last() != Some(&position) {
                    positions.push(position);
                }
            }
        }
        writers
    }

    /// The names other than loops that the domains, and the shapes and strides of variables, mention.
    pub fn size_names(&self) -> FxHashSet<Name> {
        let mut names = FxHashSet::default();
        let mut note = |name| names.extend((!self.is_loop(name)).then_some(name));
        self.domains.iter().for_each(|domain| domain.set.for_each_var(&mut note));
        for expr in self.variables().flat_map(Variable::exprs) {
            expr.for_each(&mut |part| part.own_name().into_iter().for_each(&mut note));
        }
        names
    }

    /// Whether a variable, loop or rule is called `name`.
    pub fn declares(&self, name: Name) -> bool {
        self.variable(name).is_some() || self.is_loop(name) || self.rules.contains_key(&name)
    }

    /// A source of names that no variable, loop, rule or shared storage has.
    pub fn fresh_names(&self) -> FreshNames {
        let storage = self.temporaries.iter().filter_map(|variable| variable.base_storage());
        let variables = self.variables().map(|variable| variable.name);
        variables
            .chain(self.domains.loops())
            .chain(self.rules.keys().copied())
            .chain(storage)
            .collect()
    }

    /// A source of ids that no statement has.
    pub fn fresh_ids(&self) -> FreshNames {
        self.statements.iter().map(|statement| statement.id).collect()
    }

    /// Whether `silenced_warnings` waives the warning or check `id`.
    pub fn is_silenced(&self, id: &str) -> bool {
        self.settings
            .silenced_warnings
            .iter()
            .any(|pattern| crate::matching::Glob::new(Name::new(pattern)).matches(Name::new(id)))
    }

    /// Raises the warning `id`, unless it is silenced.
    pub fn warn(&self, kind: WarningKind, id: &str, message: impl std::fmt::Display) {
        if !self.is_silenced(id) {
            let message = format!(
                "in kernel {}: {message} (silence with silenced_warnings=['{id}'])",
                self.name
            );
            Warning { kind, message }.raise();
        }
    }
}
