//! Whole numbers in words.

use std::sync::LazyLock;

use text2num::{Language, text2digits};

use super::cursor::{Cursor, Words};

/// Nobody writes a longer number, and the parsers need not be linear.
const LONGEST: usize = 160;

static LANGUAGES: LazyLock<[Language; 4]> = LazyLock::new(|| {
    [Language::english(), Language::german(), Language::spanish(), Language::french()]
});

/// How the words of a number start, in any of the languages.
static STARTS: Words = Words::new(
    "zer|nou|one|two|thr|fou|fiv|six|sev|eig|nin|ten|ele|twe|thir|fort|fif|hun|thou|mil|bil|tri|
     nul|ein|zwe|zwo|zwö|zwa|dre|vie|fün|fue|fun|sec|sie|ach|neu|zeh|elf|tau|
     cer|un|ún|dos|dós|tre|tré|cua|cin|sei|séi|och|nue|die|onc|doc|cat|qui|vei|ses|set|nov|cie|
     zér|deu|tro|qua|sep|hui|dix|onz|dou|vin|soi|cen|oct|non",
);
static JOINTS: Words = Words::new("a|and|y|et");

/// Whether the next word may be part of a number. Parsing words is slow, and most fail this.
pub(super) fn may_be_spelt(word: Cursor<'_>) -> bool {
    word.stem(&STARTS).is_some() || word.word(&JOINTS).is_some()
}

pub(super) fn is_chinese(c: char) -> bool {
    c >= '〇' && "〇零一二两兩三四五六七八九十百千万萬亿億壹贰叁肆伍陆柒捌玖拾佰仟".contains(c)
}

pub(super) fn chinese(numerals: &str) -> Option<u64> {
    (numerals.len() <= LONGEST).then_some(())?;
    let standard = |c| match c {
        '两' | '兩' => '二',
        '〇' => '零',
        _ => c,
    };
    let numerals: String = numerals.chars().map(standard).collect();
    // Minutes are said with their zero: 零五.
    let numerals = numerals.strip_prefix('零').filter(|rest| !rest.is_empty()).unwrap_or(&numerals);
    chinese_number::from_chinese_to_u64_ten_thousand(numerals).ok()
}

/// A cardinal in English, German, Spanish or French, unless two of them read it differently.
pub(super) fn spelt(words: &str) -> Option<u64> {
    (!words.is_empty() && words.len() <= LONGEST).then_some(())?;
    let mut readings =
        LANGUAGES.iter().filter_map(|language| text2digits(words, language).ok()?.parse().ok());
    let first: u64 = readings.next()?;
    readings.all(|other| other == first).then_some(first)
}

/// An ordinal in German, such as "dritten".
pub(super) fn german_ordinal(word: &str) -> Option<u64> {
    let [_, german, ..] = &*LANGUAGES;
    (word.len() <= LONGEST).then_some(())?;
    text2digits(word, german).ok()?.strip_suffix('.')?.parse().ok()
}
