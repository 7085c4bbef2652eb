//! Days that count from today, and lengths of time.

use jiff::{Span, civil::Date};

use super::{
    clock::{Part, clocks},
    cursor::{Cursor, Words},
    days::{Day, Days, ordinal},
};
use crate::is_word;

static NEAR: Words = Words::new(
    "day before yesterday|vorgestern|anteayer|antes de ayer|avant-hier|avant hier|前天;
     yesterday|gestern|ayer|d'hier|d’hier|hier matin|hier soir|hier à|昨天|昨日;
     today|heute|hoy|aujourd'hui|aujourd’hui|今天|今日; tomorrow|tmrw|morgen|mañana|manana|demain|明天|明日;
     day after tomorrow|übermorgen|uebermorgen|pasado mañana|pasado manana|après-demain|après demain|apres-demain|
     apres demain|后天|後天; 大后天|大後天",
);
static NEAR_WITH_PART: Words = Words::new(
    "this morning|heute morgen|esta mañana|esta manana|ce matin|今早; this afternoon|esta tarde|cet après-midi;
     tonight|this evening|esta noche|ce soir|今晚; 明早; 明晚; last night|anoche|昨晚",
);
const NEAR_PARTS: [(i64, Part); 6] = [
    (0, Part::Morning),
    (0, Part::Afternoon),
    (0, Part::Evening),
    (1, Part::Morning),
    (1, Part::Evening),
    (-1, Part::Evening),
];

// In these three, the second group counts backwards.
static IN: Words = Words::new("in|en|dentro de|dans; vor|hace|il y a");
static LATER: Words = Words::new("from now|后|後|以后|之后; ago|前|以前|之前");
static FROM: Words = Words::new("from|after; before");
static ONE: Words = Words::new("a|an|einem|einer|un|una|une");
static UNITS: Words = Words::new(
    "minute|minutes|min|mins|minuten|minuto|minutos|分钟; hour|hours|stunde|stunden|hora|horas|heure|heures|小时|个小时;
     day|days|tag|tagen|día|días|dia|dias|jour|jours|天; week|weeks|woche|wochen|semana|semanas|semaine|semaines|周|星期|个星期;
     month|months|monat|monaten|mes|meses|mois|个月",
);
static HALF_HOUR: Words = Words::new(
    "half an hour|a half hour|einer halben stunde|media hora|une demi-heure|半小时|半个小时",
);
static AND_A_HALF: Words = Words::new("and a half|y media|et demie");
static AND: Words = Words::new("and|und|y|et");

static WEEKDAYS: Words = Words::new(
    "monday|montag|lunes|lundi|周一|週一|星期一|礼拜一|禮拜一; tuesday|dienstag|martes|mardi|周二|週二|星期二|礼拜二|禮拜二;
     wednesday|mittwoch|miércoles|miercoles|mercredi|周三|週三|星期三|礼拜三|禮拜三;
     thursday|donnerstag|jueves|jeudi|周四|週四|星期四|礼拜四|禮拜四; friday|freitag|viernes|vendredi|周五|週五|星期五|礼拜五|禮拜五;
     saturday|samstag|sonnabend|sábado|sabado|samedi|周六|週六|星期六|礼拜六|禮拜六;
     sunday|sonntag|domingo|dimanche|周日|週日|周天|星期日|星期天|礼拜天|禮拜天",
);
/// Half of these are also words, so they need two of: a capital, a word such as "on" before, a time after.
static SHORT_WEEKDAYS: Words = Words::new("mon; tue|tues; wed; thu|thur|thurs; fri; sat; sun");
static ON: Words = Words::new("on|by|for|until|till|due|this|next|last");
/// The first Monday of a month is not the next one.
static NTH: Words = Words::new("first|second|third|fourth|ersten|zweiten|dritten|primer|premier");
static GERMAN_PARTS: Words = Words::new("morgen|vormittag; nachmittag; abend");
static WHICH_BEFORE: Words = Words::new(
    "next|nächsten|nächster|próximo|proximo; last|letzten|letzter|vergangenen|pasado; 上|上个|上個; 这|这个|這|這個|本;
     next week|next week on|nächste woche|nächste woche am|下|下个|下個; übernächsten|下下|下下个",
);
static WHICH_AFTER: Words = Words::new(
    "prochain|que viene|próximo; dernier|pasado; last week|letzte woche; this week|diese woche;
     next week|of next week|nächste woche|nächster woche|de la semaine prochaine|de la próxima semana;
     after next",
);

