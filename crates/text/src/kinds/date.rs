//! `kind = "date"`.
//!
//! The keys are `2027-04-25` for a day that is named, `2027-04-25*` for one named without a time, and
//! `2027-04-25T15:00`. A day without its year also has keys that start `--04-25`, and each reading of
//! an ambiguous day has its order in front.

use std::{ops::Range, time::Duration};

use jiff::{
    civil::{Date, DateTime, Time},
    fmt::temporal::Pieces,
};

use super::{
    Reading, Setting, Sure, Zone,
    clock::{Clocks, clocks},
    cursor::{Cursor, Words},
    days::{Day, Days, days},
    relative::delay,
};
use crate::is_word;
use memwarden_base::keywords;

keywords! {
    /// The order of the numbers in a date such as 03/04/2027.
    DateOrder, "an order" {
        /// Day, month, year.
        Dmy = "dmy",
        /// Month, day, year.
        Mdy = "mdy",
        /// Year, month, day.
        Ymd = "ymd",
    }
}

#[derive(Debug, Default)]
pub struct DateRules {
    pub order: Option<DateOrder>,
    /// A day without a year holds that day of every year.
    pub any_year: bool,
    /// A day holds every time on it, even if a time was given.
    pub any_time: bool,
}

/// Phrases that have the word for a day in them, and name none.
static DECOYS: Words = Words::new(
    "guten morgen|am morgen|jeden morgen|den morgen|der morgen|la mañana|la manana|cada mañana|una mañana|
     good friday|black friday|cyber monday|一下|以后|然后|最后|之后|以前|目前|之前",
);
static ON: Words = Words::new(",|on|am|del|this");
static BEFORE_TIME: Words = Words::new(",|，|-|–|—");

/// A day without its year is the next such day, or the last if that is this recent.
const RECENT: Duration = Duration::from_hours(183 * 24);

/// An ISO 8601 day, with its time on the clocks of `zone`.
fn iso(text: &str, zone: &Zone) -> Option<(Date, Option<Time>)> {
    // A bracketed annotation could carry any text.
    (text.as_bytes().get(4) == Some(&b'-') && !text.contains('[')).then_some(())?;
    let pieces = Pieces::parse(text).ok()?;
    let (Some(time), Some(offset)) = (pieces.time(), pieces.to_numeric_offset()) else {
        return Some((pieces.date(), pieces.time()));
    };
    let local = zone.convert(pieces.date().to_datetime(time), &Zone::fixed(offset))?;
    Some((local.date(), Some(local.time())))
}

fn without_year(month: i8, day: i8) -> String {
    format!("--{month:02}-{day:02}")
}

fn at(day: impl std::fmt::Display, time: Time) -> String {
    format!("{day}T{:02}:{:02}", time.hour(), time.minute())
}

pub(super) fn reading(value: &str, rules: &DateRules, zone: &Zone) -> Option<Reading> {
    let (date, time) = iso(value, zone)?;
    // The digits of a fraction could carry anything. The last instant of a day is written with nines.
    let is_round = |time: Time| [0, 999_000_000, 999_999_000].contains(&time.subsec_nanosecond());
    time.is_none_or(is_round).then_some(())?;
    let keys = |orders: &[DateOrder], any_year: bool| {
        let mut days = vec![date.to_string()];
        days.extend(any_year.then(|| without_year(date.month(), date.day())));
        let ordered = orders.iter().flat_map(|o| days.iter().map(move |day| format!("{o}{day}")));
        let days = ordered.chain(days.iter().cloned());
        match time.filter(|_| !rules.any_time) {
            Some(time) => days.flat_map(|day| [at(&day, time), day + "*"]).collect(),
            None => days.collect(),
        }
    };
    let every_order = [DateOrder::Dmy, DateOrder::Mdy, DateOrder::Ymd];
    Some(Reading {
        keys: keys(rules.order.as_slice(), rules.any_year),
        echoes: keys(&every_order, true),
    })
}

pub(crate) fn read(text: &str, setting: &Setting, found: Sure<'_>) {
    let Some(now) = setting.zone.clock(setting.time) else { return };
    let mut reader =
        Reader { setting, now, keys: Vec::new(), has_day: false, lone_times: Vec::new() };
    Cursor::scan(text, |start| {
        let decoy = || start.word(&DECOYS);
        let end = start.starts_alone().then(|| decoy().or_else(|| reader.mention(start)))??;
        reader.keys.drain(..).for_each(|key| found(start.at..end.at, &key, true));
        Some(end.at)
    });
    // "Remind me at 5pm" means the next time that it is. Beside any day, it may belong to that day.
    if setting.is_request && !reader.has_day {
        for (place, time) in std::mem::take(&mut reader.lone_times) {
            let date = if time > now.time() { Ok(now.date()) } else { now.date().tomorrow() };
            date.into_iter().for_each(|date| reader.instant(date.to_datetime(time)));
            reader.keys.drain(..).for_each(|key| found(place.clone(), &key, false));
        }
    }
}

