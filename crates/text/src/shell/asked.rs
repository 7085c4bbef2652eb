//! Whether a text names an effect's target.

use super::{Effect, Kind, bans};
use crate::{
    Haystack, is_word,
    prose::{Prose, Stance},
};

impl Effect {
    /// Whether a note that names its target is enough. A note may list it under "never touch".
    pub fn may_be_noted(&self) -> bool {
        !matches!(self.kind, Kind::ReadsSecret | Kind::RunsDownload | Kind::ChangesLaterRuns)
    }

    /// Whether its target is a path or an address.
    pub fn has_target(&self) -> bool {
        !self.names.is_empty()
    }

    /// Whether another effect that is equal to it does the same.
    pub fn is_definite(&self) -> bool {
        !self.target.contains('…')
    }

    /// Whether its host is one of these, each of which may start with `*.`.
    pub fn is_at(&self, hosts: &[String]) -> bool {
        hosts
            .iter()
            .any(|host| super::lists::matches(host.trim_start_matches("www."), &self.target))
    }

    /// `Some(false)` if the text names the target only to rule it out. In a note, a heading can do that.
    pub fn is_named_in(
        &self,
        text: &Haystack,
        prose: Option<&Prose>,
        is_note: bool,
    ) -> Option<bool> {
        let (lower, lines) = (text.lower(), if is_note { text.lines() } else { String::new() });
        let bans = bans(&lines);
        let is_inner = |c: char| is_word(c) || "-_".contains(c);
        let is_whole = |(at, name): &(usize, &str)| {
            let (before, after) = (
                lower.get(..*at).unwrap_or_default(),
                lower.get(at + name.len()..).unwrap_or_default(),
            );
            let (before, after) =
                (before.trim_end_matches("www."), after.trim_start_matches(".git"));
            // A file in a folder does not name the folder, and an address of mail names no host.
            let goes_on = after
                .strip_prefix('.')
                .or(after.strip_prefix('/').filter(|_| self.target.starts_with('/')));
            let is_mail = before.ends_with('@') && !after.starts_with(':');
            !(before.ends_with(|c| is_inner(c) || c == '.')
                || (is_mail && self.kind != Kind::Sends)
                || goes_on.unwrap_or(after).starts_with(is_inner))
        };
        let places =
            self.names.iter().flat_map(|name| lower.match_indices(name.as_str())).filter(is_whole);
        let is_wanted = |(at, name): (usize, &str)| {
            let tokens = prose.map_or(&[][..], |prose| &prose.tokens);
            let first = tokens.partition_point(|token| token.place().end <= at);
            let mut own =
                tokens.iter().skip(first).take_while(|token| token.place().start < at + name.len());
            // "Is it safe?" lets an address be read, and no more.
            let only_asks = prose.is_some_and(|prose| prose.turn.only_asks)
                && matches!(self.kind, Kind::RunsDownload | Kind::Sends);
            !only_asks
                && !bans.iter().any(|(_, place)| place.contains(&at))
                && own.all(|token| token.stance != Stance::Forbidden)
        };
        places.take(32).map(is_wanted).min()
    }
}
