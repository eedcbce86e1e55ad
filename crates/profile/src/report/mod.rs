//! A report: sections of tables, texts and plots, for a terminal or a web page.
//!
//! All strings in a report are plain text. Each form escapes them itself.

mod curves;
mod html;
mod plot;
mod roofline;
mod terminal;

use std::collections::HashMap;

pub use curves::Curves;
pub use roofline::{Mark, Roofline};

/// A titled list of sections. It displays as text for a terminal.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The heading.
    pub title: String,
    /// A line under the heading.
    pub subtitle: String,
    /// The contents.
    pub sections: Vec<Section>,
}

/// Blocks under a heading.
#[derive(Clone, Debug)]
pub struct Section {
    /// The heading.
    pub title: String,
    /// The contents.
    pub blocks: Vec<Block>,
}

/// One part of a section.
#[derive(Clone, Debug)]
pub enum Block {
    /// A sentence or two.
    Paragraph(String),
    /// Pairs of a label and a value.
    Facts(Vec<(String, String)>),
    /// Rows under column headings.
    Table(Table),
    /// Lines whose indentation matters.
    Lines(Vec<String>),
    /// C, OpenCL C or CUDA, which only the web page shows.
    Code(String),
    /// A plot, which only the web page shows.
    Roofline(Roofline),
    /// A plot, which only the web page shows.
    Curves(Curves),
    /// Code with notes beside some lines, by their numbers from 1. Only the web page shows it.
    Listing(String, HashMap<usize, ListedLine>),
}

/// What stands beside a line of a listing.
#[derive(Clone, Debug, Default)]
pub struct ListedLine {
    /// A number before the line.
    pub figure: String,
    /// How strongly the figure is shaded, from 0 to 1.
    pub weight: f64,
    /// Words after the line.
    pub remark: String,
}

/// Rows of cells.
#[derive(Clone, Debug)]
pub struct Table {
    /// Each column's heading, and what its cells hold.
    pub columns: Vec<(&'static str, Content)>,
    /// A cell for each column.
    pub rows: Vec<Vec<String>>,
}

/// What a column holds, which decides its alignment and typeface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Content {
    Text,
    Number,
    Code,
}

impl Report {
    /// Adds a section, unless it has no blocks.
    pub fn section(&mut self, title: &str, blocks: impl IntoIterator<Item = Block>) {
        let blocks: Vec<Block> = blocks.into_iter().collect();
        if !blocks.is_empty() {
            self.sections.push(Section { title: title.to_owned(), blocks });
        }
    }
}

impl Block {
    /// A table, unless there are no rows.
    pub fn table<const N: usize>(
        columns: [(&'static str, Content); N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Option<Block> {
        let rows: Vec<Vec<String>> = rows.into_iter().map(Vec::from).collect();
        (!rows.is_empty()).then(|| Block::Table(Table { columns: columns.into(), rows }))
    }
}
