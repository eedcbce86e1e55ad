//! Reading subroutines, and matching the blocks in them with their ends.

use std::sync::Arc;

use warpwright_ir::{Diagnostic, ErrorKind, Expr, MAX_DEPTH, Origin, Result, Source};

use super::cursor::{Cursor, Spellings};
use super::lines::Line;
use super::syntax::{Declarations, Do, Item, Kind, Subroutine};

/// Blocks may nest this deep.
const MOST_NESTED: usize = MAX_DEPTH / 4;

/// The subroutines that `lines` make up.
pub(super) fn subroutines(source: &Arc<Source>, lines: &[Line]) -> Result<Vec<Subroutine>> {
    let (mut done, mut lines) = (Vec::new(), lines.iter());
    while let Some(line) = lines.next() {
        let mut spellings = Spellings::default();
        let mut reader = Reader {
            subroutine: header(&mut Cursor::new(source, line, &mut spellings))?,
            open: Vec::new(),
        };
        loop {
            let Some(line) = lines.next() else { return Err(reader.unclosed()) };
            if reader.statement(&mut Cursor::new(source, line, &mut spellings), line)? {
                break;
            }
        }
        done.push(reader.subroutine);
    }
    if done.is_empty() {
        return Err(Diagnostic::new(
            ErrorKind::Syntax,
            format!("`{}` has no subroutine", source.name),
        ));
    }
    Ok(done)
}

fn header(cursor: &mut Cursor) -> Result<Subroutine> {
    let origin = cursor.origin_from(0);
    cursor.eat("pure");
    cursor.expect("subroutine").map_err(|error| error.help("only subroutines become kernels"))?;
    let name = cursor.word().ok_or_else(|| cursor.unexpected("a name"))?.into();
    let dummies = if cursor.at_end() { Vec::new() } else { cursor.enclosed(Cursor::name)? };
    cursor.expect_end()?;
    Ok(Subroutine {
        name,
        dummies,
        declarations: Declarations::default(),
        body: Vec::new(),
        origin,
    })
}

struct Reader {
    subroutine: Subroutine,
    /// The open blocks, each with the label that ends it.
    open: Vec<(Item, Option<u32>)>,
}

impl Reader {
    /// Reads one statement, and returns whether it ends the subroutine.
    fn statement(&mut self, cursor: &mut Cursor, line: &Line) -> Result<bool> {
        let label = cursor.digits();
        skip_construct_name(cursor);
        let origin = cursor.origin_from(cursor.at);
        let item = |kind| Item { kind, tags: line.tags.clone(), origin: origin.clone() };
        if let Some(kind) = simple_statement(cursor)? {
            self.add(item(kind));
        } else if cursor.declaration(&mut self.subroutine.declarations)? || cursor.eat("continue") {
        } else if cursor.eat("do") {
            let (end_label, header) = do_header(cursor)?;
            self.begin(item(Kind::Do(header)), end_label)?;
        } else if cursor.eat("if") {
            let condition = Some(condition(cursor)?);
            match simple_statement(cursor)? {
                Some(kind) => self.add(item(Kind::If(vec![(condition, vec![item(kind)])]))),
                None if cursor.eat("then") => {
                    self.begin(item(Kind::If(vec![(condition, Vec::new())])), None)?
                }
                None => return Err(unsupported(&cursor.origin_from(cursor.at))),
            }
        } else if cursor.eat("else") {
            self.branch(cursor, &origin)?;
        } else if cursor.eat("end") {
            if self.end(cursor, &origin, label)? {
                return Ok(true);
            }
        } else if self.open.is_empty() && cursor.eat("return") {
            // What follows can never run, so it goes into a block that is dropped.
            self.begin(item(Kind::If(Vec::new())), None)?;
        } else {
            return Err(unsupported(&origin));
        }
        while label.is_some() && self.open.last().is_some_and(|(_, end)| *end == label) {
            self.close();
        }
        cursor.expect_end().map(|()| false)
    }

    fn add(&mut self, item: Item) {
        match self.open.last_mut().map(|(block, _)| &mut block.kind) {
            Some(Kind::Do(Do { body, .. })) => body.push(item),
            Some(Kind::If(branches)) => {
                if let Some((_, body)) = branches.last_mut() {
                    body.push(item);
                }
            }
            _ => self.subroutine.body.push(item),
        }
    }

    fn begin(&mut self, block: Item, end_label: Option<u32>) -> Result<()> {
        if self.open.len() >= MOST_NESTED {
            let message = format!("blocks are nested more than {MOST_NESTED} deep");
            return Err(Diagnostic::new(ErrorKind::Limit, message).at(&block.origin, ""));
        }
        self.open.push((block, end_label));
        Ok(())
    }

