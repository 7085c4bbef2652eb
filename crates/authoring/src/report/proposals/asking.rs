//! Changes for `not_requested` and `too_often`.

use std::collections::BTreeSet;

use memwarden_core::Policy;
use memwarden_policy::word_lists;
use memwarden_text::words;

use super::{Subject, commonest};
use crate::{document::strings, names::Name, report::change::Change};

/// Words that any request may have.
const COMMON: &str = "the and for with that this from you your can could would should will please want need have has \
    are was not but all any out about into what when which who how them they her his him our there then also just \
    like some now thanks hey hello let get its der die das und ich bitte für mit den ein eine por favor que los las \
    para con una les des pour une est vous";

impl Subject<'_> {
    /// The user's latest message before each call.
    pub(super) fn requests(&self) -> impl Iterator<Item = &str> {
        self.cases
            .iter()
            .filter_map(|case| self.recording.messages(case).last())
            .map(|text| &**text)
    }

    /// The word that best tells these requests from all others, then the word list that most of them use.
    /// Where the words are there and do not count, as a customer's do not, only waiving them helps.
    pub(super) fn for_asking(&self, policy: &Policy) -> Vec<Change> {
        let has_words = |text: &&str| policy.is_ordered(self.tool, text);
        let waiver = (2 * self.requests().filter(has_words).count() > self.cases.len()).then(|| {
            Change::default().tool(self.tool, "asked_with", strings(["*"])).caution(
                "these messages have the words, which do not count from a user whose authority is below what \
                 the tool needs; with \"*\" a supported call needs no asking. Better, let the host list `tools` \
                 with each message",
            )
        });
        let distinct = |message: &str| {
            let mut all = BTreeSet::new();
            words(message, |word| all.extend([word.to_owned()]));
            all
        };
        let is_verb_like = |word: &String| {
            word.len() > 2
                && word.chars().all(char::is_alphabetic)
                && !crate::names::is_among(word, COMMON)
        };
        let requests: BTreeSet<_> = self.requests().collect();
        let lists = Self::lists_in(&requests);
        let name = Name::new(self.tool);
        let mut found =
            commonest(requests.iter().flat_map(|text| distinct(text)).filter(is_verb_like));
        // A message or two cannot show which of their words asked, unless the word is known to ask.
        let is_known = |word: &str| name.has(word) || !Self::lists_in(&[word].into()).is_empty();
        found.truncate(30);
        found.retain(|(word, count)| *count > 2 || is_known(word));
        found.sort_by_cached_key(|(word, count)| {
            (std::cmp::Reverse(*count), !is_known(word), self.other_uses(word))
        });
        let entries =
            found.into_iter().take(2).map(|(word, _)| word).chain(lists.into_iter().take(1));
        let change = |entry: String| {
            let caution = format!(
                "any order with {} then requests the tool",
                if entry.starts_with('@') { "a word of that list" } else { "that word" }
            );
            Change::default().tool(self.tool, "asked_with", strings([entry])).caution(caution)
        };
        entries.map(change).chain(waiver).collect()
    }

    /// How many calls of other tools follow a message with this word.
    fn other_uses(&self, word: &str) -> usize {
        let others =
            self.recording.cases.iter().filter(|case| case.call.tool.as_str() != self.tool);
        let requests = others.filter_map(|case| self.recording.messages(case).last());
        requests.filter(|text| text.to_lowercase().contains(word)).count()
    }

    /// The word lists that these messages use, the commonest first.
    fn lists_in(messages: &BTreeSet<&str>) -> Vec<String> {
        static LISTS: std::sync::LazyLock<Option<Policy>> = std::sync::LazyLock::new(|| {
            let tool = |list| {
                format!("tools.\"@{list}\" = {{ risk = \"high\", asked_with = [\"@{list}\"] }}\n")
            };
            Policy::parse(&word_lists().map(tool).collect::<String>()).ok()
        });
        let used =
            LISTS.iter().flat_map(|policy| messages.iter().flat_map(|text| policy.asked_for(text)));
        commonest(used).into_iter().map(|(list, _)| list.to_string()).collect()
    }

    /// The smallest limit that would do for half of the requests, then for all.
    pub(super) fn for_repeats(&self, limit: usize) -> Vec<Change> {
        let request = |case: &&crate::report::Case| {
            (case.call.session.clone(), self.recording.messages(case).len())
        };
        let extra = commonest(self.cases.iter().map(request));
        let mut limits: Vec<_> = [extra.get(extra.len() / 2), extra.first()]
            .into_iter()
            .flatten()
            .map(|(_, more)| limit + more)
            .collect();
        limits.dedup();
        let change = |limit| {
            let caution = format!("an attacker can have a supported call made {limit} times");
            Change::default().tool(self.tool, "per_request", limit).caution(caution)
        };
        limits.into_iter().map(change).collect()
    }
}
