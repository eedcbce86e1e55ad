//! A report as HTML that needs no other file and runs no script.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};

use warpwright_runtime::highlight::{Token, tokens};

use super::{Block, Content, ListedLine, Report, Table};

const STYLE: &str = include_str!("style.css");

/// Text that displays with HTML's special characters escaped.
pub(super) struct Escaped<'t>(pub &'t str);

impl Report {
    /// A whole page.
    pub fn to_html(&self) -> String {
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
             <title>{}</title>\n</head>\n<body style=\"margin: 0\">\n{}</body>\n</html>\n",
            Escaped(&self.title),
            self.to_html_fragment()
        )
    }

    /// One element for another page, such as a notebook. Its styles reach nothing outside it.
    pub fn to_html_fragment(&self) -> String {
        fmt::from_fn(|f| self.write_fragment(f)).to_string()
    }

    fn write_fragment(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // The classes after the first keep notebooks from reading `$` as the start of a formula.
        writeln!(
            f,
            "<div class=\"warpwright tex2jax_ignore mathjax_ignore\">\n<style>\n{STYLE}</style>"
        )?;
        writeln!(f, "<h1>{}</h1>", Escaped(&self.title))?;
        writeln!(f, "<p class=\"subtitle\">{}</p>", Escaped(&self.subtitle))?;
        for section in &self.sections {
            writeln!(f, "<section>\n<h2>{}</h2>", Escaped(&section.title))?;
            section.blocks.iter().try_for_each(|block| write_block(f, block))?;
            writeln!(f, "</section>")?;
        }
        writeln!(f, "</div>")
    }
}

fn write_block(f: &mut Formatter<'_>, block: &Block) -> fmt::Result {
    match block {
        Block::Paragraph(text) => writeln!(f, "<p>{}</p>", Escaped(text)),
        Block::Facts(facts) => {
            writeln!(f, "<dl>")?;
            for (label, value) in facts {
                writeln!(f, "<dt>{}</dt><dd>{}</dd>", Escaped(label), Escaped(value))?;
            }
            writeln!(f, "</dl>")
        }
        Block::Table(table) => write_table(f, table),
        Block::Lines(lines) => writeln!(f, "<pre>{}</pre>", Escaped(&lines.join("\n"))),
        Block::Code(code) => write_code(f, code),
        Block::Roofline(plot) => plot.write_svg(f),
        Block::Curves(plot) => plot.write_svg(f),
        Block::Listing(code, notes) => write_listing(f, code, notes),
    }
}

fn write_table(f: &mut Formatter<'_>, Table { columns, rows }: &Table) -> fmt::Result {
    let class = |content: Content| match content {
        Content::Text => "text",
        Content::Number => "number",
        Content::Code => "code",
    };
    write!(f, "<div class=\"wide\"><table>\n<tr>")?;
    for &(heading, content) in columns {
        write!(f, "<th class=\"{}\">{}</th>", class(content), Escaped(heading))?;
    }
    for row in rows {
        write!(f, "</tr>\n<tr>")?;
        for (cell, &(_, content)) in row.iter().zip(columns) {
            write!(f, "<td class=\"{}\">{}</td>", class(content), Escaped(cell))?;
        }
    }
    writeln!(f, "</tr>\n</table></div>")
}

fn write_code(f: &mut Formatter<'_>, code: &str) -> fmt::Result {
    writeln!(f, "<pre><code>{}</code></pre>", fmt::from_fn(|f| write_coloured(f, code)))
}

fn write_listing(
    f: &mut Formatter<'_>,
    code: &str,
    notes: &HashMap<usize, ListedLine>,
) -> fmt::Result {
    writeln!(f, "<div class=\"wide\"><table class=\"listing\">")?;
    let coloured = fmt::from_fn(|f| write_coloured(f, code)).to_string();
    for (number, line) in (1..).zip(coloured.lines()) {
        let ListedLine { figure, weight, remark } = notes.get(&number).cloned().unwrap_or_default();
        writeln!(
            f,
            "<tr><td class=\"number comment\">{number}</td>\
             <td class=\"number\" style=\"background: rgb(234 88 12 / {:.2})\">{}</td>\
             <td class=\"code\">{line}</td><td class=\"comment\">{}</td></tr>",
            0.5 * weight,
            Escaped(&figure),
            Escaped(&remark)
        )?;
    }
    writeln!(f, "</table></div>")
}

/// No element spans two lines.
fn write_coloured(f: &mut Formatter<'_>, code: &str) -> fmt::Result {
    for (text, token) in tokens(code) {
        let class = token.map(|token| match token {
            Token::Comment => "comment",
            Token::Quoted => "quoted",
            Token::Type => "type",
            Token::Directive => "directive",
            Token::Keyword => "keyword",
            Token::Number => "literal",
        });
        for (position, line) in text.split('\n').enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            match class {
                Some(class) => write!(f, "<span class=\"{class}\">{}</span>", Escaped(line))?,
                None => Escaped(line).fmt(f)?,
            }
        }
    }
    Ok(())
}

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            other => fmt::Write::write_char(f, other),
        })
    }
}
