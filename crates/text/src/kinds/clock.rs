//! Times of day, as people write them in English, German, Spanish, French and Chinese.

use jiff::{SignedDuration, civil::Time};

use super::{
    Zone,
    cursor::{Cursor, Words},
};

static AT: Words = Words::new(
    "at|@|around|at about|from|by|between|à|vers|a las|a la|de|entre|von|ab|zwischen|从|的; um|gegen",
);
static AND: Words =
    Words::new("-|–|—|~|to|until|till|or|and|bis|oder|und|à|ou|et|a|hasta|o|y|到|至|或|或者");
static PARTS: Words = Words::new(
    "morning|in the morning|früh|morgens|vormittag|vormittags|matin|du matin|de la mañana|por la mañana|en la mañana|de la manana|上午|早上|早晨|凌晨;
     afternoon|in the afternoon|nachmittag|nachmittags|après-midi|de l'après-midi|de la tarde|por la tarde|en la tarde|下午;
     evening|night|in the evening|at night|abend|abends|soir|du soir|de la noche|por la noche|en la noche|晚上|傍晚; 中午",
);
static MERIDIEM: Words = Words::new("am|a.m.|a.m|a. m.; pm|p.m.|p.m|p. m.");
static NOON: Words = Words::new("noon|midday|mittag|mittags|mediodía|al mediodía|midi|中午");
static HOUR: Words = Words::new("o'clock|o’clock|uhr|horas|点钟|點鐘; h|heure|heures|点|點|时|時");
static FRACTIONS: Words = Words::new("y cuarto|et quart|一刻; y media|et demie|et demi|半; 三刻");
static PAST: Words = Words::new("past|minutes past|nach|minuten nach; minutes to|vor|minuten vor");
static LESS: Words = Words::new("menos|moins; menos cuarto|moins le quart");
static BEFORE_HOUR: Words = Words::new(
    "quarter past|a quarter past|viertel nach; half past; quarter to|a quarter to|viertel vor; halb",
);
const SHIFTS: [i8; 4] = [15, 30, -15, -30];
static NOT_MINUTES: Words = Words::new("minutes|minuten|min|people|personen|euro|€");
static MINUTE: Words = Words::new("分");
/// The last group could each be several zones.
static ZONES: Words = Words::new(
    "utc|gmt; et|est|edt|eastern; cdt|central; mdt|mountain; pt|pst|pdt|pacific; cet|cest|mez|mesz; jst;
     cst|ct|mst|mt|bst|ist|aest|aedt|sgt|hkt|eet|eest|msk|kst",
);
const ZONE_NAMES: [&str; 7] = [
    "UTC",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "Europe/Berlin",
    "Asia/Tokyo",
];
/// The most times that one phrase lists.
const LISTED: usize = 6;

/// A part of the day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Morning,
    Noon,
    Afternoon,
    Evening,
}

#[derive(Debug, Clone, Copy)]
struct Clock {
    hour: i8,
    minute: i8,
    /// The minutes that words before the hour add, as in "quarter to one".
    shift: i8,
    part: Option<Part>,
    /// Written as `09:30` or `10:00`, so on a clock of 24 hours unless a part of the day says otherwise.
    is_padded: bool,
    /// Written so that it can only be a time.
    is_marked: bool,
    has_unit: bool,
}

/// The times that a phrase names.
pub(super) struct Clocks<'t> {
    clocks: Vec<Clock>,
    /// The zone that it names, if any. `Some(None)` is one that cannot be told.
    pub zone: Option<Option<Zone>>,
    pub end: Cursor<'t>,
}

