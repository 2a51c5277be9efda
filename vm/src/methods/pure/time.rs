//! Dates and times, as milliseconds since 1970 in UTC. The zones are those compiled in, never the machine's.

use jiff::civil::{self, DateTime, Time};
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::fmt::temporal::{DateTimeParser, Pieces};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone, TimeZoneDatabase};
use jiff::{Error, SignedDuration, Timestamp};

use super::strings::trimmed;
use super::{Args, methods};
use crate::fault::{Kind, Result};
use crate::text::preview;
use crate::value::Value;
use crate::value::heap::{self, Reservation};

methods! {
    "core.time_parse(text: string, format?: string, zone?: string) -> int"
        "Epoch ms of ISO 8601 or strftime text; zone (UTC) applies if text has none." [ParseError InvalidArgument]
        => parse;
    "core.time_format(ms: int, format?: string, zone?: string) -> string"
        "Epoch ms as RFC 3339 or by strftime; zone is an IANA name or +05:30." [InvalidArgument] => format;
}

const EPOCH: DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// The most text for one byte of a format: `%255d` pads to 255.
const MAX_GROWTH: usize = 64;

/// Python's `strptime` takes more for a zone than the library does. Each row is another way to read a directive, and
/// says whether it means UTC.
const ZONE_SPELLINGS: [(char, &str, bool); 4] =
    [('z', "%:z", false), ('z', "Z", true), ('Z', "UTC", true), ('Z', "GMT", true)];

/// The format and the zone, which both methods take in the same places.
fn format_and_zone<'a>(args: &'a Args) -> Result<(Option<&'a str>, TimeZone, Reservation)> {
    let (format, zone) = (args.optional(1, Args::str)?, args.optional(2, Args::str)?);
    let length = format.map_or(0, str::len);
    heap::work(4 + (length + zone.map_or(0, str::len)) / 8)?;
    let zones = TimeZoneDatabase::bundled();
    let zone = match zone {
        None | Some("Z") => Ok(TimeZone::UTC),
        // The parser would also take `UTC+3`, and read it as POSIX does: three hours behind.
        Some(offset) if offset.starts_with(['+', '-']) => DateTimeParser::new().parse_time_zone_with(&zones, offset),
        Some(name) => zones.get(name),
    };
    let zone = zone.map_err(|_| {
        let zone = preview(args.get(2));
        args.invalid(format_args!("there is no zone {zone}: write a name such as Europe/Paris, or an offset: -05:00"))
    })?;
    Ok((format, zone, Reservation::new(length * MAX_GROWTH)?))
}

/// The format with each use of a directive replaced.
fn respell(format: &str, directive: char, spelling: &str) -> String {
    let old = format!("%{directive}");
    Vec::from_iter(format.split("%%").map(|part| part.replace(&old, spelling))).join("%%")
}

fn parse(args: &mut Args) -> Result<Value> {
    let (text, (format, zone, _paid)) = (args.str(0)?, format_and_zone(args)?);
    heap::work_on_text(text.len())?;
    let read = match format {
        None => read_iso(trimmed(text), zone),
        Some(format) => read_formatted(text, format, zone),
    };
    let (clock, zone) = read.map_err(|error| {
        let wanted = match format {
            None => "ISO 8601, such as 2024-02-29T12:00:00Z; give a format for anything else".to_owned(),
            Some(_) => format!("a time of the form {}", preview(args.get(1))),
        };
        args.fail(Kind::ParseError, format_args!("{} is not {wanted} ({error})", preview(args.get(0))))
    })?;
    // A time that the clocks skipped or repeated has the offset from before the change, as in Python and JavaScript.
    let (AmbiguousOffset::Unambiguous { offset }
    | AmbiguousOffset::Gap { before: offset, .. }
    | AmbiguousOffset::Fold { before: offset, .. }) = zone.to_ambiguous_timestamp(clock).offset();
    let nanoseconds = (clock.duration_since(EPOCH) - offset.duration_since(Offset::UTC)).as_nanos();
    Ok((nanoseconds.div_euclid(1_000_000) as i64).into())
}

