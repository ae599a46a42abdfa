//! The only module that calls inferno. Its input is folded text, in which some characters are
//! special, so names are escaped on the way in and restored in the SVG.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

use hashbrown::HashSet;
use inferno::flamegraph::color::{BackgroundColor, Color, PaletteMap};
use inferno::flamegraph::{Direction, Options, from_lines};
use memchr::memmem;
use profdata_core::printable;
use profdata_core::raw::NameTree;

use super::super::origin::{NEUTRAL, Swatch};
use super::super::tail;

/// Frames narrower than 1/`NARROWEST` of the total are left out, as inferno does by default.
const NARROWEST: i128 = super::RESOLUTION as i128;
/// No browser shows a taller picture.
const MAX_DEPTH: usize = 20_000;
/// A deeper graph is drawn inverted, as an icicle graph. Upright, it would be taller than the
/// window and open on its sparse top.
const MAX_UPRIGHT_DEPTH: usize = 36;
/// Folded text is quadratic in the depth, so a very deep graph is cut to keep within this.
const MAX_TEXT_BYTES: usize = 256 << 20;
/// A graph is also cut to keep the SVG to about this size.
const MAX_SVG_BYTES: usize = 128 << 20;
const SVG_BYTES_BESIDE_A_LABEL: usize = 200;

/// The width that inferno draws for, within its margins, and that of a character.
const PIXELS: f64 = 1180.0;
const CHARACTER_PIXELS: f64 = 7.3;
/// `svg.css` knows a match by this colour.
const MATCH: &str = "#ffdd33";
const STYLE: &str = include_str!("../../../page/svg.css");
const SCRIPT: &str =
    concat!(include_str!("../../../page/fit.js"), include_str!("../../../page/svg.js"));

// Labels hold no control characters, so these two can pass through inferno in place of others.
/// Stands for `;`, which would split a name.
const SEMICOLON: u8 = 1;
/// A zero-width marker. It stops inferno from trimming a name, or reading its start or end as a
/// comment, a count or an annotation.
const GUARD: u8 = 2;

pub(super) struct Appearance {
    pub label: String,
    pub color: [u8; 3],
}

pub(super) struct Picture<'a> {
    pub title: String,
    pub subtitle: String,
    /// Given the frames' colours, what explains them.
    pub legend: &'a dyn Fn(&HashSet<[u8; 3]>) -> Vec<&'static Swatch>,
    pub tree: &'a NameTree,
    pub appearance: &'a dyn Fn(usize) -> Appearance,
    /// The figures in a frame's tooltip.
    pub figures: &'a dyn Fn(Extent) -> String,
}

/// What a frame stands for, and how wide it is.
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// `None` for `(other)`: what has no stack, and the outermost frames too narrow to draw.
    pub node: Option<usize>,
    pub width: i128,
    pub whole: i128,
}

/// A frame wide enough to draw.
struct DrawnFrame {
    extent: Extent,
    depth: usize,
    label: String,
    color: [u8; 3],
    /// Where it begins and ends from the left, in inferno's steps.
    x: Range<u64>,
}

