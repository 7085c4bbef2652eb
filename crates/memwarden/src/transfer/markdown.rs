//! Notes in Markdown, such as an agent's `MEMORY.md`.

use std::ops::Range;

use memwarden_core::refuse;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{
    foreign::{Plain, check_repeated},
    keys::Keys,
    lines::{LineCounter, at},
};
use crate::Result;

pub(super) const MOST_BYTES: u64 = 16 << 20;

/// Texts are cut from the file, so that an address or a link stays as it was written.
struct Notes<'t> {
    text: &'t str,
    /// What the front matter says of every memory.
    shared: Plain,
    headings: Vec<(HeadingLevel, &'t str)>,
    columns: Vec<&'t str>,
    cells: Vec<&'t str>,
    /// Where the last block that was taken whole ends.
    taken: usize,
}

/// Gives `take` each paragraph, item of a list, row of a table, quotation and block of code, with its line.
pub(super) fn each(text: &str, mut take: impl FnMut(usize, Plain) -> Result<()>) -> Result<()> {
    let (mut lines, start) = (LineCounter::new(text), text.len() - text.trim_start().len());
    let (shared, length) =
        front_matter(text.split_at(start).1).map_err(at(lines.line_at(start)))?;
    let body = if length == 0 { 0 } else { start + length };
    let text = text.split_at(body).1;
    let mut notes = Notes {
        text,
        shared,
        headings: Vec::new(),
        columns: Vec::new(),
        cells: Vec::new(),
        taken: 0,
    };
    let mut is_empty = true;
    for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
        let line = lines.line_at(body + range.start);
        if let Some(note) =
            notes.read(&event, range).map_err(at(line))?.filter(|note| !note.is_empty())
        {
            take(line, notes.memory(&note)).map_err(at(line))?;
            is_empty = false;
        }
    }
    if is_empty {
        refuse!(Malformed, "the file has no notes, only headings or comments");
    }
    Ok(())
}

/// What the YAML between two lines of `---` at the start says, and where it ends.
fn front_matter(text: &str) -> Result<(Plain, usize)> {
    let (mut lines, is_fence) = (text.split_inclusive('\n'), |line: &str| line.trim_end() == "---");
    let Some(opening) = lines.next().filter(|line| is_fence(line)) else {
        return Ok(Default::default());
    };
    let yaml: String = lines.clone().take_while(|line| !is_fence(line)).collect();
    // Otherwise the first line is a rule.
    let has_key = yaml.lines().map(str::trim).find(|line| !line.is_empty()).is_some_and(|line| {
        line.contains(':') && line.starts_with(|c: char| c.is_alphabetic() || c == '"')
    });
    let Some(closing) = lines.find(|line| is_fence(line)).filter(|_| has_key) else {
        return Ok(Default::default());
    };
    check_repeated("the front matter", yaml.len())?;
    let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
    // The blank line stands for the opening one, so that an error counts lines as the file does.
    let shared = match serde_saphyr::from_str_with_options::<Keys>(&format!("\n{yaml}"), options) {
        Ok(keys) => keys.memory()?,
        Err(error) => refuse!(
            Malformed,
            "the front matter is not YAML: {}",
            crate::visible(&error.to_string())
        ),
    };
    check_repeated("the front matter", shared.shared_bytes())?;
    Ok((shared, opening.len() + yaml.len() + closing.len()))
}

fn tidy(block: &str) -> String {
    block.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

impl Notes<'_> {
    /// The note that this event completes.
    fn read(&mut self, event: &Event<'_>, range: Range<usize>) -> Result<Option<String>> {
        if range.start < self.taken {
            return Ok(None);
        }
        let source = self.text.get(range.clone()).unwrap_or_default().trim();
        let whole = match event {
            Event::Start(Tag::Heading { level, .. }) => {
                let title = match source.strip_prefix('#') {
                    Some(rest) => {
                        let rest = rest.trim_start_matches('#');
                        rest.trim_end_matches('#').strip_suffix(' ').unwrap_or(rest)
                    }
                    None => source.trim_end_matches(['=', '-']),
                };
                check_repeated("a heading", title.len())?;
                self.headings.retain(|(above, _)| above < level);
                self.headings.push((*level, title.trim().trim_end_matches(':')));
                ""
            }
            Event::Start(Tag::Item) => {
                let mut unmarked = source.trim_start_matches(|c: char| c.is_ascii_digit()).chars();
                unmarked.next();
                unmarked.as_str()
            }
            Event::Start(Tag::HtmlBlock) => match source.strip_prefix("<!--") {
                Some(comment) => comment.split_once("-->").map_or(source, |(_, after)| after),
                None => source,
            },
            Event::Start(Tag::Paragraph | Tag::BlockQuote(_) | Tag::CodeBlock(_)) => source,
            Event::Start(Tag::TableCell) => {
                self.cells.push(source);
                return Ok(None);
            }
            Event::End(TagEnd::TableHead) => {
                self.columns = std::mem::take(&mut self.cells);
                let bytes = self.columns.iter().map(|column| column.len()).sum();
                return check_repeated("a table's header", bytes).map(|()| None);
            }
            Event::End(TagEnd::TableRow) => return Ok(Some(self.row())),
            _ => return Ok(None),
        };
        self.taken = range.end;
        Ok(Some(tidy(whole)))
    }

    fn row(&mut self) -> String {
        let filled =
            self.columns.iter().zip(self.cells.drain(..)).filter(|(_, cell)| !cell.is_empty());
        let named = filled.map(|(column, cell)| match *column {
            "" => cell.to_owned(),
            column => format!("{column}: {cell}"),
        });
        named.collect::<Vec<_>>().join("; ")
    }

    /// A note often means nothing without its headings, so they go before it.
    fn memory(&self, note: &str) -> Plain {
        let titles =
            self.headings.iter().map(|(_, title)| *title).filter(|title| !title.is_empty());
        let text = match &*titles.collect::<Vec<_>>().join(" > ") {
            "" => note.to_owned(),
            path => format!("{path}: {note}"),
        };
        Plain { text, ..self.shared.clone() }
    }
}
