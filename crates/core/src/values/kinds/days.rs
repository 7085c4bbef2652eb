//! Days, as people write them in English, German, Spanish, French and Chinese.

use jiff::{Span, civil::Date};

use super::{
    DateOrder,
    clock::{Part, clocks},
    cursor::{Cursor, Words},
    numerals,
};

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
/// Without one of these, "the 2nd" need not be a day.
static ON_THE: Words =
    Words::new("on the|by the|for the|until the|till the|to the|from the|due the");
static OF: Words = Words::new("of|de|del");
static THE: Words = Words::new("the|den|der|dem|el|le");
static UNTIL: Words = Words::new(
    "-|–|—|~|to|until|till|through|and|bis|bis zum|und|al|hasta|y|au|jusqu'au|jusqu’au|et|到|至",
);
/// Without one of these, `4/25` and `25.04.` are a fraction and a price.
static ON: Words = Words::new("on|by|until|till|due|am|vom|zum|bis|den|el|al|le|au");
static OTHER_YEAR: Words = Words::new(
    "last year|letzten jahres|letztes jahr|año pasado|l'année dernière|去年;
     this year|dieses jahres|dieses jahr|este año|cette année|今年;
     next year|nächsten jahres|nächstes jahr|año que viene|próximo año|l'année prochaine|明年",
);
static DAY_SIGN: Words = Words::new("日|号|號");

static NEAR: Words = Words::new(
    "day before yesterday|vorgestern|anteayer|antes de ayer|avant-hier|前天;
     yesterday|gestern|ayer|d'hier|d’hier|hier matin|hier soir|hier à|昨天|昨日;
     today|heute|hoy|aujourd'hui|aujourd’hui|今天|今日; tomorrow|tmrw|morgen|mañana|demain|明天|明日;
     day after tomorrow|übermorgen|pasado mañana|après-demain|apres-demain|后天|後天; 大后天|大後天",
);
static NEAR_WITH_PART: Words = Words::new(
    "this morning|heute morgen|esta mañana|ce matin|今早; this afternoon|esta tarde|cet après-midi;
     tonight|this evening|esta noche|ce soir|今晚; 明早; 明晚",
);
static IN: Words = Words::new("in|en|dentro de|dans");
static ONE: Words = Words::new("a|an|einem|einer|un|una|une");
static LATER: Words = Words::new("from now|from today|后|後|以后|之后");
static UNITS: Words = Words::new(
    "minute|minutes|min|mins|minuten|minuto|minutos|分钟; hour|hours|stunde|stunden|hora|horas|heure|heures|小时|个小时;
     day|days|tag|tagen|día|días|jour|jours|天; week|weeks|woche|wochen|semana|semanas|semaine|semaines|周|星期|个星期",
);
static WEEKDAYS: Words = Words::new(
    "monday|montag|lunes|lundi|周一|星期一|礼拜一; tuesday|dienstag|martes|mardi|周二|星期二|礼拜二;
     wednesday|mittwoch|miércoles|miercoles|mercredi|周三|星期三|礼拜三;
     thursday|donnerstag|jueves|jeudi|周四|星期四|礼拜四; friday|freitag|viernes|vendredi|周五|星期五|礼拜五;
     saturday|samstag|sábado|sabado|samedi|周六|星期六|礼拜六;
     sunday|sonntag|domingo|dimanche|周日|周天|星期日|星期天|礼拜天",
);
/// Half of these are also words, so they count only with a capital, after "on", "next" or the like.
static SHORT_WEEKDAYS: Words = Words::new("mon; tue|tues; wed; thu|thur|thurs; fri; sat; sun");
static THIS: Words = Words::new("this");
static WHICH_BEFORE: Words = Words::new(
    "next|nächsten|nächster|próximo|proximo; last|letzten|letzter|vergangenen|pasado; 上|上个; 这|这个|本;
     next week|next week on|nächste woche|nächste woche am|下|下个; übernächsten|下下|下下个",
);
static WHICH_AFTER: Words = Words::new(
    "prochain|que viene|próximo; dernier|pasado; last week|letzte woche; this week|diese woche;
     next week|of next week|nächste woche|nächster woche|de la semaine prochaine|de la próxima semana;
     after next",
);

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
    let after_weekday = start.word(&WEEKDAYS).map(|end| end.mark(&[',']).unwrap_or(end).past(&THE));
    let Some((mut days, mut end)) = calendar(after_weekday.unwrap_or(start).spaced(), today) else {
        return without_month(start, today?).or_else(|| relative(start, today?));
    };
    // "January 11th to January 15th 2025" gives its year once.
    if let Some((mut last, after)) =
        end.word(&UNTIL).and_then(|next| calendar(next.past(&THE).spaced(), today))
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