impl Clocks<'_> {
    /// Every reading. "At 3" is both 03:00 and 15:00.
    pub fn times(&self, part: Option<Part>) -> Vec<Time> {
        let mut times = Vec::new();
        for clock in &self.clocks {
            let hours = match (clock.hour, clock.part.or(part)) {
                (12, Some(Part::Morning)) => vec![0],
                // Late at night it is already another day.
                (0..=4 | 12, Some(Part::Evening)) => vec![],
                (hour @ 1..=3, Some(Part::Noon)) => vec![hour + 12],
                (hour @ 1..=11, Some(Part::Afternoon | Part::Evening)) => vec![hour + 12],
                (hour @ 1..=11, None) if !clock.is_padded => vec![hour, hour + 12],
                (hour, _) => vec![hour],
            };
            let named = hours.into_iter().filter_map(|h| Time::new(h, clock.minute, 0, 0).ok());
            let shift = SignedDuration::from_mins(clock.shift.into());
            times.extend(named.filter_map(|time| time.checked_add(shift).ok()));
        }
        times
    }

    /// Whether it is a time even with no day beside it.
    pub fn is_marked(&self) -> bool {
        self.clocks.iter().any(|clock| clock.is_marked)
    }
}

fn part(start: Cursor<'_>) -> (Option<Part>, Cursor<'_>) {
    let parts = [Part::Morning, Part::Afternoon, Part::Evening, Part::Noon];
    start.group(&PARTS).map_or((None, start), |(group, end)| (parts.get(group).copied(), end))
}

