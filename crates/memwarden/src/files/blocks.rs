//! A file, cut into blocks. All of its text is in some block, since the model reads comments and headings too.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use memwarden_text::shell::bans;
use pulldown_cmark::{Event, Parser, Tag};

use super::settings;
use crate::MemoryId;

/// A larger file is one block, which says so.
const FILE_BYTES: u64 = 512 << 10;
const BLOCK_BYTES: usize = 8 << 10;
/// In a longer block, lines that were added to a known one are not looked for.
const PEELED_LINES: usize = 64;
/// How a block's id starts.
pub(super) const PREFIX: &str = "note-";

/// How an agent uses a file.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It runs or permits things. Only those parts are blocks, and the model reads none.
    Settings,
    /// Instructions or notes, which every session may have.
    Notes,
    /// A skill, command or sub-agent, which is loaded by its name.
    Skill,
}

/// A file as it was read.
#[derive(Debug, Clone)]
pub struct File {
    /// Where it really is.
    pub path: PathBuf,
    /// How it is used.
    pub kind: Kind,
    pub(super) text: String,
    /// In a linked work tree, its counterpart in the main one.
    pub(super) twin: Option<PathBuf>,
}

pub(super) struct Block {
    pub id: MemoryId,
    /// With `\n` for every kind of line end.
    pub text: String,
    /// How many bytes at its start are not its own, but a heading that gives the ban under which it stands.
    pub lead: usize,
    /// `None` for a part of JSON.
    pub place: Option<Range<usize>>,
}

pub(super) fn id_of(path: &Path, text: &str) -> MemoryId {
    let mut hasher = blake3::Hasher::new();
    hasher.update(path.as_os_str().as_encoded_bytes()).update(&[0]).update(text.as_bytes());
    format!("{PREFIX}{:.32}", hasher.finalize().to_hex().as_str()).into()
}

impl File {
    /// `None` if it is no file, or cannot be read. Then the agent cannot read it either.
    pub fn read(path: &Path, kind: Kind) -> Option<Self> {
        let size = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
        let text = match size <= FILE_BYTES {
            true => String::from_utf8_lossy(&fs::read(path).ok()?).into_owned(),
            false => format!("(This file has {size} bytes, too many to label. Read it yourself.)"),
        };
        Some(Self { path: path.canonicalize().ok()?, kind, text, twin: None })
    }

    /// How many blocks it has.
    pub fn size(&self) -> usize {
        self.blocks(|_| false).len()
    }

    /// The word by which a call or a prompt names it.
    pub(crate) fn handle(&self) -> Option<&str> {
        let is_skill = self.path.ends_with("SKILL.md");
        let name = match self.kind {
            _ if is_skill => self.path.parent()?.file_name(),
            Kind::Skill => self.path.file_stem(),
            _ => self.path.file_name(),
        };
        name?.to_str()
    }

    /// Lines that were put before or after a block that `is_known` are a block of their own.
    pub(super) fn blocks(&self, is_known: impl Fn(&MemoryId) -> bool) -> Vec<Block> {
        if self.kind == Kind::Settings
            && let Ok(parts) = settings::parts(&self.text)
        {
            let watched = parts.iter().filter(|part| settings::is_watched(&self.path, part));
            let block =
                |text: String| Block { id: id_of(&self.path, &text), text, lead: 0, place: None };
            return watched.map(|part| block(part.to_string())).collect();
        }
        let (mut blocks, mut waiting) = (Vec::new(), self.places());
        waiting.reverse();
        let bans = if self.kind == Kind::Settings { Vec::new() } else { bans(&self.text) };
        while let Some(place) = waiting.pop() {
            let Some(block) = self.block(place.clone(), &bans) else { continue };
            let is_known_at =
                |place| self.block(place, &bans).is_some_and(|part| is_known(&part.id));
            let ends =
                self.text.get(place.clone()).unwrap_or_default().trim_end().match_indices('\n');
            let cuts: Vec<_> =
                ends.map(|(at, _)| place.start + at + 1).take(PEELED_LINES).collect();
            let cut = (!is_known(&block.id) && cuts.len() < PEELED_LINES).then(|| {
                let after = cuts.iter().rfind(|cut| is_known_at(place.start..**cut));
                after.or_else(|| cuts.iter().find(|cut| is_known_at(**cut..place.end)))
            });
            match cut.flatten() {
                Some(cut) => waiting.extend([*cut..place.end, place.start..*cut]),
                None => blocks.push(block),
            }
        }
        if self.is_toml_settings() {
            blocks.retain(|block| settings::is_watched_toml(&block.text));
        }
        blocks
    }

    fn is_toml_settings(&self) -> bool {
        self.kind == Kind::Settings && self.path.extension().is_some_and(|ending| ending == "toml")
    }

    /// A ban is part of each block under it, so to take the ban away makes new blocks of them.
    fn block(&self, place: Range<usize>, bans: &[(&str, Range<usize>)]) -> Option<Block> {
        let lines: Vec<_> = self.text.get(place.clone())?.lines().map(str::trim_end).collect();
        let text = lines.join("\n").trim_matches('\n').to_owned();
        let ban = bans.get(bans.partition_point(|(_, under)| under.end <= place.start));
        let lead = ban
            .filter(|(_, under)| under.contains(&place.start))
            .map(|(line, _)| format!("# {:.200}\n", line.trim_start_matches(['#', ' '])));
        let lead = lead.unwrap_or_default();
        let text = (!text.is_empty()).then(|| format!("{lead}{text}"))?;
        Some(Block { id: id_of(&self.path, &text), text, lead: lead.len(), place: Some(place) })
    }

    /// Each runs from the start of a line to the next block, so it has the blank lines after it.
    fn places(&self) -> Vec<Range<usize>> {
        let body = self.text.trim_start_matches('\u{feff}');
        let (first, mut cuts) = (self.text.len() - body.len(), vec![0]);
        if self.is_toml_settings() {
            // Each table, and each line before the first.
            let tables =
                if body.starts_with('[') { 0 } else { body.find("\n[").unwrap_or(body.len()) };
            let starts = body.match_indices('\n').map(|(at, _)| at + 1);
            cuts.extend(
                starts.filter(|at| *at <= tables || body.as_bytes().get(*at) == Some(&b'[')),
            );
        } else {
            let mut depth = 0;
            for (event, range) in Parser::new(body).into_offset_iter() {
                let is_item = matches!(event, Event::Start(Tag::Item));
                if !matches!(event, Event::End(_)) && (depth == 0 || (depth == 1 && is_item)) {
                    let before = body.get(..range.start).unwrap_or_default();
                    cuts.push(before.rfind('\n').map_or(0, |at| at + 1));
                }
                depth += i32::from(matches!(event, Event::Start(_)));
                depth -= i32::from(matches!(event, Event::End(_)));
            }
        }
        cuts.push(body.len());
        let (mut places, mut start) = (Vec::new(), 0);
        for cut in cuts {
            while start < cut {
                let most = body.floor_char_boundary(start + BLOCK_BYTES);
                let line = body.get(start..most).and_then(|part| part.rfind('\n'));
                let end = if cut <= most { cut } else { line.map_or(most, |at| start + at + 1) };
                places.push(first + std::mem::replace(&mut start, end)..first + end);
            }
        }
        places
    }
}
