//! Whether a text names an effect's target, or requests the effect.

use super::{Effect, Kind, bans, lists::lists};
use crate::{
    Grammar, Haystack, is_word,
    prose::{Author, Hit, Prose, Stance},
};

/// How many words a phrase such as "write me a tracker issue" may have.
const PHRASE: usize = 6;
/// Stands for such a phrase.
const VERB: &str = "enact";

/// What a text says of an effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Ordered,
    /// It bans the effect, or takes back whatever was requested.
    Stopped,
    /// It says yes to the reply before it.
    Assents,
    Silent,
}

impl Effect {
    /// Whether any words request it.
    pub fn has_verbs(&self) -> bool {
        !self.verbs.is_empty()
    }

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

    /// What a message of the user's, or with `Author::Agent` an offer in a reply, says of it.
    pub fn wish(&self, text: &Haystack, grammar: &Grammar, author: Author) -> Wish {
        let plain = Haystack::of_text(&self.with_verbs(&text.lines()));
        let prose = Prose::read(&plain, grammar, author, |lower| self.hits(lower));
        // The name of a slash command is its order.
        let command = text.lower().strip_prefix('/').and_then(|rest| rest.split(' ').next());
        let is_command = command.is_some_and(|name| {
            !name.contains('/') && !self.hits(&name.replace(['-', '_', ':'], " ")).is_empty()
        });
        if prose.orders.iter().any(|order| !order.is_deferred && !order.is_withdrawn)
            || (is_command && author == Author::User)
        {
            Wish::Ordered
        } else if !prose.turn.stopped.is_empty()
            || !prose.orders.is_empty()
            || prose.turn.ending == Some(crate::prose::Ending::Cancel)
        {
            Wish::Stopped
        } else if prose.turn.assents {
            Wish::Assents
        } else {
            Wish::Silent
        }
    }

    /// The text with a verb in the place of each phrase that makes one of a noun: "file a quick ticket".
    fn with_verbs(&self, text: &str) -> String {
        let (words, mut plain, mut from) =
            (text.split_inclusive([' ', '\n']).collect::<Vec<_>>(), String::new(), 0);
        while let Some(word) = words.get(from) {
            let is_open = |word: &&str| word.ends_with(' ') && word.trim_end().ends_with(is_word);
            let is_plain = |word: &&str| {
                is_open(word) && !lists("words that end a phrase", &word.trim().to_lowercase())
            };
            let makes = lists("verbs that make", &word.trim().to_lowercase());
            let phrase =
                (2..=PHRASE).filter(|_| makes).filter_map(|length| words.get(from..from + length));
            let mut phrases = phrase.take_while(|phrase| phrase.iter().rev().skip(1).all(is_plain));
            let found = phrases.find_map(|phrase| {
                let own = phrase.get(1..)?.concat().to_lowercase();
                let (noun, _) = self.hits(&own).pop()?;
                Some((phrase.len(), own.get(noun.end..)?.to_owned()))
            });
            from += found.as_ref().map_or(1, |(length, _)| *length);
            plain +=
                &found.map_or_else(|| (*word).into(), |(_, after)| format!("{VERB} it{after}"));
        }
        plain
    }

    fn hits(&self, lower: &str) -> Vec<Hit> {
        let is_edge = |at| {
            lower.split_at_checked(at).is_some_and(|(left, right)| {
                !(left.ends_with(is_word) && right.starts_with(is_word))
            })
        };
        let found = self
            .verbs
            .iter()
            .map(String::as_str)
            .chain([VERB])
            .flat_map(|verb| lower.match_indices(verb));
        // "Merge the two functions" merges no pull request.
        let has_object = |(at, verb): &(usize, &str)| {
            let mut words = lower
                .get(at + verb.len()..)
                .unwrap_or_default()
                .split(|c| !is_word(c))
                .skip(1)
                .take(5);
            !(lists("verbs with other uses", verb)
                && words.next().is_some_and(|word| lists("articles", word)))
                || words.any(|word| lists("things to publish", word))
        };
        // "Run npm install" installs nothing on the system.
        let is_subcommand = |at: usize| {
            let before = lower.get(..at).unwrap_or_default().strip_suffix(' ');
            let word = before.and_then(|before| before.rsplit(|c| !is_word(c)).next());
            self.kind == Kind::WritesOutside
                && word.is_some_and(|word| {
                    lists("installers of a project", word) && !self.target.starts_with(word)
                })
        };
        let places = found
            .filter(|found| has_object(found) && !is_subcommand(found.0))
            .map(|(at, verb)| at..at + verb.len())
            .filter(|at| is_edge(at.start) && is_edge(at.end));
        let mut hits: Vec<_> = places.map(|place| (place, 0)).collect();
        hits.sort_by_key(|(place, _)| (place.start, place.end));
        hits
    }
}