/// What the clock showed, and where: in the text's own offset or zone, else in `zone`.
fn read_iso(text: &str, zone: TimeZone) -> Result<(DateTime, TimeZone), Error> {
    let pieces = Pieces::parse(text)?;
    let zone = match pieces.to_numeric_offset() {
        Some(offset) => TimeZone::fixed(offset),
        None => pieces.to_time_zone_with(&TimeZoneDatabase::bundled())?.unwrap_or(zone),
    };
    Ok((pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN)), zone))
}

/// As [`read_iso`]. What the format leaves out comes from 1900-01-01T00:00:00, as in Python.
fn read_formatted(text: &str, format: &str, zone: TimeZone) -> Result<(DateTime, TimeZone), Error> {
    let read_respelled = |&(directive, spelling, is_utc): &(char, &str, bool)| {
        let mut fields = BrokenDownTime::parse(respell(format, directive, spelling), text).ok()?;
        fields.set_offset(fields.offset().or(is_utc.then_some(Offset::UTC)));
        Some(fields)
    };
    let mut fields = BrokenDownTime::parse(format, text)
        .or_else(|error| ZONE_SPELLINGS.iter().find_map(read_respelled).ok_or(error))?;
    if let Some(instant) = fields.timestamp() {
        return Ok((Offset::UTC.to_datetime(instant), TimeZone::UTC));
    }
    if fields.year().is_some_and(|year| (0..1000).contains(&year) && !text.contains(&format!("{year:04}"))) {
        return Err(Error::from_args(format_args!("%Y is a year of four digits: write %y for one of two")));
    }
    let weeks = [fields.iso_week(), fields.sunday_based_week(), fields.monday_based_week()];
    if fields.day_of_year().is_none() && weeks == [None; 3] {
        fields.set_month(fields.month().or(Some(1)))?;
        fields.set_day(fields.day().or(Some(1)))?;
    }
    if fields.year().or(fields.iso_week_year()).is_none() {
        fields.set_year(Some(1900))?;
        fields.set_weekday(None);
    }
    fields.set_hour(fields.hour().or(Some(0)))?;
    fields.set_minute(fields.minute().or(Some(0)))?;
    fields.set_second(fields.second().or(Some(0)))?;
    let zone = match (fields.offset(), fields.iana_time_zone()) {
        (Some(offset), _) => TimeZone::fixed(offset),
        (None, Some(name)) => TimeZoneDatabase::bundled().get(name)?,
        (None, None) => zone,
    };
    Ok((fields.to_datetime()?, zone))
}

fn format(args: &mut Args) -> Result<Value> {
    let (ms, (format, zone, _paid)) = (args.clamped_int(0)?, format_and_zone(args)?);
    let format = match format {
        // Python's `%f` is always six digits.
        Some(format) => respell(format, 'f', "%6f"),
        None => {
            let fraction = if ms % 1000 == 0 { "" } else { "%.3f" };
            format!("%Y-%m-%dT%H:%M:%S{fraction}{}", if zone == TimeZone::UTC { "Z" } else { "%:z" })
        }
    };
    let fields = fields_at(ms, zone).map_err(|_| {
        args.invalid(format_args!(
            "{} is outside the years -9999 to 9999: `ms` counts milliseconds",
            preview(args.get(0))
        ))
    })?;
    let text = fields.to_string_with_config(&Config::new().custom(PosixCustom::new()), format).map_err(|error| {
        args.invalid(format_args!("{} is not a strftime format such as %Y-%m-%d ({error})", preview(args.get(1))))
    })?;
    Value::text(&text)
}

fn fields_at(ms: i64, zone: TimeZone) -> Result<BrokenDownTime, Error> {
    if let Ok(instant) = Timestamp::from_millisecond(ms) {
        return Ok((&jiff::ZonedDateTime::new(instant, zone)).into());
    }
    // The library's instants end a day before its calendar, and 9999-12-31 is a common way to write "never".
    let offset = zone.to_offset(if ms < 0 { Timestamp::MIN } else { Timestamp::MAX });
    let clock = EPOCH.checked_add(SignedDuration::from_millis(ms) + offset.duration_since(Offset::UTC))?;
    let mut fields = BrokenDownTime::from(clock);
    fields.set_offset(Some(offset));
    Ok(fields)
}
