use std::io::{BufWriter, Write};

use profdata_core::raw::{FrameKey, Keys};
use profdata_core::{Metric, ProfileData, list};

use crate::{Error, Format};

/// Writes profiles in a format, and returns what the format could not hold, in words.
///
/// Only [`Format::Native`] takes more than one profile.
///
/// # Errors
/// [`Error::CannotExport`] if the format cannot hold the mode, [`Error::OneModeOnly`] if there is
/// no profile or too many, and [`Error::Write`] if writing fails or the format cannot hold a value.
pub fn export(
    profiles: &[ProfileData],
    format: Format,
    out: impl Write,
) -> Result<Vec<String>, Error> {
    let profile = match profiles {
        [profile] => profile,
        [_, _, ..] if format == Format::Native => {
            return ProfileData::write_to(profiles, out).map(|()| vec![]).map_err(Error::Write);
        }
        _ => {
            let modes = profiles.iter().map(ProfileData::mode).collect();
            return Err(Error::OneModeOnly { format, modes });
        }
    };
    let mode = profile.mode();
    let Some(writer) = format.codec().writer.as_ref().filter(|writer| (writer.holds)(mode)) else {
        let possible = Format::ALL.iter().copied().filter(|each| each.can_write(mode)).collect();
        return Err(Error::CannotExport { format, mode, possible });
    };
    let mut losses = Losses::default();
    losses.add_if(
        format != Format::Native && profile.metadata().has_estimated_paths(),
        "the stated inclusive values, so it has only call paths that are estimated from them",
    );
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let written = (writer.write)(profile, &mut out, &mut losses).and_then(|()| out.flush());
    written.map(|()| losses.0).map_err(Error::Write)
}

/// What a writer left out, each as the end of the sentence "the output lacks …".
#[derive(Debug, Default)]
pub(crate) struct Losses(Vec<String>);

impl Losses {
    pub fn add_if(&mut self, lost: bool, what: &str) {
        if lost && !self.0.iter().any(|known| known == what) {
            self.0.push(what.to_owned());
        }
    }

    /// Notes the metrics for which `is_written` is false.
    pub fn add_metrics(&mut self, profile: &ProfileData, is_written: impl Fn(&Metric) -> bool) {
        let lost = profile.metrics().iter().filter(|metric| !is_written(metric));
        let names: Vec<&str> = lost.map(Metric::name).collect();
        let plural = if names.len() == 1 { "" } else { "s" };
        self.add_if(!names.is_empty(), &format!("the metric{plural} {}", list(&names)));
    }

    /// Notes the run count and the run labels, for which no other format has a place.
    pub fn add_runs(&mut self, profile: &ProfileData) {
        self.add_if(profile.metadata().runs() > 1, "the number of runs");
        self.add_if(profile.metadata().labels().next().is_some(), "the labels of the runs");
    }

    /// Notes the mark on a heap stack's last frame, for a format that has none.
    pub fn add_value_types(&mut self, keys: &Keys) {
        let has_types = keys.frames.iter().any(|frame| frame.value_type);
        self.add_if(has_types, "which frames are value types");
    }

    /// Notes all that a format of bare names loses of a call tree. It may spell a frame's place.
    pub fn add_frame_details(&mut self, profile: &ProfileData, is_spelled: impl Fn(usize) -> bool) {
        let keys = &profile.raw().keys;
        let any = |has: fn(FrameKey) -> bool| keys.frames.iter().any(has);
        let mut unspelled = keys.frames.iter().enumerate().filter(|(at, _)| !is_spelled(*at));
        self.add_if(unspelled.any(|(_, it)| it.file.0 != 0 || it.line != 0), "files and lines");
        self.add_if(any(|frame| frame.module.0 != 0), "modules");
        self.add_if(any(|frame| frame.inlined), "which calls were inlined");
        self.add_if(keys.label_sets.len() > 1, "the labels of the samples");
    }
}
