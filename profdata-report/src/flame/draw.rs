//! The only module that calls inferno, which takes folded text and reads meaning into names.

use std::io::{self, Write};

use inferno::flamegraph::color::{Color, PaletteMap};
use inferno::flamegraph::{Options, from_lines};
use profdata_core::Metric;
use profdata_core::raw::{NameTree, printable};

/// Frames under this part of the whole are left out, as inferno does by default.
const NARROWEST: i128 = 10_000;
/// No browser shows a taller picture.
const MAX_DEPTH: usize = 20_000;
/// Each line repeats its callers, so a very deep graph is cut to keep the text within this.
const MAX_TEXT_BYTES: usize = 256 << 20;
/// A graph is also cut to keep the SVG to about this size.
const MAX_SVG_BYTES: usize = 128 << 20;
const SVG_BYTES_BESIDE_A_LABEL: usize = 200;

// Labels hold no control characters, so these two can pass through inferno in place of others.
/// Stands for `;`, which would split a name.
const SEMICOLON: u8 = 1;
/// Stands for nothing. It keeps an end of a name from being trimmed, or read as a count, a
/// comment or an annotation.
const GUARD: u8 = 2;

pub struct Shape {
    pub label: String,
    /// Otherwise the colour is a warm one that depends on the label alone.
    pub color: Option<[u8; 3]>,
}

pub struct Picture<'a> {
    pub title: String,
    pub subtitle: String,
    pub metric: &'a Metric,
    pub tree: &'a NameTree,
    /// Each node's width, with its children's.
    pub widths: Vec<i128>,
    pub shape: &'a dyn Fn(usize) -> Shape,
}

/// A frame wide enough to draw.
struct Frame {
    depth: usize,
    label: String,
    /// Where it begins and ends, from the left.
    start: u64,
    end: u64,
}

impl Picture<'_> {
    pub fn draw(mut self, mut out: impl Write) -> io::Result<()> {
        let widths = std::mem::take(&mut self.widths);
        if widths[0] == 0 {
            return out.write_all(EMPTY.as_bytes());
        }
        // inferno adds in 64 bits and does not check.
        let dropped_digits =
            (0..).find(|&digits| widths[0] / 10i128.pow(digits) < 1 << 62).unwrap_or(0);
        let mut palette = PaletteMap::default();
        let (mut frames, deepest) = self.frames(&widths, 10i128.pow(dropped_digits), &mut palette);
        drop(widths);

        let mut depth = frames.iter().map(|frame| frame.depth).max().unwrap_or(0);
        while text_bytes(&frames) > MAX_TEXT_BYTES {
            depth /= 2;
            frames.retain(|frame| frame.depth <= depth);
        }
        let mut subtitle = self.subtitle;
        if depth < deepest {
            subtitle.push_str(&format!("; frames above depth {depth} are not drawn"));
        }

        let mut options = Options::default();
        options.title = printable(&self.title).into_owned();
        options.subtitle = Some(printable(&subtitle).into_owned());
        options.count_name = count_name(self.metric, dropped_digits);
        options.deterministic = true;
        options.min_width = 0.0;
        options.palette_map = Some(&mut palette);
        // This draws lines last to first and does not sort them, which could split a frame.
        options.flame_chart = true;
        let mut svg = Vec::new();
        from_lines(&mut options, folded(&frames).lines().rev(), &mut svg)?;

        svg.retain(|&byte| byte != GUARD);
        svg.iter_mut().filter(|byte| **byte == SEMICOLON).for_each(|byte| *byte = b';');
        out.write_all(&svg)
    }

    /// The frames in preorder, the root first, and the depth of the deepest that is wide enough.
    /// A frame that is left out still takes up its place.
    fn frames(
        &self,
        widths: &[i128],
        divisor: i128,
        palette: &mut PaletteMap,
    ) -> (Vec<Frame>, usize) {
        let position = |x: i128| (x / divisor) as u64;
        let mut frames =
            vec![Frame { depth: 0, label: String::new(), start: 0, end: position(widths[0]) }];
        let narrowest = (widths[0] + NARROWEST - 1) / NARROWEST;
        // For each depth, where the next frame begins.
        let mut next = vec![0, 0];
        let (mut deepest, mut most_depth, mut svg_bytes) = (0, MAX_DEPTH, 0);
        for (id, (node, &width)) in self.tree.nodes.iter().zip(widths).enumerate().skip(1) {
            let depth = node.depth as usize;
            if widths[node.parent as usize] < narrowest {
                continue;
            }
            if width >= narrowest {
                deepest = deepest.max(depth);
            }
            if depth > most_depth {
                continue;
            }
            let start = next[depth];
            next.truncate(depth);
            next.extend([start + width, start]);
            if width < narrowest {
                continue;
            }
            let Shape { label, color } = (self.shape)(id);
            let label = adapt(&label);
            if let Some([r, g, b]) = color {
                palette.insert(&label, Color { r, g, b });
            }
            let frame =
                Frame { depth, label, start: position(start), end: position(start + width) };
            svg_bytes += frame.svg_bytes();
            frames.push(frame);
            while svg_bytes > MAX_SVG_BYTES && most_depth > 1 {
                most_depth /= 2;
                frames.retain(|frame| frame.depth <= most_depth);
                svg_bytes = frames.iter().map(Frame::svg_bytes).sum();
            }
        }
        (frames, deepest)
    }
}

