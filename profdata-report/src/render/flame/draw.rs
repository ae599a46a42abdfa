//! Lays out a flame graph's frames, and writes them as SVG.

use std::fmt;
use std::io::{self, Write};
use std::ops::Range;

use hashbrown::HashSet;
use profdata_core::printable;
use profdata_core::raw::NameTree;

use super::super::origin::{NEUTRAL, Swatch};
use super::super::tail;
use super::canvas::{self, Canvas, LEVEL_HEIGHT};

/// Frames narrower than 1/`NARROWEST` of the total are left out, as inferno does by default.
const NARROWEST: i128 = super::RESOLUTION as i128;
/// No browser shows a taller picture.
const MAX_DEPTH: usize = 20_000;
/// A graph is cut to keep the SVG to about this size.
const MAX_SVG_BYTES: usize = 128 << 20;
const SVG_BYTES_BESIDE_A_LABEL: usize = 200;

/// The width that inferno draws for, within its margins, and that of a character.
const PIXELS: f64 = 1180.0;
const CHARACTER_PIXELS: f64 = 7.3;
const TEXT_INDENT: Percent = Percent(2_500);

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
    appearance: Appearance,
    /// Where it begins and ends from the left. The root's end is the graph's number of steps.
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
        let frames = loop {
            match self.lay_out(&wide, depth) {
                Some(frames) => break frames,
                None => depth /= 2,
            }
        };
        let mut subtitle = self.subtitle.clone();
        if depth < deepest {
            subtitle.push_str(&format!("; frames beyond depth {depth} are not drawn"));
        }

        let legend = (self.legend)(&frames.iter().map(|frame| frame.appearance.color).collect());
        let depth = frames.iter().map(|frame| frame.depth).max().unwrap_or(1);
        let steps = frames[0].x.end;
        let canvas = Canvas::new([&self.title, &subtitle], &legend, depth, steps)?;
        let mut svg = canvas.start.as_bytes().to_vec();
        for frame in &frames {
            self.write_frame(frame, canvas.y(frame.depth), steps, &mut svg)?;
        }
        svg.extend(canvas::END.as_bytes());
        out.write_all(&svg)
    }

    /// Lays out the frames down to depth `most` in preorder, or gives `None` if the output would be
    /// too large. Children are packed from their parent's left, so those too narrow to draw join
    /// its self width at the right.
    fn lay_out(&self, wide: &[(usize, i128)], most: usize) -> Option<Vec<DrawnFrame>> {
        let whole = wide[0].1;
        // inferno counts in 64 bits.
        let mut step = 1;
        while whole / step >= 1 << 62 {
            step *= 10;
        }
        let steps = |x: Range<i128>| (x.start / step) as u64..(x.end / step) as u64;
        let (mut frames, mut svg_bytes) = (Vec::new(), 0);
        // For each depth of the current path: where the next frame begins.
        let mut next = vec![0];
        let mut add = |node: Option<usize>, depth: usize, width: Option<i128>| {
            next.resize(depth + 1, 0);
            let start = next[depth];
            let width = width.unwrap_or(whole - start);
            next[depth] = start + width;
            next.push(start);
            let appearance = match node {
                Some(0) => Appearance { label: "all".to_owned(), color: NEUTRAL.color },
                Some(node) => (self.appearance)(node),
                None => Appearance { label: "(other)".to_owned(), color: NEUTRAL.color },
            };
            svg_bytes += appearance.label.len() + SVG_BYTES_BESIDE_A_LABEL;
            let (extent, x) = (Extent { node, width, whole }, steps(start..start + width));
            if !x.is_empty() {
                frames.push(DrawnFrame { extent, depth, appearance, x });
            }
            svg_bytes <= MAX_SVG_BYTES || most <= 1
        };
        for &(node, width) in wide {
            let depth = self.tree.nodes[node].depth as usize;
            if depth <= most && !add(Some(node), depth, Some(width)) {
                return None;
            }
        }
        add(None, 1, None);
        Some(frames)
    }

    /// inferno's script reads the elements and their attributes.
    fn write_frame(
        &self,
        DrawnFrame { extent, appearance, x, .. }: &DrawnFrame,
        y: usize,
        steps: u64,
        svg: &mut Vec<u8>,
    ) -> io::Result<()> {
        let (name, [r, g, b]) = (printable(&appearance.label), appearance.color);
        svg.extend(b"<g><title>");
        append_escaped(svg, &name);
        svg.extend(b" (");
        // The script takes the name to end at the last opening bracket.
        let figures = (self.figures)(*extent).replace('(', "[").replace(')', "]");
        append_escaped(svg, &printable(&figures));

        let (start, own_steps) = (x.start, x.end - x.start);
        let [left, width] = [start, own_steps].map(|part| Percent::of(part, steps));
        let (height, text_x, text_y) = (LEVEL_HEIGHT - 1, Percent(left.0 + TEXT_INDENT.0), y + 11);
        let tail @ [outer, own, end] = tail::of(&name);
        write!(
            svg,
            ")</title><rect x=\"{left}\" y=\"{y}\" width=\"{width}\" height=\"{height}\" \
             fill=\"rgb({r},{g},{b})\" fg:x=\"{start}\" fg:w=\"{own_steps}\"/>\
             <text x=\"{text_x}\" y=\"{text_y}.50\" data-tail=\"{outer} {own} {end}\">"
        )?;
        let pixels = PIXELS * extent.width as f64 / extent.whole as f64 - 3.0;
        append_escaped(svg, &tail::fitted(&name, tail, (pixels / CHARACTER_PIXELS) as usize));
        svg.extend(b"</text></g>");
        Ok(())
    }
}

/// A share of the graph's width in millionths. Formatting floats would take most of the time.
#[derive(Clone, Copy)]
struct Percent(u32);

impl Percent {
    fn of(part: u64, whole: u64) -> Percent {
        Percent((1e6 * part as f64 / whole as f64).round() as u32)
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:04}%", self.0 / 10_000, self.0 % 10_000)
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

const EMPTY: &str = r#"<?xml version="1.0" standalone="no"?>
<svg xmlns="http://www.w3.org/2000/svg" version="1.1" width="1200" height="60">
<text x="50%" y="36" text-anchor="middle" font-family="monospace" font-size="17">The profile is empty.</text>
</svg>
"#;
