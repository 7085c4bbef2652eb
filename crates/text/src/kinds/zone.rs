//! Time zones. The database is compiled in, so every replica reads a message alike.

use std::sync::LazyLock;

use jiff::{
    civil::DateTime,
    fmt::temporal::DateTimeParser,
    tz::{TimeZone, TimeZoneDatabase},
};

use memwarden_base::{Result, Timestamp, quoted, refuse};

static DATABASE: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

#[derive(Debug, Clone)]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl Zone {
    pub fn parse(name: &str) -> Result<Self> {
        // The parser would also take POSIX rules, in which `UTC+2` is two hours behind.
        let zone = if name.starts_with(['+', '-']) {
            DateTimeParser::new().parse_time_zone_with(&DATABASE, name)
        } else {
            DATABASE.get(name)
        };
        match zone {
            Ok(zone) if !zone.is_unknown() => Ok(Self(zone)),
            _ => refuse!(
                Malformed,
                "{} is not a time zone; write a name such as `Europe/Berlin`, or an offset such as `+02:00`",
                quoted(name)
            ),
        }
    }

    pub(super) fn fixed(offset: jiff::tz::Offset) -> Self {
        Self(TimeZone::fixed(offset))
    }

    /// What clocks here show at this instant.
    pub(super) fn clock(&self, time: Timestamp) -> Option<DateTime> {
        let time = jiff::Timestamp::from_millisecond(time.millis().try_into().ok()?).ok()?;
        Some(self.0.to_datetime(time))
    }

    /// What clocks here show when those in `other` show `time`.
    pub(super) fn convert(&self, time: DateTime, other: &Self) -> Option<DateTime> {
        Some(self.0.to_datetime(other.0.to_timestamp(time).ok()?))
    }
}