/// Without one of these, "the 2nd" need not be a day.
static ON_THE: Words =
    Words::new("on the|by the|for the|until the|till the|to the|from the|due the");
static AM: Words = Words::new("am|zum|den");
static EL: Words = Words::new("el día|el dia");
static NUMBER_SIGN: Words = Words::new("号|號");
/// After "the 3rd" these start another phrase, and a word such as "floor" does not.
static GOES_ON: Words = Words::new("please|and|or|to|so|with|for|if|bitte|und|por favor|y|et");
static WHICH_MONTH: Words = Words::new(
    "of last month|del mes pasado|du mois dernier|上个月|上個月|上月; of this month|de este mes|de ce mois|这个月|這個月|本月;
     of next month|del mes que viene|del próximo mes|du mois prochain|下个月|下個月|下月",
);

pub(super) fn days(start: Cursor<'_>, today: Date) -> Option<Days<'_>> {
    let counted = || {
        let (span, end) = length(start)?;
        let (way, next) = end.group(&FROM)?;
        let (offsets, part, end) = named(next.spaced(), today)?;
        Some((offsets, part, directed(span, way), end))
    };
    let (offsets, part, span, end) = match named(start, today) {
        Some((offsets, part, end)) => (offsets, part, Span::new(), end),
        None => counted().or_else(|| delay(start).map(|(span, end)| (vec![0], None, span, end)))?,
    };
    (span.get_minutes() == 0).then_some(())?;
    let shifted = |days: i64| {
        today.checked_add(Span::new().try_days(days).ok()?).ok()?.checked_add(span).ok()
    };
    Some(Days { days: offsets.into_iter().filter_map(shifted).map(Day::of).collect(), part, end })
}

/// How many days away a day is, in each of its readings.
type Named<'t> = Option<(Vec<i64>, Option<Part>, Cursor<'t>)>;

