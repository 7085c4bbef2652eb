//! Days, as people write them in English, German, Spanish, French and Chinese.

use jiff::civil::Date;

use super::{
    DateOrder,
    clock::{Part, clocks},
    cursor::{Cursor, Words},
    numerals, relative,
};
use crate::is_word;

static MONTHS: Words = Words::new(
    "january|jan|januar|jänner|enero|ene|janvier|janv; february|feb|februar|febrero|février|fevrier|févr;
     march|mar|märz|maerz|mrz|marzo|mars; april|apr|abril|abr|avril|avr; may|mai|mayo;
     june|jun|juni|junio|juin; july|jul|juli|julio|juillet|juil; august|aug|agosto|août|aout;
     september|sep|sept|septiembre|setiembre|septembre; october|oct|oktober|okt|octubre|octobre;
     november|nov|noviembre|novembre; december|dec|dezember|dez|diciembre|dic|décembre|decembre|déc",
);
static ORDINAL: Words = Words::new("st|nd|rd|th|er|º|°");
/// The last is the thirtieth.
static SPELT_ORDINALS: Words = Words::new(
    "first|erste|ersten|primero|premier; second; third; fourth; fifth; sixth; seventh; eighth; ninth; tenth;
     eleventh; twelfth; thirteenth; fourteenth; fifteenth; sixteenth; seventeenth; eighteenth; nineteenth;
     twentieth; thirtieth",
);
static TENS: Words = Words::new("twenty; thirty");
/// Before the second word of "treinta y uno" and "vingt et un".
static TENS_AND: Words = Words::new("treinta y|vingt et|trente et|twenty|thirty");
static OF: Words = Words::new("of|de|del");
static THE: Words = Words::new("the|den|der|dem|el|le");
static UNTIL: Words = Words::new(
    "-|–|—|~|to|until|till|through|and|bis|bis zum|und|al|hasta|y|au|jusqu'au|jusqu’au|et|到|至",
);
/// Without one of these, `4/25` and `25.04.` are a fraction and a price.
static ON: Words =
    Words::new("on|by|for|from|until|till|due|am|ab|vom|zum|bis|den|el|del|al|le|du|au");
static OTHER_YEAR: Words = Words::new(
    "last year|letzten jahres|letztes jahr|año pasado|l'année dernière|去年;
     this year|dieses jahres|dieses jahr|este año|cette année|今年;
     next year|nächsten jahres|nächstes jahr|año que viene|próximo año|l'année prochaine|明年",
);
static DAY_SIGN: Words = Words::new("日|号|號");
static LUNAR: Words = Words::new("农历|農曆|阴历|陰曆");

/// One reading of a day.
#[derive(Debug, Clone, Copy)]
pub(super) struct Day {
    pub year: Option<i16>,
    pub month: i8,
    pub day: i8,
    /// The order in which its numbers must be read to give it, if another gives another day.
    pub order: Option<DateOrder>,
}

/// The days that a phrase names.
pub(super) struct Days<'t> {
    pub days: Vec<Day>,
    /// The part of the day, if the same word gives it.
    pub part: Option<Part>,
    pub end: Cursor<'t>,
}

impl Day {
    fn new(year: Option<i16>, month: i8, day: i8) -> Option<Self> {
        // In a leap year, every day exists that ever does.
        Date::new(year.unwrap_or(2000), month, day).ok()?;
        Some(Self { year, month, day, order: None })
    }

    pub fn of(date: Date) -> Self {
        Self { year: Some(date.year()), month: date.month(), day: date.day(), order: None }
    }
}

