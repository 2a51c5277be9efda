//! The events of a run, as they happen.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use llmol::{Event, Json, Observer};

use crate::console::Console;

/// The bar is drawn in thousandths, since `done` and `total` are any numbers.
const BAR_LENGTH: u64 = 1000;

pub struct EventPrinter<'c> {
    console: &'c mut Console,
    bar: Option<ProgressBar>,
}

impl<'c> EventPrinter<'c> {
    pub fn new(console: &'c mut Console) -> Self {
        EventPrinter { console, bar: None }
    }

    /// For a run that is one of many, and so has no terminal to itself.
    pub fn without_bar(console: &'c mut Console) -> Self {
        EventPrinter { console, bar: Some(ProgressBar::hidden()) }
    }

    fn line(&mut self, text: &str) {
        match self.bar.as_ref().filter(|bar| !bar.is_hidden()) {
            None => self.console.line(text),
            Some(bar) => bar.suspend(|| {
                self.console.line(text);
                self.console.flush();
            }),
        }
    }

    /// A bar on a terminal, and elsewhere a line for each report.
    fn progress(&mut self, done: &Json, total: &Json, label: &Json) {
        let label = label.decode().unwrap_or_else(|_| "progress".to_owned());
        let text = if total.is_null() { format!("{label}: {done}") } else { format!("{label}: {done}/{total}") };
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{bar:40} {msg}").expect("the template is well formed");
            ProgressBar::new(BAR_LENGTH).with_style(style).with_finish(ProgressFinish::AndClear)
        });
        if bar.is_hidden() {
            return self.console.line(text);
        }
        self.console.flush();
        let share = done.decode::<f64>().and_then(|done| Ok(done / total.decode::<f64>()?)).unwrap_or(0.0);
        bar.set_position((share * BAR_LENGTH as f64) as u64);
        bar.set_message(text);
    }
}

impl Observer for EventPrinter<'_> {
    fn event(&mut self, event: Event) {
        if !self.console.is_text() {
            return self.console.json(&event);
        }
        let and = |data: &Json| if data.is_null() { String::new() } else { format!(" {data}") };
        match &event {
            Event::Print { text } => self.line(text),
            Event::Log { level, message, data } => self.line(&format!("[{level}] {message}{}", and(data))),
            Event::Emit { name, data } => self.line(&format!("[emit] {name}{}", and(data))),
            Event::HandlerFailed { name, error } => self.line(&format!("[handler of {name} failed] {error}")),
            Event::Progress { done, total, label } => self.progress(done, total, label),
        }
    }

    fn flush(&mut self) {
        self.console.flush();
    }
}