/// A time, a range or a list of times.
pub(super) fn clocks(start: Cursor<'_>, after_day: bool) -> Option<Clocks<'_>> {
    let (leading, next) = part(start);
    let at = next.group(&AT);
    // In "um 3 am Freitag", "am" is not the morning.
    let is_german = at.is_some_and(|(group, _)| group == 1);
    let (first, mut end) =
        clock(at.map_or(start, |(_, end)| end), at.is_some(), is_german).or_else(|| noon(start))?;
    let mut clocks = vec![Clock { part: first.part.or(leading), ..first }];
    while clocks.len() < LISTED
        && let Some(next) = end.word(&AND)
        && let Some((clock, after)) = clock(next.past(&AT), false, is_german)
        && (clock.is_marked || after.ends_alone())
        && !super::days::starts_date(next.spaced())
    {
        clocks.push(clock);
        end = after;
    }
    let (zone, end) = zone(end).map_or((None, end), |(zone, end)| (Some(zone), end));
    let found = Clocks { clocks, zone, end };
    (at.is_some() || found.is_marked() || (after_day && first.has_unit)).then_some(found)
}

/// The zone after a time, or `Some(None)` for one that cannot be told.
fn zone(start: Cursor<'_>) -> Option<(Option<Zone>, Cursor<'_>)> {
    // As in the header of a mail.
    if let Some(sign) = start.mark(&[' '])
        && sign.mark(&['+', '-']).and_then(|at| at.digits(4..=4)).is_some()
    {
        return offset(sign);
    }
    let bracket = start.spaced().mark(&['(']);
    let name = bracket.unwrap_or(start).spaced();
    let (group, end) = name.group(&ZONES)?;
    // "Et" and "est" are French words, so an abbreviation counts only in capitals.
    let name = name.written_until(end);
    (name.len() > 2 && name != "est" && name != "ist" || name == name.to_uppercase())
        .then_some(())?;
    let (zone, end) = match offset(end) {
        Some((zone, end)) => (zone.filter(|_| group == 0), end),
        None => (ZONE_NAMES.get(group).and_then(|name| Zone::parse(name).ok()), end),
    };
    Some((zone, bracket.and(end.mark(&[')'])).unwrap_or(end)))
}

/// `+1`, `-05:00` or `+0530`.
fn offset(start: Cursor<'_>) -> Option<(Option<Zone>, Cursor<'_>)> {
    let (sign, next) = (start.next()?, start.mark(&['+', '-'])?);
    let (hours, (minutes, end)) = match next.digits(4..=4) {
        Some((both, end)) => (both / 100, (both % 100, end)),
        None => {
            let (hours, end) = next.digits(1..=2)?;
            (hours, end.mark(&[':']).and_then(|at| at.digits(2..=2)).unwrap_or((0, end)))
        }
    };
    Some((Zone::parse(&format!("{sign}{hours:02}:{minutes:02}")).ok(), end))
}

/// The minutes that "quarter to" and "ten past" add to the hour after them.
fn shift(start: Cursor<'_>) -> Option<(i8, Cursor<'_>)> {
    if let Some((group, end)) = start.group(&BEFORE_HOUR) {
        return Some((*SHIFTS.get(group)?, end));
    }
    let (minutes, end) = start.count().filter(|(minutes, _)| *minutes < 30)?;
    // "Um 3 vor dem Haus" has no hour after it.
    let (way, end) = end.group(&PAST).filter(|(_, end)| end.count().is_some())?;
    Some((if way == 0 { minutes } else { -minutes }, end))
}

fn noon(start: Cursor<'_>) -> Option<(Clock, Cursor<'_>)> {
    let end = start.word(&NOON)?;
    let (minute, end) = quarters(end).unwrap_or((0, end));
    let clock = Clock {
        hour: 12,
        minute,
        shift: 0,
        part: None,
        is_padded: true,
        is_marked: true,
        has_unit: false,
    };
    Some((clock, end))
}

fn quarters(start: Cursor<'_>) -> Option<(i8, Cursor<'_>)> {
    let (group, end) = start.group(&FRACTIONS)?;
    Some((*[15, 30, 45].get(group)?, end))
}

fn clock(start: Cursor<'_>, may_be_spelt: bool, is_german: bool) -> Option<(Clock, Cursor<'_>)> {
    let (leading, next) = part(start);
    let (mut shift, next) = may_be_spelt.then(|| shift(next)).flatten().unwrap_or((0, next));
    let Some((hour, mut end)) = (if may_be_spelt { next.count() } else { next.small() }) else {
        return noon(start);
    };
    let is_two_digits = next.spaced().digits(2..=2).is_some();
    let (mut minute, mut is_marked) = (None, shift != 0);
    if let Some((digits, after)) = end.mark(&[':', '：', '.']).and_then(|at| at.digits(2..=2)) {
        is_marked = end.next() != Some('.');
        minute = i8::try_from(digits).ok();
        end = after.mark(&[':']).and_then(|at| at.digits(2..=2)).map_or(after, |(_, end)| end);
    }
    let unit = end.group(&HOUR);
    if let Some((group, after)) = unit {
        // "3 heures" and "一点" are also a length of time and "a little".
        is_marked |= group == 0 || leading.is_some();
        end = after;
        if group == 1
            && minute.is_none()
            && end.word(&FRACTIONS).is_none()
            && let Some((minutes, after)) = end.small()
        {
            (minute, end, is_marked) = (Some(minutes), after.past(&MINUTE), true);
        }
    }
    // "Three thirty" and "9 Uhr 30". In "at 3 twenty people", only one number is in words.
    let is_spelt = |at: Cursor<'_>| at.small().is_none();
    let may_go_on =
        unit.map_or(may_be_spelt && is_spelt(next) && is_spelt(end), |(group, _)| group == 0);
    if minute.is_none() {
        let less = end
            .group(&LESS)
            .and_then(|(group, at)| if group == 1 { Some((15, at)) } else { at.count() });
        if let Some((minutes, after)) = quarters(end) {
            (minute, end) = (Some(minutes), after);
        } else if let Some((minutes, after)) = less.filter(|(minutes, _)| *minutes < 30) {
            (shift, end) = (-minutes, after);
        } else if may_go_on
            && let Some((minutes @ 10..60, after)) = end.count()
            && after.ends_alone()
            && after.word(&NOT_MINUTES).is_none()
            && !super::days::starts_date(end.spaced())
        {
            (minute, end) = (Some(minutes), after);
        }
    }
    let (trailing, end) = match end.group(&MERIDIEM).filter(|_| !is_german && unit.is_none()) {
        Some((0, after)) => (Some(Part::Morning), after),
        Some((_, after)) => (Some(Part::Afternoon), after),
        None => part(end),
    };
    let (is_padded, minute) =
        (is_two_digits && (minute.is_some() || hour < 10), minute.unwrap_or(0));
    let (part, is_marked) = (trailing.or(leading), is_marked || trailing.is_some());
    let is_share = end.next().is_some_and(|c| c == '%' || c == '€' || c == '$');
    (hour < 24 && minute < 60 && !is_share).then_some((
        Clock { hour, minute, shift, part, is_padded, is_marked, has_unit: unit.is_some() },
        end,
    ))
}