/// A day or the two ends of a range. `today` is given if the text can speak of "tomorrow".
pub(super) fn days(start: Cursor<'_>, today: Option<Date>) -> Option<Days<'_>> {
    let start = start.past(&THE).spaced();
    let weekday = relative::weekday_name(start)
        .map(|(weekday, end)| (weekday, end.mark(&[',']).unwrap_or(end).past(&THE).spaced()));
    let next = weekday.map_or(start, |(_, next)| next);
    let Some((mut days, mut end)) = calendar(next, today, weekday.is_some()) else {
        let (today, weekday) = (today?, weekday.map(|(weekday, _)| weekday));
        return relative::in_some_month(next, today, weekday)
            .or_else(|| relative::days(start, today));
    };
    end = past_weekday(end).unwrap_or(end);
    // "January 11th to January 15th 2025" gives its year once.
    if let Some((mut last, after)) =
        end.word(&UNTIL).and_then(|next| calendar(next.past(&THE).spaced(), today, true))
        && let (Some(from), Some(to)) = (days.first().copied(), last.first().copied())
        && (from.year.is_none() || to.year.is_none() || !end.ends_alone())
    {
        let wraps = i16::from(from.order.is_none() && (to.month, to.day) < (from.month, from.day));
        days.iter_mut().for_each(|day| day.year = day.year.or(to.year.map(|year| year - wraps)));
        last.iter_mut().for_each(|day| day.year = day.year.or(from.year.map(|year| year + wraps)));
        days.append(&mut last);
        end = after;
    }
    Some(Days { days, part: None, end })
}

/// Whether a number that starts here is the day of a date, and so no time. This looks for no time
/// in its turn, so a long list is not read again from each of its items.
pub(super) fn starts_date(start: Cursor<'_>) -> bool {
    let is_whole = |(days, _): (Vec<Day>, _)| days.iter().any(|day| day.year.is_some());
    numeric(start, true).is_some_and(is_whole)
        || chinese(start, None)
            .or_else(|| day_first(start, None))
            .is_some_and(|(days, _)| !days.is_empty())
}

/// The weekday in "April 25 (Sunday)" and "5月1日周六" names no other day.
fn past_weekday(end: Cursor<'_>) -> Option<Cursor<'_>> {
    match end.spaced().mark(&['(', '（']) {
        Some(inside) => relative::weekday_name(inside)?.1.mark(&[')', '）']),
        None => Some(relative::weekday_name(end)?.1),
    }
}

type Found<'t> = Option<(Vec<Day>, Cursor<'t>)>;

/// `is_due` says that the words before it call for a day.
fn calendar(start: Cursor<'_>, today: Option<Date>, is_due: bool) -> Found<'_> {
    let found = (numeric(start, is_due).or_else(|| chinese(start, today)))
        .or_else(|| month_first(start, today))
        .or_else(|| day_first(start, today));
    found.filter(|(days, _)| !days.is_empty())
}

fn numeric(start: Cursor<'_>, is_due: bool) -> Found<'_> {
    const MARKS: [char; 3] = ['-', '/', '.'];
    let (a, after_a) = start.digits(1..=4)?;
    let mark = after_a.next().filter(|mark| MARKS.contains(mark))?;
    let (b, after_b) = after_a.mark(&[mark])?.digits(1..=2)?;
    let third = |length| after_b.mark(&[mark])?.digits(length);
    let day =
        |year, month: i16, day: i16| Day::new(year, month.try_into().ok()?, day.try_into().ok()?);
    if start.digits(4..=4).is_some() {
        let (c, end) = third(1..=2)?;
        return Some((vec![day(Some(a), b, c)?], end));
    }
    start.digits(1..=2)?;
    let (year, year_first, end) = if let Some((year, end)) = third(4..=4) {
        (Some(year), None, end)
    } else if let Some((c, end)) = third(2..=2) {
        (Some(2000 + c), day(Some(2000 + a), b, c), end)
    } else if let Some(end) = after_b.mark(&['.']).or((mark == '/').then_some(after_b))
        && mark != '-'
        && (is_due || start.follows(&ON) || (mark == '.' && clocks(end, true).is_some()))
    {
        (None, None, end)
    } else {
        return None;
    };
    let readings = [
        (day(year, b, a), DateOrder::Dmy),
        (day(year, a, b), DateOrder::Mdy),
        (year_first, DateOrder::Ymd),
    ];
    let mut days: Vec<_> = (readings.into_iter())
        .filter_map(|(day, order)| Some(Day { order: Some(order), ..day? }))
        .collect();
    let first = *days.first()?;
    if days.iter().all(|day| (day.year, day.month, day.day) == (first.year, first.month, first.day))
    {
        days = vec![Day { order: None, ..first }];
    }
    Some((days, end))
}

fn chinese(start: Cursor<'_>, today: Option<Date>) -> Found<'_> {
    let digit_by_digit = || {
        let (run, end) = start.run(numerals::is_chinese);
        (run.chars().count() == 4).then_some(())?;
        let digit = |c: char| numerals::chinese(&c.to_string()).filter(|digit| *digit < 10);
        let year = run.chars().try_fold(0, |year, c| Some(year * 10 + digit(c)?))?;
        Some((year.try_into().ok()?, end))
    };
    let numbered = (start.digits(4..=4).or_else(digit_by_digit))
        .and_then(|(year, end)| Some((year, end.spaced().mark(&['年'])?)));
    let year = numbered.or_else(|| other_year(start, today));
    let (month, end) = year.map_or(start, |(_, end)| end).small()?;
    // The year is there but cannot be told, or the calendar is another.
    if (year.is_none() && start.previous() == Some('年')) || start.follows(&LUNAR) {
        return None;
    }
    let (day, end) = end.spaced().mark(&['月'])?.small()?;
    let mut end = end.past(&DAY_SIGN);
    let mut days = vec![day];
    if let Some((last, after)) = end.word(&UNTIL).and_then(Cursor::small)
        && let Some(after) = after.word(&DAY_SIGN)
    {
        days.push(last);
        end = after;
    }
    Some((in_month(year.map(|(year, _)| year), month, &days), end))
}

fn in_month(year: Option<i16>, month: i8, days: &[i8]) -> Vec<Day> {
    days.iter().filter_map(|day| Day::new(year, month, *day)).collect()
}

fn month(start: Cursor<'_>) -> Option<(i8, Cursor<'_>)> {
    let (group, end) = start.group(&MONTHS)?;
    Some((i8::try_from(group).ok()? + 1, end))
}

fn is_also_a_verb(month: &str) -> bool {
    matches!(month, "may" | "march" | "mar")
}

/// A day of the month, and whether it is marked as one.
pub(super) fn ordinal(start: Cursor<'_>) -> Option<(i8, bool, Cursor<'_>)> {
    let (tens, next) = match start.group(&TENS) {
        Some((group, end)) => (20 + 10 * group, end.mark(&['-']).unwrap_or(end)),
        None => (0, start),
    };
    if let Some((group, end)) = next.group(&SPELT_ORDINALS) {
        let day = tens + if group == 20 { 30 } else { group + 1 };
        return Some((day.try_into().ok()?, end.word(&OF).is_some(), end));
    }
    let (day, end) = start.spaced().digits(1..=2)?;
    let marked = end.word(&ORDINAL).filter(|_| end.next() != Some(' '));
    Some((day.try_into().ok()?, marked.is_some(), marked.unwrap_or(end)))
}

fn month_first(start: Cursor<'_>, today: Option<Date>) -> Found<'_> {
    let (number, end) = month(start)?;
    // "We may first check" names no day.
    if is_also_a_verb(start.written_until(end))
        && end.spaced().digits(1..=2).is_none()
        && end.word(&THE).is_none()
    {
        return None;
    }
    let is_short = end.at - start.at <= 4 && number != 5;
    let (day, is_marked, mut end) =
        ordinal(end.mark(&['.']).filter(|_| is_short).unwrap_or(end).past(&THE))?;
    let mut days = vec![day];
    // "May 3 to 5pm" and "May 3 and 5 others" are no ranges.
    if let Some(next) = end.word(&UNTIL)
        && let Some((last, last_is_marked, after)) = ordinal(next.past(&THE))
        && last > day
        && month(after.past(&OF)).is_none()
        && (last_is_marked
            || year(after, today).is_some()
            || (!is_marked && end.next() != Some(' ') && after.ends_alone()))
    {
        days.push(last);
        end = after;
    }
    let year = year(end, today);
    Some((in_month(year.map(|(year, _)| year), number, &days), year.map_or(end, |(_, end)| end)))
}

/// The day in "veinticinco de abril", "vingt-cinq avril" and "dritten Mai".
fn spelt_day(start: Cursor<'_>) -> Option<(i8, bool, Cursor<'_>)> {
    let (word, end) = start.run(|c| is_word(c) || c == '-');
    // Parsing words is slow, so look first for the month.
    month(end.past(&OF)).filter(|_| !start.follows(&TENS_AND))?;
    let day = numerals::spelt(word).or_else(|| numerals::german_ordinal(word))?;
    Some((day.try_into().ok()?, false, end))
}

fn day_first(start: Cursor<'_>, today: Option<Date>) -> Found<'_> {
    let (day, is_marked, end) = ordinal(start).or_else(|| spelt_day(start))?;
    let (mut days, mut end) = (vec![day], end.mark(&['.']).unwrap_or(end));
    if let Some((last, _, after)) = end.word(&UNTIL).and_then(|next| ordinal(next.past(&THE)))
        && last > day
    {
        days.push(last);
        end = after.mark(&['.']).unwrap_or(after);
    }
    let name = end.mark(&['-']).unwrap_or(end).past(&OF).spaced();
    let (number, end) = month(name)?;
    let year = year(end.mark(&['.', '-']).unwrap_or(end), today);
    // "These 5 may go" and "10 march in" name no day.
    if is_also_a_verb(name.written_until(end)) && !is_marked && year.is_none() {
        return None;
    }
    Some((in_month(year.map(|(year, _)| year), number, &days), year.map_or(end, |(_, end)| end)))
}

fn year(start: Cursor<'_>, today: Option<Date>) -> Option<(i16, Cursor<'_>)> {
    let start = start.mark(&[',']).unwrap_or(start).past(&OF).spaced();
    let numbered = start.digits(4..=4).filter(|(year, _)| (1900..2200).contains(year));
    numbered.or_else(|| other_year(start, today))
}

fn other_year(start: Cursor<'_>, today: Option<Date>) -> Option<(i16, Cursor<'_>)> {
    let (group, end) = start.group(&OTHER_YEAR)?;
    Some((today?.year() + i16::try_from(group).ok()? - 1, end))
}
