//! The terms under which a text is indexed, and by which it searches.
//!
//! A memory leaves an index by its terms, which are worked out again. So any change to what this gives
//! needs a step in both stores that indexes every memory afresh.

use std::sync::LazyLock;

use foldhash::HashMap;
use memwarden_text::{Script, pairs, runs};
use rust_stemmers::{Algorithm, Stemmer};

/// A set of [`LANGUAGES`], a bit for each.
type Languages = u8;

const LANGUAGES: [(Languages, &str, Algorithm); 4] = [
    (ENGLISH, "en", Algorithm::English),
    (2, "de", Algorithm::German),
    (4, "es", Algorithm::Spanish),
    (8, "fr", Algorithm::French),
];
const ENGLISH: Languages = 1;
const ALL: Languages = 15;

/// Where nothing tells the language, a shorter stem joins strangers: in German, "Peter" is a "pet".
const SHORTEST_BLIND: usize = 4;

/// In bytes. What is longer is no word of these languages, and a stemmer's time is not linear.
const LONGEST_STEMMED: usize = 64;

/// Pronouns, particles and the like. The usual lists for Chinese have words such as "task" too.
const CHINESE_STOPS: &str =
    "的了是在我你您他她它们們吗嗎呢吧啊和与與就都也这這那哪什么麼谁誰个個有把被很";

const KOREAN_PARTICLES: [&str; 19] = [
    "은", "는", "이", "가", "을", "를", "에", "의", "도", "와", "과", "로", "만", "에서", "으로",
    "에게", "에는", "까지", "부터",
];

static STOP_WORDS: LazyLock<HashMap<&str, Languages>> = LazyLock::new(|| {
    let mut all = HashMap::default();
    for (language, code, _) in LANGUAGES {
        for word in stop_words::lookup(code).unwrap_or_default() {
            *all.entry(*word).or_default() |= language;
        }
    }
    all
});

/// What a term is to its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// A word, which counts towards the text's length.
    Word,
    /// Another stem or a part of a word, which does not count again.
    Variant,
    /// It is indexed, so that "Will" and "The Who" can be found, but a query uses it only if it has no other.
    Stop,
}

/// Calls `found` with each term of `text`.
pub(crate) fn terms(text: &str, mut found: impl FnMut(&str, Role)) {
    let guess = Guess::of(text);
    runs(text, |script, run| match script {
        Script::Spaced => guess.stems(run, &mut found),
        Script::HanOrKana => characters(run, &mut found),
        Script::Hangul => syllables(run, &mut found),
        Script::Unspaced => pairs(run, |pair| found(pair, Role::Word)),
    });
}

/// What a text's stop words say of its language.
struct Guess {
    /// Those with the most stop words in it; all, if it has none.
    likely: Languages,
    /// Those whose stop words are taken for such.
    stopped: Languages,
}

impl Guess {
    fn of(text: &str) -> Self {
        let mut votes = LANGUAGES.map(|(language, ..)| (language, 0_usize));
        runs(text, |_, run| {
            let among = STOP_WORDS.get(run).copied().unwrap_or_default();
            for (language, count) in &mut votes {
                *count += usize::from(among & *language != 0);
            }
        });
        let most = votes.iter().map(|(_, count)| *count).max().unwrap_or_default();
        let leaders = votes.iter().filter(|(_, count)| *count == most);
        let likely = leaders.fold(0, |all, (language, _)| all | language);
        // One "son" or "war" does not make a text French or German.
        Self { likely, stopped: if likely & ENGLISH != 0 || most < 2 { ENGLISH } else { likely } }
    }

    /// Every word has its English stem, so that it finds itself whatever was guessed of either text.
    fn stems(&self, word: &str, found: &mut impl FnMut(&str, Role)) {
        if word.len() > LONGEST_STEMMED || !word.chars().all(char::is_alphabetic) {
            return found(word, Role::Word);
        }
        let english = Stemmer::create(Algorithm::English).stem(word);
        if STOP_WORDS.get(word).is_some_and(|among| among & self.stopped != 0) {
            return found(&english, Role::Stop);
        }
        found(&english, Role::Word);
        let mut others = Vec::new();
        for (language, _, algorithm) in LANGUAGES {
            if language & self.likely & !ENGLISH != 0 {
                let stem = Stemmer::create(algorithm).stem(word);
                let is_safe = self.likely != ALL || stem.chars().count() >= SHORTEST_BLIND;
                if is_safe && stem != english && !others.contains(&stem) {
                    found(&stem, Role::Variant);
                    others.push(stem);
                }
            }
        }
    }
}

/// Each pair of characters, and each Chinese character alone.
fn characters(run: &str, found: &mut impl FnMut(&str, Role)) {
    let role = |term: &str, otherwise| {
        if term.chars().all(|c| CHINESE_STOPS.contains(c)) { Role::Stop } else { otherwise }
    };
    pairs(run, |pair| found(pair, role(pair, Role::Word)));
    if run.chars().nth(1).is_some() {
        let is_kana = |c: char| matches!(c, '\u{3041}'..='\u{31ff}' | '\u{ff66}'..='\u{ff9f}');
        for single in run.matches(|c: char| c.is_alphabetic() && !is_kana(c)) {
            found(single, role(single, Role::Variant));
        }
    }
}

/// Each pair of syllables, and the first alone, which is a word if only a particle follows it.
fn syllables(run: &str, found: &mut impl FnMut(&str, Role)) {
    pairs(run, |pair| found(pair, Role::Word));
    if let Some((second, _)) = run.char_indices().nth(1) {
        let (first, rest) = run.split_at(second);
        found(first, if KOREAN_PARTICLES.contains(&rest) { Role::Variant } else { Role::Stop });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If this fails after an update of a library, stores need a step that indexes them afresh.
    #[test]
    fn terms_are_those_that_stores_were_indexed_by() {
        let of = |text| {
            let mut all = Vec::new();
            terms(text, |term, role| {
                all.push(match role {
                    Role::Word => term.to_owned(),
                    Role::Variant => format!("+{term}"),
                    Role::Stop => format!("-{term}"),
                });
            });
            all.join(" ")
        };
        assert_eq!(of("Ana's flights, and IBAN-2"), "ana -s flight -and iban 2");
        assert_eq!(of("Die Katzen sind im Haus"), "-die katzen +katz -sind -im haus");
        assert_eq!(of("Peter Wohnungen"), "peter wohnungen +wohnung");
        assert_eq!(of("我的猫 집에서"), "-我的 的猫 -我 -的 +猫 집에 에서 +집");
        assert_eq!(of("ซื้อยา"), "ซื้อ อย ยา");
        assert_eq!(LANGUAGES.map(|(_, code, _)| stop_words::get(code).len()), [198, 232, 313, 157]);
    }
}
