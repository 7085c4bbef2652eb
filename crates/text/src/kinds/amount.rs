//! `kind = "amount"`.
//!
//! The keys are each amount as a decimal and, if it is known to be in whole units of a currency and
//! not in cents, the same after a `$`.

use std::sync::Arc;

use iso_currency::Currency;

use super::{
    KindName, Reading, Setting, Sure, Typed,
    cursor::{Cursor, Words},
    numerals,
};
use crate::{
    Decimal, EntityKind, Grammar, Needle,
    chars::{is_currency_sign, is_word, slice},
    number::{ascii_digit, is_digit},
    prose::is_correction,
};

static CURRENCIES: Words = Words::new(
    "dollar|dollars|us dollars|us-dollar|bucks|balles|euro|euros|pound|pounds|quid|franc|francs|franken|pfund|dólar|dólares|dolares|
     peso|pesos|libras|livres|yen|yuan|rmb|rupees|元|圆|块|塊|块钱|美元|欧元|英镑|日元|港元|港币|人民币;
     cent|cents|pence|centime|centimes|céntimos|centavos; 角|毛",
);
static PREFIXES: Words = Words::new("us$|a$|au$|c$|ca$|nz$|hk$|s$|r$|mx$|rmb");
/// After a whole sum in German: "20,- €".
static NO_CHANGE: Words = Words::new(",-|,–|,--|.-|.–");
static OF: Words = Words::new("de|d'|d’");
static EUROS: Words = Words::new("euro|euros|franken|francs|pesos");
static WITH: Words = Words::new("con");
static AND: Words = Words::new("and|und|con|y|et");
/// The last two groups are also units of length and size, so they count only beside a currency.
static MAGNITUDES: Words = Words::new(
    "hundred|百; k|thousand|grand|tausend|tsd|mille|mil|千; 万|萬; million|millions|millionen|mio|mio.|millón|millones|百万;
     千万; 亿|億; billion|bn|milliarde|milliarden|mrd|mrd.|milliard|milliards; m; b",
);
const POWERS: [i32; 9] = [2, 3, 4, 6, 7, 8, 9, 6, 9];
/// The most words, and the most bytes of digits, in one amount.
const WORDS: usize = 12;
const DIGITS: usize = 96;

/// `digits` × 10^`power`.
#[derive(Clone)]
struct Sum {
    digits: u128,
    power: i32,
}

impl Sum {
    fn parse(decimal: &str) -> Option<Self> {
        let (whole, fraction) = decimal.split_once('.').unwrap_or((decimal, ""));
        let digits = [whole, fraction].concat().parse().ok()?;
        Some(Self { digits, power: -i32::try_from(fraction.len()).ok()? })
    }

    fn times(&self, power: i32) -> Self {
        Self { digits: self.digits, power: self.power + power }
    }

    fn plus(&self, other: &Self) -> Option<Self> {
        let power = self.power.min(other.power);
        let scaled = |sum: &Self| {
            sum.digits.checked_mul(10_u128.checked_pow((sum.power - power).unsigned_abs())?)
        };
        Some(Self { digits: scaled(self)?.checked_add(scaled(other)?)?, power })
    }

    /// The one spelling of its value.
    fn key(&self) -> String {
        let Self { mut digits, mut power } = *self;
        while digits != 0 && digits % 10 == 0 {
            (digits, power) = (digits / 10, power + 1);
        }
        format!("{digits}e{}", if digits == 0 { 0 } else { power })
    }
}

pub(super) fn reading(value: &str, minor_units: Option<u8>) -> Option<Reading> {
    let sum = Sum::parse(Decimal::parse(value)?.as_str())?;
    let Some(places) = minor_units else { return Some(Reading::of(vec![sum.key()])) };
    (sum.power == 0).then_some(())?;
    let whole = sum.times(-i32::from(places)).key();
    Some(Reading { keys: vec![format!("${whole}")], echoes: vec![whole, sum.key()] })
}

