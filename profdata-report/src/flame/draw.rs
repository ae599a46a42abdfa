//! The only module that calls inferno, which takes folded text and reads meaning into names.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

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
    pub shape: &'a dyn Fn(usize) -> Shape,
}

/// A frame wide enough to draw.
struct Frame {
    node: usize,
    depth: usize,
    label: String,
    /// Where it begins and ends, from the left.
    start: u64,
    end: u64,
}

impl Picture<'_> {
    /// `own_widths` are without those of the children, and in the order of their nodes.
    pub fn draw(
        self,
        own_widths: impl Iterator<Item = (u32, i128)> + Clone,
        mut out: impl Write,
    ) -> io::Result<()> {
        let whole: i128 = own_widths.clone().map(|(_, width)| width).sum();
        if whole == 0 {
            return out.write_all(EMPTY.as_bytes());
        }
        // inferno adds in 64 bits and does not check.
        let dropped_digits =
            (0..).find(|&digits| whole / 10i128.pow(digits) < 1 << 62).unwrap_or(0);
        let mut palette = PaletteMap::default();
        let narrowest = (whole + NARROWEST - 1) / NARROWEST;
        let wide = extents(self.tree, own_widths, narrowest);
        let (mut frames, deepest) = self.frames(wide, 10i128.pow(dropped_digits), &mut palette);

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

        out.write_all(&without_stand_ins(&svg))
    }

    /// As many of these nodes as fit, as frames in preorder, and the depth of the deepest of all.
    fn frames(
        &self,
        extents: Vec<(usize, Range<i128>)>,
        divisor: i128,
        palette: &mut PaletteMap,
    ) -> (Vec<Frame>, usize) {
        let mut frames = Vec::new();
        let (mut deepest, mut most_depth, mut svg_bytes) = (0, MAX_DEPTH, 0);
        for (node, x) in extents {
            let depth = self.tree.nodes[node].depth as usize;
            deepest = deepest.max(depth);
            if depth > most_depth {
                continue;
            }
            let label = if depth == 0 { String::new() } else { self.label(node, palette) };
            let [start, end] = [x.start, x.end].map(|x| (x / divisor) as u64);
            let frame = Frame { node, depth, label, start, end };
            svg_bytes += frame.svg_bytes();
            frames.push(frame);
            while svg_bytes > MAX_SVG_BYTES && most_depth > 1 {
                most_depth /= 2;
                frames.retain(|frame| frame.depth <= most_depth);
                svg_bytes = frames.iter().map(Frame::svg_bytes).sum();
            }
        }
        frames.sort_unstable_by_key(|frame| frame.node);
        (frames, deepest)
    }

    /// Also gives the label its colour.
    fn label(&self, node: usize, palette: &mut PaletteMap) -> String {
        let Shape { label, color } = (self.shape)(node);
        let label = adapt(label);
        if let Some([r, g, b]) = color {
            palette.insert(&label, Color { r, g, b });
        }
        label
    }
}

/// Where each node of at least this width begins and ends, from the left: its children first, and
/// then its own width. A node comes after its children, so no table of widths is needed.
fn extents(
    tree: &NameTree,
    mut own_widths: impl Iterator<Item = (u32, i128)>,
    narrowest: i128,
) -> Vec<(usize, Range<i128>)> {
    // The path to the latest node: each with its start and its own width.
    let mut open: Vec<(usize, i128, i128)> = Vec::new();
    let (mut wide, mut x, mut next_own) = (Vec::new(), 0, own_widths.next());
    for id in 0..=tree.nodes.len() {
        let depth = tree.nodes.get(id).map_or(0, |node| node.depth as usize);
        for (node, start, own) in open.drain(depth..).rev() {
            x += own;
            if x - start >= narrowest {
                wide.push((node, start..x));
            }
        }
        let own = match next_own {
            Some((node, width)) if node as usize == id => {
                next_own = own_widths.next();
                width
            }
            _ => 0,
        };
        open.push((id, x, own));
    }
    wide
}

impl Frame {
    fn svg_bytes(&self) -> usize {
        self.label.len() + SVG_BYTES_BESIDE_A_LABEL
    }
}

fn adapt(mut label: String) -> String {
    if let Cow::Owned(escaped) = printable(&label) {
        label = escaped;
    }
    if label.contains(';') {
        label = label.replace(';', &char::from(SEMICOLON).to_string());
    }
    if label.starts_with(|first: char| first == '#' || first.is_whitespace()) {
        label.insert(0, GUARD.into());
    }
    label.push(GUARD.into());
    label
}

/// Undoes [`adapt`] in the finished picture.
fn without_stand_ins(svg: &[u8]) -> Vec<u8> {
    let (mut plain, mut copied) = (Vec::with_capacity(svg.len()), 0);
    for at in memchr::memchr2_iter(GUARD, SEMICOLON, svg) {
        plain.extend_from_slice(&svg[copied..at]);
        plain.extend((svg[at] == SEMICOLON).then_some(b';'));
        copied = at + 1;
    }
    plain.extend_from_slice(&svg[copied..]);
    plain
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
        let _ = writeln!(text, " {width}");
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
