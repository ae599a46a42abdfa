//! A sample's first line: `command pid/tid [cpu] flags time: period event: details`.
//!
//! `-F` can leave out any field and a command can hold any text, so the line is read outwards
//! from the time, or failing that from the event or the address.

use super::words::{self, Word, is_digits};

/// The places to which perf pads these fields.
const PERIOD_WIDTH: usize = 10;
const TASK_WIDTH: usize = 5;
/// The letters that may follow an event's name, as in `cycles:ppp`.
const MODIFIERS: &[u8] = b"ukhIGHpPSDWebR";
/// The letters of `-F +misc`.
const FLAGS: &[u8] = b"KUHGgMESp";

#[derive(Default)]
pub struct Heading<'a> {
    pub command: &'a [u8],
    /// The thread's id, if perf knows it.
    pub thread: &'a [u8],
    /// The text that holds both the command and the thread.
    pub owner: &'a [u8],
    pub has_task: bool,
    pub has_time: bool,
    /// Digits.
    pub period: Option<&'a [u8]>,
    /// With its modifiers.
    pub event: &'a [u8],
    /// The text after the event.
    pub details: &'a [u8],
    /// The part of the details that is a frame.
    pub location: &'a [u8],
}

impl<'a> Heading<'a> {
    #[inline]
    pub fn parse(line: &'a [u8]) -> Heading<'a> {
        let mut heading = Heading::default();
        let task = match split_at_time(line) {
            Some((before, after)) => {
                heading.read_after_time(after);
                before
            }
            None => heading.read_without_time(line),
        };
        heading.read_task(task);
        heading.location = heading.find_location();
        heading
    }

    /// Whether it has a time or an event, which no other kind of line has.
    pub fn is_marked(&self) -> bool {
        self.has_time || !self.event.is_empty()
    }

    /// What `--show-task-events`, `-F +metric` and the like print in place of an event.
    pub fn side_record(&self) -> Option<&'a [u8]> {
        if self.event == b"metric" && self.period.is_none() {
            return Some(self.event);
        }
        let texts = [self.event, self.details.trim_ascii_start(), self.command];
        texts.into_iter().find_map(|text| text.strip_prefix(b"PERF_RECORD_"))
    }

    fn read_after_time(&mut self, text: &'a [u8]) {
        (self.has_time, self.details) = (true, text);
        let mut next = words::first(text);
        if let Some(number) = next.filter(Word::is_number) {
            next = words::first(number.rest);
            if next.and_then(as_event).is_some() || !number.is_padded_address() {
                (self.period, self.details) = (Some(number.text), number.rest);
            }
        }
        if let Some((event, rest)) = next.and_then(as_event) {
            (self.event, self.details) = (event, rest);
        }
    }

    /// Returns the text before the period.
    fn read_without_time(&mut self, line: &'a [u8]) -> &'a [u8] {
        let before = |word: &Word| &line[..line.len() - word.rest.len() - word.width];
        let fields = || words::all(line).take_while(|word| !word.is_padded_address());
        let mut events = fields().filter(|&word| as_event(word).is_some());
        // The first word may belong to a command such as `tmux: server`.
        let event = match events.next() {
            Some(word)
                if before(&word).is_empty()
                    && !word.text[..word.text.len() - 1].contains(&b':') =>
            {
                events.next().or(Some(word))
            }
            other => other,
        };
        let start = match event {
            Some(word) => {
                (self.event, self.details) = as_event(word).unwrap_or_default();
                before(&word)
            }
            None => {
                self.details = fields().last().map_or(line, |word| word.rest);
                &line[..line.len() - self.details.len()]
            }
        };
        match words::last(start) {
            Some(word) if word.is_number() && word.width >= PERIOD_WIDTH => {
                self.period = Some(word.text);
                word.rest
            }
            _ => start,
        }
    }

    fn read_task(&mut self, mut text: &'a [u8]) {
        let is_flags = |word: &Word| {
            word.text.iter().all(|letter| FLAGS.contains(letter))
                && words::last(word.rest).is_some_and(|it| is_cpu(it.text) || is_task(it.text))
        };
        let mut last = words::last(text);
        if let Some(flags) = last.filter(is_flags) {
            (text, last) = (flags.rest, words::last(flags.rest));
        }
        if let Some(cpu) = last.filter(|word| is_cpu(word.text)) {
            (text, last, self.has_task) = (cpu.rest, words::last(cpu.rest), true);
        }
        let is_field =
            |word: &Word| self.has_time || word.width > TASK_WIDTH || word.rest.is_empty();
        self.owner = text.trim_ascii();
        if let Some(task) = last.filter(|word| is_task(word.text) && is_field(word)) {
            let id = task.text.rsplit(|&byte| byte == b'/').next();
            self.thread = id.filter(|id| !id.starts_with(b"-")).unwrap_or_default();
            (text, self.has_task) = (task.rest, true);
        }
        self.command = text.trim_ascii();
    }

    fn find_location(&self) -> &'a [u8] {
        if self.details.is_empty() {
            return b"";
        }
        let is_tracepoint = without_modifiers(self.event).contains(&b':');
        // A branch is counted where it starts.
        let arrow = memchr::memchr_iter(b'>', self.details)
            .find(|&at| !is_tracepoint && self.details[..at].ends_with(b" ="));
        let text = arrow.map_or(self.details, |at| self.details[..at - 1].trim_ascii_end());
        // A data address comes before the instruction's, and a physical one ends the line.
        let mut found = None;
        for word in words::all(text).filter(Word::is_padded_address) {
            if found.is_none() || !word.rest.is_empty() {
                found = Some(&text[text.len() - word.rest.len() - word.width..]);
            }
        }
        match found {
            // A tracepoint's own fields may look like an address.
            Some(frame) if !is_tracepoint || super::frames::has_symbol(frame) => frame,
            None if !is_tracepoint && super::frames::starts_with_address(text) => text,
            _ => b"",
        }
    }
}

/// `cycles` for `cycles:u`, and `cpu/cycles/` for `cpu/cycles/u`.
pub fn without_modifiers(event: &[u8]) -> &[u8] {
    let letters = event.iter().rev().take_while(|letter| MODIFIERS.contains(letter)).count();
    match &event[..event.len() - letters] {
        [name @ .., b':'] => name,
        name @ [.., b'/'] => name,
        _ => event,
    }
}

#[inline]
fn split_at_time(line: &[u8]) -> Option<(&[u8], &[u8])> {
    memchr::memchr_iter(b':', line).find_map(|colon| {
        let (before, after) = (&line[..colon], &line[colon + 1..]);
        let whole = strip_digits(strip_digits(before)?.strip_suffix(b".")?)?;
        let is_edge = |byte: Option<&u8>| byte.is_none_or(u8::is_ascii_whitespace);
        (is_edge(whole.last()) && is_edge(after.first())).then_some((whole, after))
    })
}

#[inline]
fn strip_digits(text: &[u8]) -> Option<&[u8]> {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    (digits > 0).then(|| &text[..text.len() - digits])
}

/// The event and the text after it.
fn as_event(word: Word<'_>) -> Option<(&[u8], &[u8])> {
    Some((word.text.strip_suffix(b":").filter(|name| !name.is_empty())?, word.rest))
}

fn is_cpu(text: &[u8]) -> bool {
    matches!(text, [b'[', number @ .., b']'] if is_id(number))
}

fn is_task(text: &[u8]) -> bool {
    text.splitn(2, |&byte| byte == b'/').all(is_id)
}

/// An id that perf does not know is -1.
fn is_id(text: &[u8]) -> bool {
    is_digits(text.strip_prefix(b"-").unwrap_or(text))
}