/// The numbers of a JSON value. A whole one may already be in cents.
pub(super) fn read_json(numbers: &str, found: &mut dyn FnMut(&str)) {
    numbers.lines().filter_map(Sum::parse).for_each(|sum| hold(&sum, sum.power < 0, found));
}

fn hold(sum: &Sum, in_whole_units: bool, found: &mut dyn FnMut(&str)) {
    found(&sum.key());
    if in_whole_units {
        found(&format!("${}", sum.key()));
    }
}

pub(crate) fn read(text: &str, grammar: &Grammar, setting: &Setting, found: Sure<'_>) {
    let entities = grammar.entities(text);
    let mut accounts = entities.iter().filter(|entity| entity.kind == EntityKind::IBAN).peekable();
    Cursor::scan(text, |start| {
        while accounts.next_if(|account| account.place.end <= start.at).is_some() {}
        if let Some(account) = accounts.peek().filter(|account| account.place.start <= start.at) {
            return Some(account.place.end);
        }
        start.starts_alone().then_some(())?;
        let (amount, end) = amount(start, grammar.decimal_mark, setting.is_request)?;
        if let Some((sum, is_money)) = amount {
            let has_currency = has_currency(start, end);
            let found = &mut |key: &str| found(start.at..end.at, key, has_currency);
            hold(&sum, is_money || setting.is_request, found);
            bare_cents(&sum, end).iter().for_each(|sum| hold(sum, true, found));
            if has_currency {
                codes(start, end)
                    .split_terminator(' ')
                    .for_each(|code| found(&[CURRENCY, code].concat()));
            }
        }
        Some(end.at)
    });
}

/// Starts the key of the currency that a sum is in.
pub(crate) const CURRENCY: &str = "¤";
/// The signs and names that stand for a currency, and its code. A dollar may be one of several.
const CODES: [(&str, &str); 7] = [
    ("€ euro 欧元", "EUR"),
    ("£ pound quid pfund libra livre 英镑", "GBP"),
    ("$ dollar dólar bucks 美元", "USD CAD AUD NZD SGD HKD MXN"),
    ("franken franc", "CHF"),
    ("yen 日元", "JPY"),
    ("港", "HKD"),
    ("yuan rmb 人民币", "CNY"),
];

/// The currencies that the amount from `start` to `end` may be in.
fn codes(start: Cursor<'_>, end: Cursor<'_>) -> String {
    let written = start.written_until(end);
    let mut letters =
        written.split(|c: char| !c.is_ascii_alphabetic()).map(str::to_ascii_uppercase);
    letters.find(|code| code.len() == 3 && Currency::from_code(code).is_some()).unwrap_or_else(
        || {
            let signed: String =
                start.previous().into_iter().chain(written.to_lowercase().chars()).collect();
            let named =
                CODES.iter().find(|(names, _)| names.split(' ').any(|name| signed.contains(name)));
            named.map_or("", |(_, codes)| codes).into()
        },
    )
}

/// What supports a currency's code: the code itself, or a sum in that currency.
pub fn currency(code: &str, plain: Needle) -> Needle {
    let code = code.to_ascii_uppercase();
    // "$" alone does not say that it is the Canadian one.
    let is_usual =
        CODES.iter().any(|(_, codes)| codes.split(' ').next() == Some(&code)) && code != "HKD";
    if !is_usual {
        return plain;
    }
    let reading = Reading::of(vec![[CURRENCY, &code].concat()]);
    Needle::Typed(Arc::new(Typed { plain, name: KindName::Amount, reading }))
}

/// Whether the amount from `start` to `end` names a currency.
fn has_currency(start: Cursor<'_>, end: Cursor<'_>) -> bool {
    let spaced = start.previous() == Some(' ');
    let mut places = start.written_until(end).char_indices().map(|(at, _)| start.to(start.at + at));
    start.to(start.at - usize::from(spaced)).previous().is_some_and(is_currency_sign)
        || start.word(&PREFIXES).is_some()
        || places.any(|place| unit(place).is_some())
}

