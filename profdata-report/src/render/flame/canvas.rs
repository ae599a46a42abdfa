//! The only module that calls inferno, for all of an SVG but its frames: the headings, the styles
//! and the script that zooms and searches.
//!
//! inferno takes frames only as folded text, which is quadratic in the depth and in which many
//! characters are special. So it draws one blank stack of the right size, and ours take its place.

use std::fmt::Write as _;
use std::io;

use inferno::flamegraph::color::{BackgroundColor, Color};
use inferno::flamegraph::{Direction, Options, from_lines};
use profdata_core::printable;

use super::super::origin::Swatch;

/// From one level of frames to the next, in pixels.
pub(super) const LEVEL_HEIGHT: usize = 18;
/// What follows the frames.
pub(super) const END: &str = "</svg></svg>";

/// A deeper graph is drawn inverted, as an icicle graph. Upright, it would be taller than the
/// window and open on its sparse top.
const MAX_UPRIGHT_DEPTH: usize = 36;
/// `svg.css` knows a match by this colour.
const MATCH: &str = "#ffdd33";
const STYLE: &str = include_str!("../../../page/svg.css");
const SCRIPT: &str =
    concat!(include_str!("../../../page/fit.js"), include_str!("../../../page/svg.js"));

pub(super) struct Canvas {
    /// The SVG up to its first frame.
    pub start: String,
    root_y: usize,
    is_inverted: bool,
}

impl Canvas {
    /// For frames down to `depth`, in a graph that is `steps` wide.
    pub(super) fn new(
        [title, subtitle]: [&str; 2],
        legend: &[&Swatch],
        depth: usize,
        steps: u64,
    ) -> io::Result<Canvas> {
        let is_inverted = depth > MAX_UPRIGHT_DEPTH;
        let mut options = Options::default();
        options.title = printable(title).into_owned();
        options.subtitle = Some(printable(subtitle).into_owned());
        options.bgcolors = Some(BackgroundColor::Flat(Color { r: 255, g: 255, b: 255 }));
        options.search_color = MATCH.parse().expect("it is a colour");
        options.frame_height = LEVEL_HEIGHT;
        options.name_type = String::new();
        options.direction = if is_inverted { Direction::Inverted } else { Direction::Straight };
        let mut svg = Vec::new();
        let stack = format!("{} {steps}", vec!["_"; depth].join(";"));
        from_lines(&mut options, [stack.as_str()], &mut svg)?;
        let svg = String::from_utf8(svg).map_err(io::Error::other)?;
        let canvas = Canvas::cut_from(svg, legend, is_inverted);
        canvas.ok_or_else(|| io::Error::other("inferno's SVG lacks a part that it always had"))
    }

    fn cut_from(mut svg: String, legend: &[&Swatch], is_inverted: bool) -> Option<Canvas> {
        let after = |svg: &str, texts: &[&str]| {
            texts.iter().try_fold(0, |at, text| Some(at + svg[at..].find(text)? + text.len()))
        };
        let y_of = |svg: &str, tag: &str| {
            let start = after(svg, &[tag, " y=\""])?;
            Some(start..start + svg[start..].find('"')?)
        };
        // The root is the first frame.
        let root_y = svg[y_of(&svg, "<svg id=\"frames\"")?].parse().ok()?;
        svg.truncate(after(&svg, &["<svg id=\"frames\"", ">"])?);

        // In an inverted graph inferno leaves the search's result at the bottom, out of sight.
        let details_y = svg[y_of(&svg, "<text id=\"details\"")?].to_owned();
        svg.replace_range(y_of(&svg, "<text id=\"matched\"")?, &details_y);

        let mut swatches = String::new();
        for Swatch { name, color: [r, g, b] } in legend {
            _ = write!(
                swatches,
                r#"<tspan dx="14" fill="rgb({r},{g},{b})">■</tspan><tspan dx="4">{name}</tspan>"#
            );
        }
        svg.insert_str(after(&svg, &["<text id=\"subtitle\"", "<"])? - 1, &swatches);

        // Ours follow inferno's, and so override them.
        let ours =
            format!("<style><![CDATA[{STYLE}]]></style><script><![CDATA[{SCRIPT}]]></script>");
        svg.insert_str(after(&svg, &["</script>"])?, &ours.replace('\r', ""));
        Some(Canvas { start: svg, root_y, is_inverted })
    }

    /// The top of the frames at a depth.
    pub(super) fn y(&self, depth: usize) -> usize {
        let offset = depth * LEVEL_HEIGHT;
        if self.is_inverted { self.root_y + offset } else { self.root_y - offset }
    }
}
