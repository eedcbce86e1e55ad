//! A kernel's body: lines, and the `for`, `if` and `with` blocks around them.

use std::sync::Arc;

use warpwright_ir::{
    Action, Diagnostic, ErrorKind, Expr, MAX_DEPTH, Name, Origin, Result, Rule, Source, Statement,
    WrittenLoop,
};

use super::Parser;
use super::lexer::{Lexer, Token};
use super::statement::Line;
use crate::Draft;

/// Statements and rules, with the blocks dissolved into the statements.
#[derive(Default)]
pub(crate) struct Body {
    pub drafts: Vec<Draft>,
    pub rules: Vec<(Name, Rule, Origin)>,
    /// The `if` blocks, in the order in which they open.
    pub conditionals: Vec<Conditional>,
    /// The loops that `for` lines name.
    pub opened_loops: Vec<(Name, Origin)>,
}

/// An `if` with its `elif`s and `else`.
pub(crate) struct Conditional {
    /// A statement with what the blocks around the `if` give. The conditions follow its predicates.
    pub outside: Statement,
    /// The conditions of `if` and each `elif`.
    pub conditions: Vec<Expr>,
    /// The position of each branch's first statement, and then the position after the last one.
    pub boundaries: Vec<usize>,
}

/// Collects a [`Body`] from texts and ready-made statements.
pub(crate) struct BodyReader {
    pub body: Body,
    /// What the open blocks give to a statement.
    context: Draft,
    open: Vec<Block>,
}

struct Block {
    /// The context around it.
    outside: Draft,
    origin: Origin,
    /// Its place among the conditionals, if it is one.
    conditional: Option<usize>,
}

impl Default for BodyReader {
    fn default() -> BodyReader {
        let unnamed = Statement::new(Name::new("insn"), Action::Nop);
        let context = Draft { id_is_prefix: true, ..unnamed.into() };
        BodyReader { body: Body::default(), context, open: Vec::new() }
    }
}

impl BodyReader {
    /// Reads lines.
    pub fn read(&mut self, source: &Arc<Source>) -> Result<()> {
        let mut parser = Parser { lexer: Lexer::new(source, 0..source.text.len(), 0), depth: 0 };
        while parser.token != Token::End {
            if parser.token != Token::Newline && !self.block_line(&mut parser)? {
                self.plain_line(&mut parser)?;
            }
            if !parser.at_line_end() {
                let error = parser.unexpected("an operator or the end of the line");
                return Err(if parser.at(':') {
                    error.help("a block opens without `:`")
                } else {
                    error
                });
            }
            parser.advance();
        }
        Ok(())
    }

    /// Adds a ready-made statement, inside the open blocks.
    pub fn add(&mut self, mut draft: Draft) {
        if !self.open.is_empty() {
            let (own, given) = (&mut draft.statement, self.context.statement.clone());
            own.within.extend(&given.within);
            own.within_is_final |= given.within_is_final;
            own.depends_on.extend(&given.depends_on);
            own.depends_on_is_final |= given.depends_on_is_final;
            own.predicates.splice(..0, given.predicates);
            own.no_sync_with.extend(given.no_sync_with);
            own.groups.extend(&given.groups);
            own.conflicts_with_groups.extend(&given.conflicts_with_groups);
            own.priority = if own.priority == 0 { given.priority } else { own.priority };
            given.tags.iter().for_each(|tag| own.tags.insert(tag.clone()));
            own.written_nest =
                given.written_nest.iter().chain(&*own.written_nest).cloned().collect();
            if draft.id_is_prefix && own.id.as_str() == "insn" {
                own.id = given.id;
            }
            draft.dependency_queries.extend_from_slice(&self.context.dependency_queries);
            draft.no_sync_queries.extend_from_slice(&self.context.no_sync_queries);
            draft.duplicates.extend_from_slice(&self.context.duplicates);
        }
        self.body.drafts.push(draft);
    }

    /// The body, once every block is closed.
    pub fn finish(self) -> Result<Body> {
        match self.open.last() {
            None => Ok(self.body),
            Some(block) => Err(Diagnostic::new(ErrorKind::Syntax, "a block is never closed")
                .at(&block.origin, "it opens here")
                .help("close it with `end`")),
        }
    }

    fn plain_line(&mut self, parser: &mut Parser) -> Result<()> {
        let start = parser.start;
        let mut draft = self.context.clone();
        match parser.line(&mut draft.declares)? {
            Line::Rule(name, rule) => self.body.rules.push((name, rule, parser.since(start))),
            Line::Action(action) => {
                draft.statement.action = action;
                if parser.at('{') {
                    parser.attributes(&mut draft)?;
                }
                draft.statement.origin = parser.since(start);
                self.body.drafts.push(draft);
            }
        }
        Ok(())
    }