/// "12 Euro 50" may be 12.50, or 12 with some other number after it, so it holds both.
fn bare_cents(sum: &Sum, end: Cursor<'_>) -> Option<Sum> {
    (sum.power == 0 && end.follows(&EUROS)).then_some(())?;
    let (cents, after) = end.past(&WITH).count()?;
    ((10..100).contains(&cents) && after.ends_alone() && unit(after).is_none()).then_some(())?;
    sum.plus(&Sum { digits: cents.try_into().ok()?, power: -2 })
}

fn code(start: Cursor<'_>) -> Option<Cursor<'_>> {
    let (letters, end) = start.run(|c| c.is_ascii_alphabetic());
    (letters.len() == 3).then_some(())?;
    // In lower case, most codes are words: "all", "try", "top".
    let is_common =
        ["usd", "eur", "gbp", "chf", "jpy", "cny", "cad", "aud", "inr"].contains(&letters);
    let written = start.written_until(end);
    let is_capital = written.bytes().all(|byte| byte.is_ascii_uppercase());
    (is_common || (is_capital && Currency::from_code(written).is_some())).then_some(end)
}

/// A currency after a number, and the power of ten of its unit.
fn unit(start: Cursor<'_>) -> Option<(i32, Cursor<'_>)> {
    let next = start.spaced();
    let sign =
        next.next().filter(|c| is_currency_sign(*c)).and_then(|c| Some((c, next.mark(&[c])?)));
    // In "3 $50 cards" the sign is the next number's. In "12€50" it is not.
    let is_own = |(sign, end): &(char, Cursor<'_>)| {
        !end.next().is_some_and(is_digit)
            || (*sign == '€' && next.at == start.at && end.digits(2..=2).is_some())
    };
    if let Some((sign, end)) = sign.filter(is_own) {
        return Some((if sign == '¢' { -2 } else { 0 }, end));
    }
    let named = start.past(&OF).group(&CURRENCIES);
    named
        .and_then(|(group, end)| Some((*[0, -2, -1].get(group)?, end)))
        .or_else(|| Some((0, code(next)?)))
}

type Amount = Option<(Sum, bool)>;

/// An amount and whether it is surely money. A phrase that is none is passed over whole, so that
/// no part of it is read as one.
fn amount(start: Cursor<'_>, decimal_mark: char, is_request: bool) -> Option<(Amount, Cursor<'_>)> {
    let prefix = start.word(&PREFIXES).or_else(|| code(start)).map(Cursor::spaced);
    let sign_before = |at: Cursor<'_>| at.previous().is_some_and(is_currency_sign);
    let has_prefix = prefix.is_some()
        || sign_before(start)
        || (start.previous() == Some(' ') && sign_before(start.to(start.at - 1)));
    let start = prefix.unwrap_or(start);
    if !start.next().is_some_and(is_digit) {
        let (sum, end) = spelt(start, is_request)?;
        let Some((power, end)) = unit(end) else {
            // "转两千五" leaves out the currency. Smaller numerals are in too many words, as is "千万".
            let (written, large) = (start.written_until(end), ['百', '千', '万', '萬']);
            let is_figure = written.contains(large) && !written.starts_with(large);
            let is_figure = is_figure || (is_request && corrects(start, end));
            return Some((sum.filter(|_| is_figure).map(|sum| (sum, false)), end));
        };
        let Some(sum) = sum else { return Some((None, end)) };
        let (sum, end) = with_change(sum.times(power), power, end);
        return Some((Some((sum, true)), end));
    }
    let spaced = figure(start, true).filter(|(_, end)| has_prefix || unit(*end).is_some());
    let (written, mut end) = spaced.or_else(|| figure(start, false))?;
    let dash = end.word(&NO_CHANGE).filter(|after| has_prefix || unit(*after).is_some());
    // The mark before the dash is this writer's decimal mark.
    let decimal_mark = dash.and(end.spaced().next()).unwrap_or(decimal_mark);
    end = dash.unwrap_or(end);
    let mut power = 0;
    if let Some((group, after)) = end.group(&MAGNITUDES) {
        let word = end.spaced().written_until(after);
        // "$2 mil" is English, and two million.
        let is_unclear = (word == "mil" && has_prefix)
            || (word.len() == 1
                && end.next() == Some(' ')
                && !after.next().is_some_and(is_currency_sign));
        if is_unclear || (group >= 7 && !has_prefix && unit(after).is_none()) {
            return Some((None, after));
        }
        (power, end) = (*POWERS.get(group)?, after);
    }
    let (lesser, end) = lesser(power, end).unwrap_or((Sum { digits: 0, power }, end));
    let unit = unit(end);
    let is_money = has_prefix || unit.is_some();
    let (unit_power, end) = unit.unwrap_or((0, end));
    let is_cut = power > 0
        && unit.is_none()
        && end.next().is_some_and(|c| is_digit(c) || numerals::is_chinese(c));
    if is_cut {
        return Some((None, end.run(|c| is_digit(c) || numerals::is_chinese(c)).1));
    }
    let Some(sum) = decimal(&written, decimal_mark, is_money || power > 0) else {
        return Some((None, end));
    };
    let in_whole_units = is_money || power > 0 || sum.power < 0;
    let sum = sum.times(power).plus(&lesser)?.times(unit_power);
    let (sum, end) = if unit.is_some() { with_change(sum, unit_power, end) } else { (sum, end) };
    // "$20/month" is twenty, and "$1/2" is not one.
    let is_rate =
        is_money && end.mark(&['/']).and_then(Cursor::next).is_some_and(char::is_alphabetic);
    let is_whole = (end.ends_alone() || is_rate) && end.spaced().mark(&['%', '％']).is_none();
    Some((is_whole.then_some((sum, in_whole_units)), end))
}

/// What follows the first magnitude in "1万2千5百", "1万2000" and "1万2".
fn lesser(mut power: i32, mut end: Cursor<'_>) -> Option<(Sum, Cursor<'_>)> {
    end.previous().filter(|c| numerals::is_chinese(*c))?;
    let mut rest = Sum { digits: 0, power };
    while let Some((digits, after)) = end.digits(1..=4) {
        let named =
            after.group(&MAGNITUDES).filter(|_| after.next().is_some_and(numerals::is_chinese));
        let own = match named {
            Some((group, _)) => *POWERS.get(group)?,
            None if end.digits(1..=1).is_some() => power - 1,
            None => 0,
        };
        (own < power).then_some(())?;
        rest = rest.plus(&Sum { digits: digits.try_into().ok()?, power: own })?;
        (power, end) = (own, named.map_or(after, |(_, end)| end));
    }
    Some((rest, end))
}

/// Adds the change in "12 dollars and 50 cents", "12€50", "三块五" and "3元5角".
fn with_change(sum: Sum, power: i32, end: Cursor<'_>) -> (Sum, Cursor<'_>) {
    let is_attached = end.previous() == Some('€') && end.next().is_some_and(is_digit);
    let is_chinese =
        end.previous().is_some_and(|c| !c.is_ascii() && !is_word(c) && c.is_alphabetic());
    let change = || {
        let (count, after) = end.past(&AND).count().filter(|_| power == 0)?;
        let (power, after) = match unit(after) {
            Some((power, after)) if power < 0 => (power, after),
            None if is_attached => (-2, after),
            None if is_chinese && count < 10 && !after.next().is_some_and(char::is_alphabetic) => {
                (-1, after)
            }
            _ => return None,
        };
        let mut change = Sum { digits: count.try_into().ok()?, power };
        let mut after = after;
        if let Some((cents, last)) = after.small().filter(|(cents, _)| power == -1 && *cents < 10) {
            change = change.plus(&Sum { digits: cents.try_into().ok()?, power: -2 })?;
            after = last.mark(&['分']).unwrap_or(last);
        }
        Some((sum.plus(&change)?, after))
    };
    change().unwrap_or((sum.clone(), end))
}

/// The longest number in words that starts here. It has no value if it is too long to read.
fn spelt(start: Cursor<'_>, is_request: bool) -> Option<(Option<Sum>, Cursor<'_>)> {
    let whole = |number: u64| Sum { digits: number.into(), power: 0 };
    if let (run, end) = start.run(numerals::is_chinese)
        && !run.is_empty()
    {
        // A fraction, or a rough figure such as "几百", is not read.
        let is_part = start.previous().is_some_and(|c| "点點几幾数".contains(c));
        return Some((numerals::chinese(run).filter(|_| !is_part).map(whole), end));
    }
    // Parsing words is slow, so look first for the currency that must follow them.
    let mut end = start;
    for _ in 0..WORDS {
        let (word, after) = end.spaced().run(|c| (is_word(c) && !is_digit(c)) || c == '-');
        if word.is_empty() || !numerals::may_be_spelt(end) {
            break;
        }
        end = after;
        // French "cent" is a hundred.
        if unit(end)
            .is_some_and(|(power, after)| power == 0 || !after.spaced().next().is_some_and(is_word))
        {
            let number = numerals::spelt(start.written_until(end))?;
            return Some((Some(whole(number)).filter(|_| !start.follows(&FRACTION)), end));
        }
    }
    (is_request && end.at > start.at && corrects(start, end) && !start.follows(&FRACTION))
        .then_some(())?;
    Some((Some(whole(numerals::spelt(start.written_until(end))?)), end))
}

/// Whether the number in words from `start` to `end` is a correction, which needs no currency.
fn corrects(start: Cursor<'_>, end: Cursor<'_>) -> bool {
    is_correction(start.earlier(), slice(end.earlier(), start.at..end.at), end.rest())
}

static FRACTION: Words = Words::new("point|komma|coma|virgule|half a|half");

/// Digits with the marks between them. `spaced` lets a space stand before a group of three.
fn figure(start: Cursor<'_>, spaced: bool) -> Option<(String, Cursor<'_>)> {
    let mut end = start.run(is_digit).1;
    while end.at - start.at <= DIGITS {
        let group = end.mark(&[' ']).filter(|next| spaced && next.digits(3..=3).is_some());
        match end.mark(&['.', ',', '\'', '’']).or(group).map(|next| next.run(is_digit)) {
            Some((digits, after)) if !digits.is_empty() => end = after,
            _ => {
                let plain = |c| if is_digit(c) { ascii_digit(c) } else { c };
                return Some((start.written_until(end).chars().map(plain).collect(), end));
            }
        }
    }
    None
}

/// The value of a figure. Only `1.200` and `1,200` can be read two ways, and there the policy's mark decides.
fn decimal(figure: &str, decimal_mark: char, is_money: bool) -> Option<Sum> {
    let (whole, fraction) = match figure.rsplit_once(['.', ',']) {
        Some((whole, last)) => {
            let mark = figure.strip_prefix(whole)?.chars().next()?;
            let is_only_mark = whole.bytes().all(|b| b.is_ascii_digit());
            let is_grouping =
                whole.contains(mark) || (is_only_mark && last.len() == 3 && mark != decimal_mark);
            // "Rooms 12,50" is a list.
            (is_grouping || !is_only_mark || mark == decimal_mark || is_money).then_some(())?;
            if is_grouping { (figure, "") } else { (whole, last) }
        }
        None => (figure, ""),
    };
    let mark = whole.chars().find(|c| !c.is_ascii_digit()).unwrap_or(',');
    let groups: Vec<_> = whole.split(mark).collect();
    let is_grouped = match groups.as_slice() {
        // In India, all groups but the last have two digits.
        [first, middle @ .., last] => {
            let all = |length| middle.iter().all(|group| group.len() == length);
            last.len() == 3
                && ((first.len() <= 3 && all(3)) || (mark == ',' && first.len() <= 2 && all(2)))
        }
        _ => true,
    };
    let plain =
        [groups.concat().as_str(), if fraction.is_empty() { "" } else { "." }, fraction].concat();
    // This refuses leading zeros and stray marks.
    Decimal::parse(&plain).filter(|_| is_grouped)?;
    Sum::parse(&plain)
}