fn named(start: Cursor<'_>, today: Date) -> Named<'_> {
    if let Some((group, end)) = start.group(&NEAR_WITH_PART) {
        let (offset, part) = *NEAR_PARTS.get(group)?;
        return Some((vec![offset], Some(part), end));
    }
    match start.group(&NEAR) {
        Some((group, end)) => Some((vec![i64::try_from(group).ok()? - 2], None, end)),
        None => weekday(start, today),
    }
}

fn directed(span: Span, way: usize) -> Span {
    if way == 0 { span } else { span.negate() }
}

/// "In two hours", "3 days from now" or "a week ago".
pub(super) fn delay(start: Cursor<'_>) -> Option<(Span, Cursor<'_>)> {
    let before = start.group(&IN);
    let (span, end) = length(before.map_or(start, |(_, end)| end))?;
    let (way, end) = before.map(|(way, _)| (way, end)).or_else(|| end.group(&LATER))?;
    Some((directed(span, way), end))
}

/// A length of time, in one of minutes, days and months.
fn length(start: Cursor<'_>) -> Option<(Span, Cursor<'_>)> {
    if let Some(end) = start.word(&HALF_HOUR) {
        return Some((Span::new().try_minutes(30).ok()?, end));
    }
    let (count, unit, end) = counted_unit(start)?;
    let (span, end) = match unit {
        0 => (Span::new().try_minutes(count), end),
        1 => {
            let more = counted_unit(end.past(&AND)).filter(|(_, unit, _)| *unit == 0);
            let half = end.word(&AND_A_HALF).map(|end| (30, 0, end));
            let (minutes, _, end) = half.or(more).unwrap_or((0, 0, end));
            (Span::new().try_minutes(60 * count + minutes), end)
        }
        2 => (Span::new().try_days(count), end),
        3 => (Span::new().try_days(7 * count), end),
        _ => (Span::new().try_months(count), end),
    };
    Some((span.ok()?, end))
}

fn counted_unit(start: Cursor<'_>) -> Option<(i64, usize, Cursor<'_>)> {
    // Parsing words is slow, so look first for the unit.
    let spelt = || {
        start.spaced().run(|c| is_word(c) || c == '-').1.word(&UNITS)?;
        start.word(&ONE).map(|end| (1, end)).or_else(|| start.count())
    };
    let (count, end) = start.small().or_else(spelt)?;
    let (unit, end) = end.group(&UNITS)?;
    Some((count.into(), unit, end))
}

/// A weekday, from Monday as 0. It may be the start of a word such as "Freitagabend".
pub(super) fn weekday_name(start: Cursor<'_>) -> Option<(usize, Cursor<'_>)> {
    let name = start.spaced();
    let compound = || name.stem(&WEEKDAYS).filter(|(_, end)| end.word(&GERMAN_PARTS).is_some());
    let is_short_name = |(_, end): &(usize, Cursor<'_>)| {
        let next = end.mark(&[',']).unwrap_or(*end).spaced();
        let has_time = next.digits(1..=2).is_some() || clocks(next, true).is_some();
        let has_capital = name.written_until(*end).starts_with(char::is_uppercase);
        [has_capital, name.follows(&ON), has_time].into_iter().filter(|sign| *sign).count() >= 2
    };
    let short = || name.group(&SHORT_WEEKDAYS).filter(is_short_name);
    name.group(&WEEKDAYS).or_else(compound).or_else(short)
}

/// People differ on "next Friday", so it has both its readings.
fn weekday(start: Cursor<'_>, today: Date) -> Named<'_> {
    let before = start.group(&WHICH_BEFORE);
    let (weekday, end) = weekday_name(before.map_or(start, |(_, end)| end))?;
    (!start.follows(&NTH)).then_some(())?;
    let parts = [Part::Morning, Part::Afternoon, Part::Evening];
    let (part, end) =
        end.group(&GERMAN_PARTS).map_or((None, end), |(part, end)| (parts.get(part).copied(), end));
    let after = end.group(&WHICH_AFTER).filter(|(_, end)| end.word(&WEEKDAYS).is_none());
    let this_week =
        i64::try_from(weekday).ok()? - i64::from(today.weekday().to_monday_zero_offset());
    // "Freitag in zwei Wochen".
    if let Some((0, next)) = end.group(&IN)
        && let Some((weeks, 3, end)) = counted_unit(next)
    {
        return Some((vec![this_week + 7 * weeks, this_week.rem_euclid(7) + 7 * weeks], part, end));
    }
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
    Some((offsets, part, after.map_or(end, |(_, end)| end)))
}

/// "On the 25th" is the next such day, or the last. After a weekday, it must fall on that.
pub(super) fn in_some_month(
    start: Cursor<'_>,
    today: Date,
    weekday: Option<usize>,
) -> Option<Days<'_>> {
    let leading = start.group(&WHICH_MONTH);
    let chinese = (leading.map_or(start, |(_, end)| end).small())
        .and_then(|(day, end)| Some((day, false, end.word(&NUMBER_SIGN)?)));
    let (day, is_marked, end) = chinese.or_else(|| ordinal(start))?;
    let dotted = end.mark(&['.']).filter(|at| start.follows(&AM) && at.ends_alone());
    let end = dotted.unwrap_or(end);
    let trailing = end.group(&WHICH_MONTH);
    let has_time = clocks(end, true).is_some();
    let ends_phrase = has_time
        || end.word(&GOES_ON).is_some()
        || !end.spaced().next().is_some_and(char::is_alphanumeric);
    let is_day = match weekday {
        // "3号线" is a line of the underground.
        _ if chinese.is_some() => has_time,
        // In "Friday 10 to 11" it is an hour.
        Some(_) if !is_marked && dotted.is_none() => {
            ends_phrase
                && end.ends_alone()
                && end.word(&GOES_ON).is_none()
                && clocks(start, true).is_none()
        }
        Some(_) => true,
        None => {
            ends_phrase
                && (dotted.is_some() || start.follows(if is_marked { &ON_THE } else { &EL }))
        }
    };
    let in_month = |months: i64| {
        let month =
            today.first_of_month().checked_add(Span::new().try_months(months).ok()?).ok()?;
        Date::new(month.year(), month.month(), day).ok()
    };
    let dates: Vec<_> = match leading.or(trailing) {
        Some((month, _)) => in_month(i64::try_from(month).ok()? - 1).into_iter().collect(),
        None => {
            let near = || (-1..=1).filter_map(in_month).filter(|_| is_day);
            let (next, last) = (near().find(|d| *d >= today), near().rfind(|d| *d <= today));
            next.into_iter().chain(last).collect()
        }
    };
    let fits = |date: &Date| {
        weekday.is_none_or(|named| {
            named == usize::from(date.weekday().to_monday_zero_offset().unsigned_abs())
        })
    };
    let days: Vec<_> = dates.into_iter().filter(fits).map(Day::of).collect();
    (!days.is_empty()).then(|| Days { days, part: None, end: trailing.map_or(end, |(_, end)| end) })
}