    fn close(&mut self) {
        if let Some((block, _)) = self.open.pop() {
            self.add(block);
        }
    }

    /// What follows `else`.
    fn branch(&mut self, cursor: &mut Cursor, origin: &Origin) -> Result<()> {
        let has_condition = cursor.outline().to_ascii_lowercase().starts_with("if(");
        let condition =
            (has_condition && cursor.eat("if")).then(|| condition(cursor)).transpose()?;
        if has_condition {
            cursor.expect("then")?;
        }
        cursor.word();
        match self.open.last_mut().map(|(block, _)| &mut block.kind) {
            Some(Kind::If(branches))
                if branches.last().is_some_and(|branch| branch.0.is_some()) =>
            {
                branches.push((condition, Vec::new()));
                Ok(())
            }
            _ => {
                Err(Diagnostic::new(ErrorKind::Syntax, "this `else` follows no `if` or `else if`")
                    .at(origin, ""))
            }
        }
    }

    /// What follows `end`. Returns whether it ends the subroutine.
    fn end(&mut self, cursor: &mut Cursor, origin: &Origin, label: Option<u32>) -> Result<bool> {
        let ends = ["do", "if", "subroutine"].into_iter().find(|word| cursor.eat(word));
        ends.and_then(|_| cursor.word());
        cursor.expect_end()?;
        match (ends, self.open.last().map(|(block, end_label)| (&block.kind, end_label))) {
            (Some("do"), Some((Kind::Do(_), end_label)))
                if end_label.is_none() || *end_label == label => {}
            (Some("if"), Some((Kind::If(branches), _))) if !branches.is_empty() => {}
            (Some("subroutine") | None, None) => return Ok(true),
            (Some("subroutine") | None, Some((Kind::If(branches), _))) if branches.is_empty() => {
                return Ok(true);
            }
            (_, Some(_)) => return Err(self.unclosed().at(origin, "this ends something else")),
            (_, None) => {
                return Err(Diagnostic::new(ErrorKind::Syntax, "this ends no block").at(origin, ""));
            }
        }
        self.close();
        Ok(false)
    }

    fn unclosed(&self) -> Diagnostic {
        let origin = self.open.last().map_or(&self.subroutine.origin, |(block, _)| &block.origin);
        Diagnostic::new(ErrorKind::Syntax, "a block is never closed").at(origin, "it opens here")
    }
}

/// Passes the `outer:` of `outer: do …`.
fn skip_construct_name(cursor: &mut Cursor) {
    let start = cursor.at;
    if cursor.word().is_none() || cursor.sees("::") || !cursor.eat(":") {
        cursor.at = start;
    }
}

/// An assignment or a call, if one is here.
fn simple_statement(cursor: &mut Cursor) -> Result<Option<Kind>> {
    let outline = cursor.outline();
    let is_assignment = outline.split_once('=').is_some_and(|(left, right)| {
        let name = left.strip_suffix("()").unwrap_or(left);
        name.chars().all(|c| c.is_alphanumeric() || c == '_') && !right.contains(',')
    });
    if is_assignment {
        let assignee = cursor.operand()?;
        cursor.expect("=")?;
        return Ok(Some(Kind::Assign { assignee, value: cursor.expr()? }));
    }
    if !cursor.eat("call") {
        return Ok(None);
    }
    let callee = cursor.word().ok_or_else(|| cursor.unexpected("a name"))?.into();
    let args = if cursor.at_end() { Vec::new() } else { cursor.enclosed(Cursor::argument)? };
    Ok(Some(Kind::Call { callee, args }))
}

fn condition(cursor: &mut Cursor) -> Result<Expr> {
    cursor.expect("(")?;
    let condition = cursor.expr()?;
    cursor.expect(")").map(|()| condition)
}

/// What follows `do`: the label of the loop's end, and the loop.
fn do_header(cursor: &mut Cursor) -> Result<(Option<u32>, Do)> {
    let end_label = cursor.digits();
    cursor.eat(",");
    if !cursor.outline().contains('=') {
        return Err(cursor
            .error("a kernel's loops must be counted")
            .help("write `do i = first, last`"));
    }
    let variable = cursor.name()?;
    cursor.expect("=")?;
    let first = cursor.expr()?;
    cursor.expect(",")?;
    let last = cursor.expr()?;
    let step = if cursor.eat(",") { cursor.expr()? } else { Expr::Int(1) };
    Ok((end_label, Do { variable, first, last, step, body: Vec::new() }))
}

fn unsupported(origin: &Origin) -> Diagnostic {
    Diagnostic::new(ErrorKind::Syntax, "a kernel cannot have this statement")
        .at(origin, "")
        .help("it may have declarations, assignments, counted `do` loops, `if` and `call`")
}
