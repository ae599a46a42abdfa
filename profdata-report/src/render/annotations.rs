//! Missed code as the workflow commands of GitHub Actions.

use std::io::{self, Write};

use profdata_core::printable;

use crate::coverage::Minimum;

pub(super) fn write(minimum: &Minimum, out: &mut dyn Write) -> io::Result<()> {
    let added = if minimum.of_patch { "added " } else { "" };
    for file in &minimum.files {
        // These would end a property or the command.
        let path =
            printable(&file.path).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
        let missed = file.missed.iter().map(|lines| match lines.clone().into_inner() {
            (first, last) if first == last => {
                (first, last, format!("No test ran {added}line {first}"))
            }
            (first, last) => (first, last, format!("No test ran {added}lines {first}-{last}")),
        });
        let partly = file.partly_taken.iter().map(|it| {
            (it.line, it.line, format!("Tests took {} of the {} branches", it.hit, it.found))
        });
        for (first, last, text) in missed.chain(partly) {
            writeln!(
                out,
                "::warning file={path},line={first},endLine={last},title=Coverage::{text}"
            )?;
        }
    }
    Ok(())
}
