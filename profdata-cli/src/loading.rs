//! Loading with a progress bar, and telling the user what it left out.

use std::path::Path;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use profdata_convert::{Error, Format, Loaded, LoadedPacks, Loader, Notes, Source};
use profdata_core::FilterEffect;

use crate::messages::{note, warning};
use crate::output::{cannot_write, explain};

pub fn load(loader: Loader, sources: &[Source]) -> Result<Loaded> {
    let loaded = with_progress(loader, sources, |loader| loader.load(sources))?;
    tell(loaded.notes());
    Ok(loaded)
}

/// Like [`load`], keeping the runs apart.
pub fn load_packs(loader: Loader, sources: &[Source]) -> Result<LoadedPacks> {
    let loaded = with_progress(loader, sources, |loader| loader.load_packs(sources))?;
    tell(loaded.notes());
    Ok(loaded)
}

/// Runs an update of `output` in place, and says what that left out.
pub fn update(
    loader: Loader,
    sources: &[Source],
    output: &Path,
    format: Format,
    update: impl FnOnce(Loader) -> Result<Notes, Error>,
) -> Result<()> {
    let notes = with_progress(loader, sources, update)
        .map_err(|error| explain(error.into(), cannot_write(output)))?;
    tell(&notes);
    tell_filters(notes.filters());
    tell_losses(format, notes.losses());
    Ok(())
}

pub fn tell_losses(format: Format, lost: &[String]) {
    if !lost.is_empty() {
        note(format_args!("the {format} output lacks {}", lost.join("; ")));
    }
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

pub fn tell(notes: &Notes) {
    notes.skipped().iter().for_each(|error| warning(format_args!("skipped: {error}")));
    notes.warnings().iter().for_each(warning);
}

/// Says on standard error what the filters removed, for outputs that cannot hold notes.
pub fn tell_filters(effects: &[FilterEffect]) {
    for effect in effects {
        note(format_args!("{}: {}", effect.mode(), profdata_report::describe_filter(effect)));
    }
}
