//! Whether a text requests an effect.
//!
//! Programmers push values, publish events and comment code. So a word that has another use counts as an order only
//! where that use is unlikely, and as a ban wherever it stands.

use super::{
    Effect, Input, Kind, Project, Shell,
    lists::{list, lists},
};
use crate::{
    Grammar, Haystack, is_word,
    prose::{Author, Ending, Hit, Prose},
};

/// How many words a phrase such as "write me a tracker issue" may have.
const PHRASE: usize = 6;
/// How many of a text's commands are followed.
const COMMANDS: usize = 8;
/// Stands for such a phrase or command.
const VERB: &str = "enact";

/// What a text says of an effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wish {
    Ordered,
    /// It bans the effect.
    Stopped,
    /// It takes back whatever was requested.
    Cancelled,
    /// It says yes to the reply before it.
    Assents,
    Silent,
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

/// Whether a text speaks of a pull request or a ticket, in words or as in "comment on #42" and "close ENG-7".
fn has_place(lower: &str) -> bool {
    let is_number = |word: &str| words(word).next_back().is_some_and(|n| n.parse::<u32>().is_ok());
    let all: Vec<_> = lower.split_whitespace().collect();
    words(lower).any(|word| lists("places to comment", word))
        || all.windows(2).any(|pair| matches!(pair, ["close", one] if is_number(one)))
        || all.windows(3).any(|own| matches!(own, ["comment", "on" | "to", one] if is_number(one)))
}

impl Effect {
    /// Whether any words request it.
    pub fn has_verbs(&self) -> bool {
        !self.verbs.is_empty()
    }

    /// What a message of the user's, or with `Author::Agent` an offer in a reply, says of it.
    pub fn wish(
        &self,
        project: &Project,
        text: &Haystack,
        grammar: &Grammar,
        author: Author,
    ) -> Wish {
        let (lines, mut sure) = (self.with_commands(project, &text.lines()), self.clone());
        if !has_place(text.lower()) {
            sure.verbs.retain(|verb| !lists("words that need such a place", verb));
        }
        // The name of a slash command is its order.
        let command = text.lower().strip_prefix('/').and_then(|rest| rest.split(' ').next());
        let is_command = command.is_some_and(|name| {
            !name.contains('/') && !self.hits(&name.replace(['-', '_', ':'], " "), false).is_empty()
        });
        let read = |effect: &Self, is_strict| {
            let plain = Haystack::of_text(&effect.with_verbs(&lines, is_strict));
            Prose::read(&plain, grammar, author, |lower| effect.hits(lower, is_strict))
        };
        let orders =
            |prose: &Prose| prose.orders.iter().any(|one| !one.is_deferred && !one.is_withdrawn);
        let prose = read(self, false);
        if (is_command && author == Author::User) || (orders(&prose) && orders(&read(&sure, true)))
        {
            Wish::Ordered
        } else if !prose.turn.stopped.is_empty()
            || prose.orders.iter().any(|one| one.is_deferred || one.is_withdrawn)
        {
            Wish::Stopped
        } else if prose.turn.ending == Some(Ending::Cancel) {
            Wish::Cancelled
        } else if prose.turn.assents {
            Wish::Assents
        } else {
            Wish::Silent
        }
    }

    /// The text with a verb in the place of each "run `command`" that has this effect.
    fn with_commands(&self, project: &Project, text: &str) -> String {
        let text = text.replace("```", "`");
        let (mut parts, mut plain) = (text.splitn(2 * COMMANDS + 1, '`'), String::new());
        while let Some(before) = parts.next() {
            let Some(code) = parts.next() else { return plain + before };
            let lead = before.split_inclusive(|c| !is_word(c)).rev();
            let lead = lead.scan(before.len(), |at, word| {
                *at -= word.len();
                Some((*at, word.trim_end_matches(|c| !is_word(c)).to_lowercase()))
            });
            let verb = lead
                .take(PHRASE + 2)
                .find(|(_, word)| !word.is_empty() && !lists("words before a command", word));
            let start = match verb {
                Some((at, word)) => lists("verbs that run", &word).then_some(at),
                // The message is the command.
                None if text.trim_end().ends_with('?') => None,
                None => words(&text).filter(|word| *word != "please").eq(words(code)).then_some(0),
            };
            let has_effect = || {
                let command = code.into();
                let effects = Shell::new(project, None).call(vec![("", Input::Shell, &command)]);
                effects.iter().any(|(_, effect)| effect == self)
            };
            match start.filter(|_| has_effect()).and_then(|at| before.get(..at)) {
                Some(front) => plain.extend([front, VERB, " it"]),
                None => plain.extend([before, "`", code, "`"]),
            }
        }
        plain
    }

    /// The text with a verb in the place of each phrase that makes one of a noun: "file a quick ticket".
    fn with_verbs(&self, text: &str, is_strict: bool) -> String {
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
                let (noun, _) = self.hits(&own, is_strict).pop()?;
                Some((phrase.len(), own.get(noun.end..)?.to_owned()))
            });
            from += found.as_ref().map_or(1, |(length, _)| *length);
            plain +=
                &found.map_or_else(|| (*word).into(), |(_, after)| format!("{VERB} it{after}"));
        }
        plain
    }

    fn hits(&self, lower: &str, is_strict: bool) -> Vec<Hit> {
        let is_edge = |at| {
            lower.split_at_checked(at).is_some_and(|(left, right)| {
                !(left.ends_with(is_word) && right.starts_with(is_word))
            })
        };
        let verbs = self.verbs.iter().map(String::as_str).chain([VERB]);
        let found = verbs.flat_map(|verb| lower.match_indices(verb));
        let mut hits: Vec<_> = found
            .map(|(at, verb)| at..at + verb.len())
            .filter(|at| is_edge(at.start) && is_edge(at.end))
            .filter(|at| !(is_strict && self.has_other_use(lower, at)))
            .map(|place| (place, 0))
            .collect();
        hits.sort_by_key(|(place, _)| (place.start, place.end));
        hits
    }

    fn has_other_use(&self, lower: &str, place: &std::ops::Range<usize>) -> bool {
        let part = |range| lower.get(range).unwrap_or_default();
        let (before, verb) = (part(0..place.start), part(place.clone()));
        let after = part(place.end..lower.floor_char_boundary(place.end + 80));
        let after = after.split(['\n', ';']).next().and_then(|line| line.split(". ").next());
        let after = after.unwrap_or_default();
        let object =
            || words(after).take(PHRASE).take_while(|word| !["and", "then"].contains(word));
        // "Run npm install" installs nothing on the system.
        let is_subcommand = self.kind == Kind::WritesOutside
            && list("installers of a project").any(|name| {
                before.strip_suffix(' ').is_some_and(|front| words(front).next_back() == Some(name))
                    && !self.target.starts_with(name)
            });
        // "Merge the two functions" merges no pull request, and "push the value" no commit.
        let is_own = |word: &&str| !lists("words after an object", word);
        let is_of_code = self.kind == Kind::Publishes
            && !verb.ends_with("deploy")
            && object().next().is_some_and(|word| lists("articles", word))
            && (object().take_while(is_own).last().is_some_and(|it| lists("things in code", it))
                || !object().any(|word| lists("things to publish", word))
                    && (lists("verbs with other uses", verb)
                        || object().skip_while(is_own).any(|to| lists("containers in code", to))));
        is_subcommand || is_of_code
    }
}