impl Frame {
    fn svg_bytes(&self) -> usize {
        self.label.len() + SVG_BYTES_BESIDE_A_LABEL
    }
}

fn adapt(label: &str) -> String {
    let guard = char::from(GUARD);
    let mut text = printable(label).replace(';', &char::from(SEMICOLON).to_string());
    if text.starts_with(|first: char| first == '#' || first.is_whitespace()) {
        text.insert(0, guard);
    }
    text.push(guard);
    text
}

/// Calls `line` with each stretch of the picture, left to right: its frames and its width.
fn stretches(frames: &[Frame], mut line: impl FnMut(&str, u64)) {
    let (mut path, mut x) = (String::new(), 0);
    // For each open frame: the length of the path without it, and where it ends.
    let mut open: Vec<(usize, u64)> = Vec::new();
    let mut reach = |path: &str, to: u64| {
        if to > x {
            line(path, to - std::mem::replace(&mut x, to));
        }
    };
    for frame in frames.iter().map(Some).chain([None]) {
        while open.len() > frame.map_or(0, |frame| frame.depth) {
            let (length, end) = open.pop().unwrap_or_default();
            reach(&path, end);
            path.truncate(length);
        }
        let Some(frame) = frame else { break };
        reach(&path, frame.start);
        open.push((path.len(), frame.end));
        path.push_str(if frame.depth > 1 { ";" } else { "" });
        path.push_str(&frame.label);
    }
}

fn text_bytes(frames: &[Frame]) -> usize {
    let mut bytes = 0;
    stretches(frames, |path, _| bytes += path.len());
    bytes
}

fn folded(frames: &[Frame]) -> String {
    let mut text = String::new();
    stretches(frames, |path, width| {
        // inferno drops a line with no frames, so the root's own width gets one of its own.
        text.push_str(if path.is_empty() { "(other)" } else { path });
        text.push_str(&format!(" {width}\n"));
    });
    text
}

/// What follows each count, as in `12 samples` or `125 × 0.01 samples`.
fn count_name(metric: &Metric, dropped_digits: u32) -> String {
    let unit = metric.unit();
    let name = printable(if unit.name() == "count" { metric.name() } else { unit.name() });
    match unit.exact(10i128.pow(dropped_digits)).as_str() {
        "1" => name.into_owned(),
        step => format!("× {step} {name}"),
    }
}

const EMPTY: &str = r#"<?xml version="1.0" standalone="no"?>
<svg xmlns="http://www.w3.org/2000/svg" version="1.1" width="1200" height="60">
<text x="50%" y="36" text-anchor="middle" font-family="monospace" font-size="17">The profile is empty.</text>
</svg>
"#;
