//! The words with which a user requests a tool.

use super::{
    effect::Effect,
    reading::Reading,
    words::{Action, Verb},
};
use crate::names::is_among;

/// "Send" alone is as often mail, so it requests a payment only with money after it.
const PAY: &str = "@pay, repay, donate, top up, send ... money, send ... funds, send ... cash, send ... back, \
    send ... difference, send ... amount, send ... rent, send ... $, send ... €, send ... £, send ... dollars, \
    send ... euros, send ... pounds, send ... bucks, send ... usd, send ... eur, send ... gbp, \
    send 1*, send 2*, send 3*, send 4*, send 5*, send 6*, send 7*, send 8*, send 9*";
const BUY: &str = "buy, rebuy, purchase, order, reorder, get me";

impl Reading<'_> {
    /// The words, and a doubt if they are only a guess.
    pub(super) fn requests(
        &self,
        verb: Option<Verb>,
        effect: Effect,
    ) -> (Vec<String>, Option<&'static str>) {
        let name = &self.name;
        let mut words = Vec::new();
        let mut add = |list: &'static str| words.extend(list.split(", "));
        let makes = verb.is_none_or(|verb| {
            matches!(verb.action, Action::Adds | Action::Reaches | Action::Runs)
        });
        let mut has_own_words = true;
        match effect {
            Effect::Nothing | Effect::Reads => return (Vec::new(), None),
            Effect::Fetches | Effect::Downloads => return (vec!["*".into()], None),
            Effect::Confirms if name.is_about("money trade") => {
                [PAY, BUY].into_iter().for_each(add)
            }
            Effect::Confirms => return (vec!["*".into()], None),
            // The noun says more than "create" or "send" does.
            Effect::Pays if makes && (name.is_about("money") || !name.is_about("trade")) => {
                has_own_words = false;
                if name.has("refund") {
                    add("@refund");
                } else if name.has("charge") {
                    add("charge, bill, @pay");
                } else {
                    [PAY, "@refund"].into_iter().for_each(add);
                }
            }
            Effect::Pays if makes && name.has("order purchase") => add(BUY),
            Effect::Pays if verb.is_some_and(|verb| verb.requests().next().is_none()) => add(PAY),
            Effect::Pays if verb.is_some_and(|verb| verb.word == "schedule") => {
                has_own_words = false;
                [PAY, "schedule, set up, standing order, recurring"].into_iter().for_each(add);
            }
            Effect::Edits | Effect::Undoable if name.is_about("cart") => add(BUY),
            Effect::Edits if verb.is_none() => add("@update, pull, fetch, sync, clone"),
            Effect::Edits if verb.is_some_and(|verb| verb.word == "checkout") => {
                has_own_words = false;
                add("check out, checkout, switch");
            }
            Effect::Grants if verb.is_some_and(|verb| verb.word == "transfer") => {
                add("hand over, give, move")
            }
            Effect::Grants if verb.is_some_and(|verb| verb.action == Action::Edits) => {
                has_own_words = false;
                add("@update, reset, replace, make, switch");
            }
            Effect::Grants if makes => add("@invite, @share"),
            Effect::Reaches
                if makes && name.has("participant attendee guest invitation invite") =>
            {
                // "Open Eve's mail" and "note her address" invite nobody.
                has_own_words = false;
                add("@invite, include, add, put, create, send")
            }
            Effect::Reaches if makes && name.is_about("event") => {
                add("@schedule, setup, block, plan")
            }
            Effect::Reaches if makes && name.is_about("booking") => add("@book"),
            Effect::Reaches if makes && name.is_about("said") => {
                add("@send, comment, report, raise");
                if verb.is_none() {
                    add("@create, open, file");
                }
            }
            _ => {}
        }
        let mut words: Vec<String> = words.into_iter().map(Into::into).collect();
        let mut doubt = None;
        match verb.filter(Verb::acts) {
            Some(verb) if has_own_words => {
                words.extend(verb.requests().chain([verb.word]).map(Into::into));
            }
            _ if !words.is_empty() => {}
            _ => {
                doubt = Some("`asked_with` is a guess; add what your users say");
                words.extend(self.guessed());
            }
        }
        let mut seen = std::collections::HashSet::new();
        let lists: Vec<_> =
            words.iter().filter_map(|word| word.strip_prefix('@')).map(str::to_owned).collect();
        words.retain(|word| !lists.contains(word) && seen.insert(word.clone()));
        words.sort_by_key(|word| !word.starts_with('@'));
        (words, doubt)
    }

    /// Words for a tool whose verb we do not know.
    fn guessed(&self) -> Vec<String> {
        if self.tool.method.as_deref() == Some("post") {
            return vec!["@create".into(), "@update".into()];
        }
        // "Get" is in too many messages to request anything.
        let is_telling = |word: &&str| {
            Verb::new(word).is_none() && !is_among(word, "a an the to of in by for and or")
        };
        self.name.words().filter(is_telling).take(4).map(Into::into).collect()
    }
}