    /// Reads a line that opens, divides or closes a block, if one is here. The keywords are names
    /// like any other where they are stored to.
    fn block_line(&mut self, parser: &mut Parser) -> Result<bool> {
        let (keyword, origin) = match parser.word() {
            word @ ("for" | "with" | "if" | "elif" | "else" | "end") => (word, parser.here()),
            _ => return Ok(false),
        };
        if matches!(parser.peek(), Token::Assign | Token::Define | Token::Sign('[' | ',' | '.')) {
            return Ok(false);
        }
        parser.advance();
        match keyword {
            "for" => self.open(origin).and_then(|()| self.for_loops(parser))?,
            "with" => self.open(origin).and_then(|()| self.with_attributes(parser))?,
            "if" => {
                let start = parser.start;
                self.open(origin)?;
                self.first_branch(parser.expr()?, parser.since(start));
            }
            "elif" => self.branch(&origin, Some(parser.expr()?))?,
            "else" if parser.at_word("if") => {
                return Err(parser.unexpected("the end of the line").help("write `elif`"));
            }
            "else" => self.branch(&origin, None)?,
            _ => self.close(&origin)?,
        }
        Ok(true)
    }

    /// Opens a block, which gives nothing to its statements yet.
    pub fn open(&mut self, origin: Origin) -> Result<()> {
        if self.open.len() >= MAX_DEPTH {
            let message = format!("blocks are nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::new(ErrorKind::Limit, message).at(&origin, ""));
        }
        self.open.push(Block { outside: self.context.clone(), origin, conditional: None });
        Ok(())
    }

    /// Closes the innermost block.
    pub fn close(&mut self, origin: &Origin) -> Result<()> {
        let block = self.open.pop().ok_or_else(|| {
            Diagnostic::new(ErrorKind::Syntax, "this `end` closes no block").at(origin, "")
        })?;
        if let Some(conditional) = block.conditional {
            self.body.conditionals[conditional].boundaries.push(self.body.drafts.len());
        }
        self.context = block.outside;
        Ok(())
    }

    /// Puts the innermost block in the loop `name`.
    pub fn enter_loop(&mut self, name: Name, origin: Origin) {
        let inside = &mut self.context.statement;
        inside.within_is_final = true;
        if inside.within.insert(name) {
            inside.written_nest.push(WrittenLoop { name, iteration: Expr::Var(name) });
        }
        self.body.opened_loops.push((name, origin));
    }

    fn for_loops(&mut self, parser: &mut Parser) -> Result<()> {
        loop {
            let origin = parser.here();
            let name = parser.name("a loop")?;
            self.enter_loop(name, origin);
            if parser.at_word("in") || parser.token == Token::Assign {
                return Err(parser.unexpected("`,` or the end of the line").help(format!(
                    "a loop's bounds go in a domain, such as `{{[{name}]: 0 <= {name} < n}}`"
                )));
            }
            if !parser.eat(',') {
                return Ok(());
            }
        }
    }

    fn with_attributes(&mut self, parser: &mut Parser) -> Result<()> {
        let start = parser.start;
        if !parser.at('{') {
            return Err(parser.unexpected("`{`"));
        }
        parser.attributes(&mut self.context)?;
        if !self.context.id_is_prefix {
            return Err(parser
                .error_since(start, "the statements of a block cannot share an id")
                .help("use `id_prefix`"));
        }
        Ok(())
    }

    /// Makes the innermost block an `if`.
    pub fn first_branch(&mut self, condition: Expr, origin: Origin) {
        if let Some(block) = self.open.last_mut() {
            block.conditional = Some(self.body.conditionals.len());
        }
        self.body.conditionals.push(Conditional {
            outside: Statement { origin, ..self.context.statement.clone() },
            conditions: vec![condition.clone()],
            boundaries: vec![self.body.drafts.len()],
        });
        self.context.statement.predicates.push(condition);
    }

    /// Starts an `elif`, or without a condition an `else`.
    pub fn branch(&mut self, origin: &Origin, condition: Option<Expr>) -> Result<()> {
        let refuse = |message| Diagnostic::new(ErrorKind::Syntax, message).at(origin, "");
        let Some(conditional) = self.open.last().and_then(|block| block.conditional) else {
            return Err(refuse("this branch belongs to no `if`")
                .help("close the blocks inside the `if` with `end` first"));
        };
        let Conditional { conditions, boundaries, .. } = &mut self.body.conditionals[conditional];
        if boundaries.len() > conditions.len() {
            return Err(refuse("no branch can follow `else`"));
        }
        boundaries.push(self.body.drafts.len());
        conditions.extend(condition.clone());
        let predicates = &mut self.context.statement.predicates;
        let failed = predicates.pop().map(|last| last.negation().within_depth_limit());
        predicates.extend(failed.transpose()?.into_iter().chain(condition));
        Ok(())
    }
}
