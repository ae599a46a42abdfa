//! The share of the code that ran, as a small picture for a README.

use std::io::{self, Write};

use crate::coverage::Share;

const LABEL_WIDTH: usize = 62;
/// Each colour with the least percentage that has it.
const COLOURS: [(u64, &str); 4] =
    [(90, "#2e7d32"), (75, "#667a00"), (50, "#b45f06"), (0, "#c62828")];

pub(super) fn draw(share: Share, out: &mut dyn Write) -> io::Result<()> {
    let percent = (100 * share.hit).checked_div(share.found).unwrap_or(0);
    let colour = COLOURS.iter().find(|it| percent >= it.0).map_or("", |it| it.1);
    let text = share.percent();
    let right = 7 * text.len() + 14;
    let (width, middles) = (LABEL_WIDTH + right, [LABEL_WIDTH / 2, LABEL_WIDTH + right / 2]);
    writeln!(
        out,
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="20" role="img" aria-label="coverage: {text}">
<title>coverage: {text}</title>
<rect width="{width}" height="20" fill="#555"/>
<rect x="{LABEL_WIDTH}" width="{right}" height="20" fill="{colour}"/>
<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" text-anchor="middle">
<text x="{}" y="14">coverage</text>
<text x="{}" y="14">{text}</text>
</g>
</svg>"##,
        middles[0], middles[1]
    )
}
