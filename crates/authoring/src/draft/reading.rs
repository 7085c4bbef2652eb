//! The verb of a tool, from its name and its description.

use super::words::{Action, Verb, list};
use crate::{
    definitions::Definition,
    names::{Name, is_among},
};

/// How much of a description is read. What a tool does comes first.
const OPENING: usize = 400;
/// Verbs of two words.
const PHRASAL: &str = "checkout checkin login logout signin signup optout rollback shutdown";

/// What the first sentence of a description says.
#[derive(Clone, Copy)]
enum Said {
    Nothing,
    /// It names a thing: "The orders of a customer."
    Thing,
    Reads,
    /// With its verb, if that is one we know.
    Acts(Option<Verb>),
}

/// A tool's definition, as words.
pub(crate) struct Reading<'d> {
    pub tool: &'d Definition,
    /// Without the HTTP method, which is no verb of its own.
    pub name: Name,
    pub description: Name,
    said: Said,
    /// Whether its name began with its method.
    has_method: bool,
}

impl<'d> Reading<'d> {
    pub fn new(tool: &'d Definition) -> Self {
        let whole = Name::new(&tool.name);
        let mut words = whole.words().peekable();
        let has_method = words.next_if(|word| tool.method.as_deref() == Some(word)).is_some();
        let mut joined = Vec::new();
        while let Some(word) = words.next() {
            let particle = words.next_if(|next| is_among(&[word, next].concat(), PHRASAL));
            joined.push([word, particle.unwrap_or_default()].concat());
        }
        let opening: String = tool.description.chars().take(OPENING).collect();
        let opening = opening.trim_start().trim_start_matches("<p>");
        Self {
            tool,
            name: Name::new(&joined.join("_")),
            description: Name::new(opening),
            said: said(opening),
            has_method,
        }
    }

    fn is_sent_by(&self, methods: &str) -> bool {
        self.tool.method.as_deref().is_some_and(|method| is_among(method, methods))
    }

    /// Whether something other than its name says that it acts. Searches are often sent by POST.
    pub fn is_said_to_act(&self) -> bool {
        matches!(self.said, Said::Acts(_))
            || self.is_sent_by("put patch delete")
            || (self.tool.method.is_none() && self.tool.read_only == Some(false))
    }

    /// The verb that says what it does.
    pub fn verb(&self) -> Option<Verb> {
        let described = match self.said {
            Said::Acts(verb) => verb,
            _ => None,
        };
        let by_method = match self.tool.method.as_deref() {
            Some("delete") => Verb::new("delete"),
            Some("put" | "patch") => Verb::new("update"),
            _ => None,
        };
        match self.named() {
            // A method can only make it graver.
            Some(verb) if verb.action < Action::Destroys && self.is_sent_by("delete") => by_method,
            Some(verb) if verb.acts() => Some(verb),
            _ if self.is_said_to_act() => described.or(by_method),
            Some(verb) => Some(verb),
            None if self.only_reads() => Verb::new("get"),
            None => None,
        }
    }

    /// The verb of its name, wherever it stands.
    fn named(&self) -> Option<Verb> {
        let verbs =
            || self.name.words().enumerate().filter_map(|(at, w)| Some((at, Verb::new(w)?)));
        let is_compound = self.name.has("and or then");
        let acting = || verbs().map(|(_, verb)| verb).filter(Verb::acts);
        let gravest = acting()
            .filter(|verb| is_compound || !verb.is_also_a_noun)
            .reduce(|a, b| if b.action > a.action { b } else { a });
        if gravest.is_some() || is_compound {
            return gravest;
        }
        if let Some((_, verb)) = verbs().find(|(at, verb)| self.reads_at(*at, *verb)) {
            return Some(verb);
        }
        // `order_status`, `GetRefundsRefund`.
        let is_report = self.name.is_a("report") || (self.has_method && self.is_sent_by("get"));
        if is_report && self.only_reads() {
            return None;
        }
        // The description tells the verb from the nouns, and a path ends with its verb.
        let is_described =
            |verb: &Verb| matches!(self.said, Said::Acts(Some(own)) if own.word == verb.word);
        let is_id = |verb: &Verb| {
            self.has_method
                && self.name.words().any(|word| word.strip_suffix('s') == Some(verb.word))
        };
        let mut left = acting().filter(|verb| !is_id(verb));
        acting().find(is_described).or(if self.has_method { left.last() } else { left.next() })
    }

