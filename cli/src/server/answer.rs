//! One result out of what a command printed: its last line, its events and its problems, cut to fit.

use indexmap::IndexMap;
use llmol::Json;
use serde_json::json;

use crate::console::Kept;

/// Below this there would be no room for the notice.
pub const LEAST_ROOM: usize = 1024;
const NOTICE_ROOM: usize = 512;

/// The first events of a run, as far as they fit.
#[derive(Default)]
pub struct Events {
    kept: Vec<Json>,
    bytes: usize,
    dropped: u64,
}

impl Events {
    pub fn add(&mut self, event: &impl serde::Serialize, room: usize) {
        if self.bytes > room {
            return self.dropped += 1;
        }
        let event = Json::encode(event).expect("an event is plain JSON");
        self.bytes += event.text().len();
        self.kept.push(event);
    }
}

pub fn compose(Kept { output, problems }: Kept, events: Events, room: usize) -> String {
    let line = output.trim_end();
    if problems.is_empty() && events.kept.is_empty() && line.len() <= room {
        return line.to_owned();
    }
    let Ok(mut members) = serde_json::from_str::<IndexMap<String, Json>>(if line.is_empty() { "{}" } else { line })
    else {
        let kept = &line[..line.floor_char_boundary(room - NOTICE_ROOM)];
        return format!("{kept}\n[truncated: these are the first {} of {} bytes]", kept.len(), line.len());
    };
    for (name, items) in [("events", events.kept), ("diagnostics", problems)] {
        if !items.is_empty() {
            members.entry(name.to_owned()).or_insert_with(|| Json::array(items));
        }
    }
    let mut notices = Vec::new();
    if let Some(share) = share(members.values().map(|value| value.text().len()).collect(), room) {
        for (name, value) in members.iter_mut().filter(|(_, value)| value.text().len() > share) {
            notices.push(format!("`{name}` {}", cut(value, share, if name == "events" { events.dropped } else { 0 })));
        }
        let notice = format!("The result is too large: {}.", notices.join("; "));
        members.insert("truncated".to_owned(), json!(notice).into());
    }
    Json::object(members).to_string()
}

/// The most that each may take, so that the small stay whole. None if all fit.
fn share(mut sizes: Vec<usize>, room: usize) -> Option<usize> {
    sizes.sort_unstable();
    let mut left = room - NOTICE_ROOM;
    sizes.iter().enumerate().find_map(|(at, &size)| {
        let share = left / (sizes.len() - at);
        left = left.saturating_sub(size);
        (size > share).then_some(share)
    })
}

/// An array keeps its first items, if any fits. Anything else becomes a string with the start of its text.
fn cut(value: &mut Json, room: usize, already_dropped: u64) -> String {
    let (items, mut used) = (value.decode::<Vec<Json>>().unwrap_or_default(), 0);
    let fitting = Vec::from_iter(items.iter().cloned().take_while(|item| {
        used += item.text().len() + 1;
        used < room
    }));
    if !fitting.is_empty() {
        let notice = format!("has the first {} of {} items", fitting.len(), items.len() as u64 + already_dropped);
        *value = Json::array(fitting);
        return notice;
    }
    let text = value.decode::<String>().unwrap_or_else(|_| value.to_string());
    let mut used = 0;
    let start = String::from_iter(text.chars().take_while(|&c| {
        used += if c < ' ' { 6 } else { c.len_utf8() + usize::from(matches!(c, '"' | '\\')) };
        used < room
    }));
    *value = json!(start).into();
    format!("is a string with the first {} of the {} bytes of its text", start.len(), text.len())
}