impl Picture<'_> {
    /// `own_widths` are without those of the children, and in the order of their nodes.
    pub(super) fn draw(
        self,
        own_widths: impl Iterator<Item = (u32, i128)> + Clone,
        mut out: impl Write,
    ) -> io::Result<()> {
        let whole: i128 = own_widths.clone().map(|(_, width)| width).sum();
        if whole == 0 {
            return out.write_all(EMPTY.as_bytes());
        }
        let wide = widths(self.tree, own_widths, (whole + NARROWEST - 1) / NARROWEST);
        let deepest = wide.iter().map(|&(node, _)| self.tree.nodes[node].depth).max();
        let deepest = deepest.unwrap_or(0) as usize;
        let mut depth = deepest.min(MAX_DEPTH);
        let (frames, mut palette) = loop {
            match self.lay_out(&wide, depth) {
                Some(laid_out) => break laid_out,
                None => depth /= 2,
            }
        };
        let mut subtitle = self.subtitle.clone();
        if depth < deepest {
            subtitle.push_str(&format!("; frames beyond depth {depth} are not drawn"));
        }

        let mut options = Options::default();
        options.title = printable(&self.title).into_owned();
        options.subtitle = Some(printable(&subtitle).into_owned());
        options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
        options.search_color = MATCH.parse().expect("it is a colour");
        options.frame_height = 18;
        options.name_type = String::new();
        options.min_width = 0.0;
        options.palette_map = Some(&mut palette);
        // In this mode inferno draws the lines in reverse order and does not sort them. Sorting
        // could split a frame in two.
        options.flame_chart = true;
        if depth > MAX_UPRIGHT_DEPTH {
            options.direction = Direction::Inverted;
        }
        let mut svg = Vec::new();
        from_lines(&mut options, folded(&frames).lines().rev(), &mut svg)?;
        align_matched_with_details(&mut svg);
        self.add_legend(&mut svg, &frames);
        add_style_and_script(&mut svg);
        svg = self.with_figures(&svg, frames);
        out.write_all(&without_stand_ins(&svg))
    }

    /// Lays out the frames down to depth `most` in preorder, or gives `None` if the output would be
    /// too large. Children are packed from their parent's left, so those too narrow to draw join
    /// its self width at the right.
    fn lay_out(
        &self,
        wide: &[(usize, i128)],
        most: usize,
    ) -> Option<(Vec<DrawnFrame>, PaletteMap)> {
        let whole = wide[0].1;
        // inferno adds in 64 bits and does not check.
        let mut step = 1;
        while whole / step >= 1 << 62 {
            step *= 10;
        }
        let steps = |x: Range<i128>| (x.start / step) as u64..(x.end / step) as u64;
        let (mut palette, mut svg_bytes) = (PaletteMap::default(), 0);
        let mut frames: Vec<DrawnFrame> = Vec::new();
        // For each depth of the current path: the next frame's x, and the index of its left
        // neighbour.
        let mut next: Vec<(i128, Option<usize>)> = vec![(0, None)];
        let mut add = |node: Option<usize>, depth: usize, width: Option<i128>| {
            next.resize(depth + 1, (0, None));
            let (start, neighbour) = next[depth];
            let width = width.unwrap_or(whole - start);
            let Appearance { label, color } = match node {
                Some(0) => Appearance { label: String::new(), color: NEUTRAL.color },
                Some(node) => (self.appearance)(node),
                None => Appearance { label: "(other)".to_owned(), color: NEUTRAL.color },
            };
            let mut label = if depth == 0 { label } else { adapt(label) };
            // inferno would merge adjacent frames with equal names.
            if neighbour.is_some_and(|at| frames[at].label == label) {
                label.push(GUARD.into());
            }
            let [r, g, b] = color;
            palette.insert(&label, Color { r, g, b });
            next[depth] = (start + width, Some(frames.len()));
            next.push((start, None));
            svg_bytes += label.len() + SVG_BYTES_BESIDE_A_LABEL;
            let (extent, x) = (Extent { node, width, whole }, steps(start..start + width));
            if !x.is_empty() {
                frames.push(DrawnFrame { extent, depth, label, color, x });
            }
            svg_bytes <= MAX_SVG_BYTES || most <= 1
        };
        for &(node, width) in wide {
            let depth = self.tree.nodes[node].depth as usize;
            if depth <= most && !add(Some(node), depth, Some(width)) {
                return None;
            }
        }
        // inferno drops a line with no frames, so the rest of the root gets a frame of its own.
        add(None, 1, None);
        (text_bytes(&frames) <= MAX_TEXT_BYTES || most <= 1).then_some((frames, palette))
    }

    /// Appends a swatch for each colour in use to the subtitle.
    fn add_legend(&self, svg: &mut Vec<u8>, frames: &[DrawnFrame]) {
        let mut legend = String::new();
        let colors = frames.iter().map(|frame| frame.color).collect();
        for Swatch { name, color: [r, g, b] } in (self.legend)(&colors) {
            _ = write!(
                legend,
                r#"<tspan dx="14" fill="rgb({r},{g},{b})">■</tspan><tspan dx="4">{name}</tspan>"#
            );
        }
        let start = memmem::find(svg, b"<text id=\"subtitle\"");
        if let Some(end) = start.and_then(|at| Some(at + memmem::find(&svg[at..], b"</text>")?)) {
            svg.splice(end..end, legend.into_bytes());
        }
    }

    /// Puts our figures in place of inferno's counts, in the brackets that end each tooltip, and
    /// our label in place of one that it cut from the left.
    fn with_figures(&self, svg: &[u8], mut frames: Vec<DrawnFrame>) -> Vec<u8> {
        // inferno writes frames as they end, outermost first.
        frames.sort_unstable_by_key(|frame| (frame.x.end, frame.depth));
        let (mut new, mut copied) = (Vec::with_capacity(svg.len()), 0);
        let label_end = memmem::Finder::new("</text>");
        for (end, frame) in memmem::find_iter(svg, ")</title>").zip(frames) {
            let start = memchr::memrchr(b'(', &svg[..end]).map_or(end, |at| at + 1);
            new.extend_from_slice(&svg[copied..start]);
            // The SVG's script takes the name to end at the last opening bracket.
            let figures = (self.figures)(frame.extent).replace('(', "[").replace(')', "]");
            append_escaped(&mut new, &printable(&figures));

            copied = end + label_end.find(&svg[end..]).unwrap_or(0);
            let tag_end = memchr::memrchr(b'>', &svg[..copied]).unwrap_or(end).max(end);
            new.extend_from_slice(&svg[end..tag_end]);
            let name =
                String::from_utf8_lossy(&without_stand_ins(frame.label.as_bytes())).into_owned();
            let name = if frame.depth == 0 { "all" } else { &name };
            let pixels = PIXELS * frame.extent.width as f64 / frame.extent.whole as f64 - 3.0;
            let [outer, own, name_end] = tail::of(name);
            new.extend(format!(r#" data-tail="{outer} {own} {name_end}">"#).into_bytes());
            append_escaped(&mut new, &tail::fitted(name, (pixels / CHARACTER_PIXELS) as usize));
        }
        new.extend_from_slice(&svg[copied..]);
        new
    }
}

fn append_escaped(svg: &mut Vec<u8>, text: &str) {
    for letter in text.bytes() {
        match letter {
            b'&' => svg.extend(b"&amp;"),
            b'<' => svg.extend(b"&lt;"),
            b'>' => svg.extend(b"&gt;"),
            _ => svg.push(letter),
        }
    }
}

/// Ours follow inferno's, and so override them.
fn add_style_and_script(svg: &mut Vec<u8>) {
    let ours = format!("<style><![CDATA[{STYLE}]]></style><script><![CDATA[{SCRIPT}]]></script>");
    if let Some(end) = memmem::find(svg, b"</script>").map(|at| at + "</script>".len()) {
        svg.splice(end..end, ours.replace('\r', "").into_bytes());
    }
}

/// Moves the search result's label up to the details line. In an inverted graph inferno leaves it
/// at the bottom, out of sight.
fn align_matched_with_details(svg: &mut Vec<u8>) {
    let y_of = |id: &str| {
        let tag = memmem::find(svg, &format!("<text id=\"{id}\"").into_bytes())?;
        let start = tag + memmem::find(&svg[tag..], b" y=\"")? + 4;
        Some(start..start + memchr::memchr(b'"', &svg[start..])?)
    };
    if let (Some(details), Some(matched)) = (y_of("details"), y_of("matched")) {
        let y = svg[details].to_vec();
        svg.splice(matched, y);
    }
}

/// The nodes of at least this width, with their widths, in preorder. A width is the difference of
/// two prefix sums, so no table of all widths is needed.
fn widths(
    tree: &NameTree,
    mut own_widths: impl Iterator<Item = (u32, i128)>,
    narrowest: i128,
) -> Vec<(usize, i128)> {
    // The current path: each node with the prefix sum at which it was entered.
    let mut open: Vec<(usize, i128)> = Vec::new();
    let (mut wide, mut sum, mut next_own) = (Vec::new(), 0, own_widths.next());
    for id in 0..=tree.nodes.len() {
        let depth = tree.nodes.get(id).map_or(0, |node| node.depth as usize);
        let ended = open.drain(depth..).map(|(node, before)| (node, sum - before));
        wide.extend(ended.filter(|&(_, width)| width >= narrowest));
        open.push((id, sum));
        if let Some((_, width)) = next_own.filter(|own| own.0 as usize == id) {
            (sum, next_own) = (sum + width, own_widths.next());
        }
    }
    wide.sort_unstable();
    wide
}

/// Escapes a label for inferno.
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

/// Calls `line` with each line of folded text, left to right: its stack and its width.
fn stretches(frames: &[DrawnFrame], mut line: impl FnMut(&str, u64)) {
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
        open.push((path.len(), frame.x.end));
        path.push_str(if frame.depth > 1 { ";" } else { "" });
        path.push_str(&frame.label);
    }
}

fn text_bytes(frames: &[DrawnFrame]) -> usize {
    let mut bytes = 0;
    stretches(frames, |path, _| bytes += path.len());
    bytes
}

fn folded(frames: &[DrawnFrame]) -> String {
    let mut text = String::new();
    stretches(frames, |path, width| {
        let _ = writeln!(text, "{path} {width}");
    });
    text
}

const EMPTY: &str = r#"<?xml version="1.0" standalone="no"?>
<svg xmlns="http://www.w3.org/2000/svg" version="1.1" width="1200" height="60">
<text x="50%" y="36" text-anchor="middle" font-family="monospace" font-size="17">The profile is empty.</text>
</svg>
"#;