struct Reader<'a> {
    setting: &'a Setting,
    now: DateTime,
    /// Those of the phrase that is being read.
    keys: Vec<String>,
    has_day: bool,
    lone_times: Vec<(Range<usize>, Time)>,
}

impl Reader<'_> {
    fn mention<'t>(&mut self, start: Cursor<'t>) -> Option<Cursor<'t>> {
        if let Some(end) = self.timestamp(start) {
            return Some(end);
        }
        let today = self.setting.is_request.then_some(self.now.date());
        if let Some(days) = days(start, today) {
            let clocks =
                clocks(days.end.past(&BEFORE_TIME), true).filter(|clocks| clocks.end.ends_alone());
            let end = clocks.as_ref().map_or(days.end, |clocks| clocks.end);
            return end.ends_alone().then(|| self.days(&days, clocks.as_ref())).map(|()| end);
        }
        if let Some((span, end)) = delay(start).filter(|_| self.setting.is_request) {
            // The model reads its clock a little after the message was written.
            for late in 0..3 {
                let wait = Duration::from_mins(u64::try_from(span.get_minutes()).ok()? + late);
                self.instant(self.setting.zone.clock(self.setting.time.after(wait))?);
            }
            return Some(end);
        }
        let clocks = clocks(start, false)?;
        if let Some(days) = days(clocks.end.past(&ON).spaced(), today)
            && days.end.ends_alone()
        {
            self.days(&days, Some(&clocks));
            return Some(days.end);
        }
        let ends_phrase = !clocks.end.spaced().next().is_some_and(is_word);
        // A bare number that is no time may start a day, as in "by 25 April".
        (clocks.end.ends_alone() && (clocks.is_marked() || ends_phrase)).then_some(())?;
        if days(start.run(is_word).1.spaced(), today).is_some() {
            return None;
        }
        if clocks.zone.is_none() {
            let placed = |time| (start.at..clocks.end.at, time);
            self.lone_times.extend(clocks.times(None).into_iter().map(placed));
        }
        Some(clocks.end)
    }

    /// A day and time as programs write them.
    fn timestamp<'t>(&mut self, start: Cursor<'t>) -> Option<Cursor<'t>> {
        let bytes = start.rest().as_bytes();
        let has_seconds = bytes.get(10) == Some(&b' ') && bytes.get(16) == Some(&b':');
        (bytes.get(4) == Some(&b'-') && (bytes.get(10) == Some(&b't') || has_seconds))
            .then_some(())?;
        let (time, _) = start.to(start.at + 11).run(|c| c.is_ascii_digit() || ":.+-z".contains(c));
        let end = start.to(start.at + 11 + time.trim_end_matches(['.', ':']).len());
        // With a word after it, such as "PM" or "UTC", it is read like any other phrase.
        let goes_on =
            has_seconds && clocks(start.to(start.at + 10), true).is_some_and(|c| c.end.at > end.at);
        let (date, time) = iso(start.written_until(end), &self.setting.zone)?;
        (end.ends_alone() && !goes_on).then_some(())?;
        self.has_day = true;
        self.instant(date.to_datetime(time?));
        Some(end)
    }

    fn instant(&mut self, time: DateTime) {
        self.keys.push(time.date().to_string());
        self.keys.push(at(time.date(), time.time()));
    }

    fn days(&mut self, days: &Days<'_>, clocks: Option<&Clocks<'_>>) {
        self.has_day = true;
        let times = clocks.map(|clocks| clocks.times(days.part));
        let zone = clocks.and_then(|clocks| clocks.zone.as_ref());
        for day in &days.days {
            let order = day.order.map_or("", DateOrder::as_str);
            let dates = self.dates(*day).into_iter().map(|date| (date.to_string(), Some(date)));
            let any_year = day.year.is_none().then(|| (without_year(day.month, day.day), None));
            for (name, date) in dates.chain(any_year) {
                self.keys.push(format!("{order}{name}"));
                if times.is_none() {
                    self.keys.push(format!("{order}{name}*"));
                }
                for time in times.iter().flatten() {
                    let converted = |zone: &Option<Zone>| {
                        let local =
                            self.setting.zone.convert(date?.to_datetime(*time), zone.as_ref()?)?;
                        Some(at(local.date(), local.time()))
                    };
                    if let Some(key) = zone.map_or_else(|| Some(at(&name, *time)), converted) {
                        self.keys.push(format!("{order}{key}"));
                    }
                }
            }
        }
    }

    fn dates(&self, day: Day) -> Vec<Date> {
        let (today, in_year) = (self.now.date(), |year| Date::new(year, day.month, day.day).ok());
        if let Some(year) = day.year {
            return in_year(year).into_iter().collect();
        }
        let near = || (today.year() - 1..=today.year() + 1).filter_map(in_year);
        let is_recent = |date: &Date| today.duration_since(*date).unsigned_abs() <= RECENT;
        let last = near().rfind(|date| *date < today).filter(is_recent);
        near().find(|date| *date >= today).into_iter().chain(last).collect()
    }
}