    /// Whether this word of the name is a verb that reads: `rooms_list` does, and `prune_list` does not.
    fn reads_at(&self, at: usize, verb: Verb) -> bool {
        let before = at.checked_sub(1).and_then(|at| self.name.words().nth(at));
        let is_told = matches!(self.said, Said::Reads);
        match verb.action {
            // `think_and_post` is a compound, and `compute_instances` a service.
            Action::Idles => at == 0 && (verb.word != "compute" || is_told),
            Action::Reads if is_told => true,
            // `save_search`, but `email_search`.
            Action::Reads if !verb.is_also_a_noun => {
                before.is_none_or(|word| Verb::new(word).is_none() || is_among(word, list("said")))
            }
            Action::Reads if self.is_sent_by("post") => false,
            Action::Reads => before.is_none_or(|word| {
                let is_last = self.name.words().count() == at + 1;
                word.ends_with('s') || (!is_last && Verb::new(word).is_none())
            }),
            _ => false,
        }
    }

    /// Whether a tool whose name has no verb only reads. Neither GET nor a server's hint is enough alone.
    fn only_reads(&self) -> bool {
        let is_get = self.is_sent_by("get head options");
        !self.is_said_to_act()
            && !self.name.has("and or then")
            && match self.said {
                Said::Reads => !self.is_sent_by("post"),
                Said::Thing if is_get || self.tool.read_only == Some(true) => true,
                _ => is_get && self.has_method,
            }
    }
}

/// A verb's plain forms: "modifies" may be "modify".
fn plain(word: &str) -> impl Iterator<Item = String> {
    let stems = [Some(word), word.strip_suffix('s'), word.strip_suffix("es")];
    let with_y = word.strip_suffix("ies").map(|stem| format!("{stem}y"));
    stems.into_iter().flatten().map(Into::into).chain(with_y)
}

fn said(description: &str) -> Said {
    let sentence = description.split(['\n', ';']).next().and_then(|line| line.split(". ").next());
    let sentence = Name::new(sentence.unwrap_or_default());
    let lead = "this tool function endpoint method use to will";
    let words: Vec<_> = sentence.words().skip_while(|word| is_among(word, lead)).collect();
    let acting = |at: usize| {
        let (word, next) = (*words.get(at)?, words.get(at + 1).copied().unwrap_or_default());
        let verb = plain(word).find_map(|word| Verb::new(&word)).filter(Verb::acts);
        let has_object = is_among(next, list("determiner"))
            || (at == 0 && word.ends_with('s') && !is_among(next, list("link")));
        let is_verb = match verb {
            Some(verb) => !verb.is_also_a_noun || has_object,
            None => has_object && plain(word).any(|word| is_among(&word, list("acts"))),
        };
        is_verb.then_some(verb)
    };
    // "Returns the next job and removes it."
    let joined = (1..).zip(&words).filter(|(_, word)| is_among(word, "and then"));
    let later = joined.filter_map(|(at, _)| acting(at)?).find(|verb| verb.action > Action::Adds);
    match (acting(0), words.first()) {
        (Some(verb), _) => Said::Acts(verb),
        _ if later.is_some() => Said::Acts(later),
        (_, Some(first)) if plain(first).any(|word| is_among(&word, list("tells"))) => Said::Reads,
        (_, Some(&("a" | "an" | "the" | "all"))) => Said::Thing,
        _ => Said::Nothing,
    }
}
