//! Loading with a progress bar, and telling the user what it left out.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use profdata_convert::{Loader, Notes, Output, Source, Target};

use crate::inputs::{Reading, lists_among};
use crate::jobs::Side;
use crate::messages::{note, refuse, warning};
use crate::output::{cannot_write, explain, is_stdout, print_data};

pub fn load_side(loader: Loader, sources: &[Source], keeps_runs: bool) -> Result<Side> {
    let mut warnings = Vec::new();
    let heed = |notes: &Notes| warnings = warnings_of(notes);
    let side =
        with_progress(loader, sources, |loader| Side::load(loader, sources, keeps_runs, heed));
    warnings.into_iter().for_each(warning);
    side
}

/// Writes the inputs' merge or pack, and says what that left out.
pub fn store(
    loader: Loader,
    reading: &Reading,
    arguments: &[PathBuf],
    output: &Output,
    target: Target,
) -> Result<()> {
    let (sources, path) = (reading.sources(arguments)?, output.path());
    output.check_unread(&lists_among(arguments))?;
    let notes = if is_stdout(path) {
        let is_text = matches!(target, Target::Merge(Some(format)) if !format.is_binary());
        if target == Target::Append {
            return refuse("--append needs a file", "use -o - for standard output");
        } else if !is_text && std::io::stdout().is_terminal() {
            return refuse("the output is binary", "name a file with -o, or redirect it");
        }
        with_progress(loader, &sources, |it| print_data(|out| it.write_to(&sources, out, target)))?
    } else {
        with_progress(loader, &sources, |loader| loader.write(&sources, output, target))
            .map_err(|error| explain(error.into(), cannot_write(path)))?
    };
    if notes.is_running_total() {
        note(format_args!("{} is an input too, so what it held is counted in", path.display()));
    }
    warnings_of(&notes).into_iter().for_each(warning);
    for effect in notes.filters() {
        note(format_args!("{}: {}", effect.mode(), profdata_report::describe_filter(effect)));
    }
    // A plain merge is not asked to keep what only another format holds.
    let is_plain = matches!(target, Target::Merge(None) | Target::Pack | Target::Append);
    let tells_losses = !is_plain || notes.is_running_total();
    if let Some(format) = notes.format().filter(|_| tells_losses && !notes.losses().is_empty()) {
        note(format_args!("the {format} output lacks {}", notes.losses().join("; ")));
    }
    Ok(())
}

/// The bar appears on a terminal only, and only once the work has taken a moment.
fn with_progress<T>(loader: Loader, sources: &[Source], load: impl FnOnce(Loader) -> T) -> T {
    let bar =
        ProgressBar::with_draw_target(Some(sources.len() as u64), ProgressDrawTarget::hidden());
    let style = ProgressStyle::with_template("{bar:40} {human_pos}/{human_len} files, {eta} left");
    bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (shared, shown) = (bar.clone(), std::sync::Once::new());
    let result = load(loader.on_input_done(move || {
        if shared.elapsed().as_millis() > 300 {
            shown.call_once(|| shared.set_draw_target(ProgressDrawTarget::stderr()));
        }
        shared.inc(1);
    }));
    bar.finish_and_clear();
    result
}

fn warnings_of(notes: &Notes) -> Vec<String> {
    let skipped = notes.skipped().iter().map(|error| format!("skipped: {error}"));
    skipped.chain(notes.warnings().iter().cloned()).collect()
}