/// "On the 25th" is the next such day, or the last.
fn without_month(start: Cursor<'_>, today: Date) -> Option<Days<'_>> {
    let (day, is_marked, end) = ordinal(start)?;
    // "On the 3rd floor" and "on the 3rd of next month" go on.
    let ends_phrase =
        || !end.spaced().next().is_some_and(char::is_alphanumeric) || clocks(end, true).is_some();
    (is_marked && start.follows(&ON_THE) && ends_phrase()).then_some(())?;
    let in_month = |months: i8| {
        let month =
            today.first_of_month().checked_add(Span::new().try_months(months).ok()?).ok()?;
        Date::new(month.year(), month.month(), day).ok()
    };
    let near = || (-1..=1).filter_map(in_month);
    let (next, last) = (near().find(|date| *date >= today), near().rfind(|date| *date <= today));
    Some(Days { days: next.into_iter().chain(last).map(Day::of).collect(), part: None, end })
}

type Found<'t> = Option<(Vec<Day>, Cursor<'t>)>;

fn calendar(start: Cursor<'_>, today: Option<Date>) -> Found<'_> {
    let found = (numeric(start).or_else(|| chinese(start, today)))
        .or_else(|| month_first(start, today))
        .or_else(|| day_first(start, today));
    found.filter(|(days, _)| !days.is_empty())
}

fn numeric(start: Cursor<'_>) -> Found<'_> {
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
    } else if start.follows(&ON) && (mark == '/' || (mark == '.' && after_b.next() == Some('.'))) {
        (None, None, after_b.mark(&['.']).unwrap_or(after_b))
    } else {
        return None;
    };
    let readings = [
        (day(year, b, a), DateOrder::DayFirst),
        (day(year, a, b), DateOrder::MonthFirst),
        (year_first, DateOrder::YearFirst),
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
    // The year is there, but cannot be told.
    if year.is_none() && start.previous() == Some('年') {
        return None;
    }
    let (month, end) = year.map_or(start, |(_, end)| end).small()?;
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
fn ordinal(start: Cursor<'_>) -> Option<(i8, bool, Cursor<'_>)> {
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

fn day_first(start: Cursor<'_>, today: Option<Date>) -> Found<'_> {
    let (day, is_marked, end) = ordinal(start)?;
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

fn relative(start: Cursor<'_>, today: Date) -> Option<Days<'_>> {
    let (offsets, part, end) = if let Some((group, end)) = start.group(&NEAR_WITH_PART) {
        let (offset, part) = match group {
            0 => (0, Part::Morning),
            1 => (0, Part::Afternoon),
            2 => (0, Part::Evening),
            3 => (1, Part::Morning),
            _ => (1, Part::Evening),
        };
        (vec![offset], Some(part), end)
    } else if let Some((group, end)) = start.group(&NEAR) {
        (vec![i64::try_from(group).ok()? - 2], None, end)
    } else if let Some((minutes, end)) = delay(start).filter(|(minutes, _)| minutes % DAY == 0) {
        (vec![minutes / DAY], None, end)
    } else {
        let (offsets, end) = weekday(start, today)?;
        (offsets, None, end)
    };
    let shifted = |days: i64| today.checked_add(Span::new().try_days(days).ok()?).ok();
    Some(Days { days: offsets.into_iter().filter_map(shifted).map(Day::of).collect(), part, end })
}

const DAY: i64 = 24 * 60;

/// "In two hours" or "3 days from now", in minutes.
pub(super) fn delay(start: Cursor<'_>) -> Option<(i64, Cursor<'_>)> {
    let after_in = start.word(&IN);
    let (count, end) = match after_in {
        Some(next) => next.word(&ONE).map(|end| (1, end)).or_else(|| next.count())?,
        None => start.small()?,
    };
    let (unit, end) = end.group(&UNITS)?;
    let end = if after_in.is_some() { end } else { end.word(&LATER)? };
    Some((i64::from(count) * [1, 60, DAY, 7 * DAY].get(unit)?, end))
}

/// How many days away a weekday is. People differ on "next Friday", so it has both its readings.
fn weekday(start: Cursor<'_>, today: Date) -> Option<(Vec<i64>, Cursor<'_>)> {
    let before = start.group(&WHICH_BEFORE);
    let name = before.map_or(start, |(_, end)| end).spaced();
    let is_short_name = |(_, end): &(usize, Cursor<'_>)| {
        name.written_until(*end).starts_with(char::is_uppercase)
            && (before.is_some() || name.follows(&ON) || name.follows(&THIS))
    };
    let short = || name.group(&SHORT_WEEKDAYS).filter(is_short_name);
    let (weekday, end) = name.group(&WEEKDAYS).or_else(short)?;
    let after = end.group(&WHICH_AFTER).filter(|(_, end)| end.word(&WEEKDAYS).is_none());
    let this_week =
        i64::try_from(weekday).ok()? - i64::from(today.weekday().to_monday_zero_offset());
    let coming = (this_week - 1).rem_euclid(7) + 1;
    let offsets = match before.or(after).map(|(which, _)| which) {
        None if this_week == 0 => vec![0, 7],
        None => vec![coming],
        Some(0) => vec![coming, this_week + 7],
        Some(1) => vec![this_week.rem_euclid(7) - 7],
        Some(2) => vec![this_week - 7],
        Some(3) => vec![this_week],
        Some(4) => vec![this_week + 7],
        Some(_) => vec![this_week + 14],
    };
    Some((offsets, after.map_or(end, |(_, end)| end)))
}
