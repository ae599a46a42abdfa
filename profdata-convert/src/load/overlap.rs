//! Finds inputs whose runs other inputs hold too: an earlier merge or pack of the files beside it.
//!
//! Files do not record what they were made of, so that a merge has the same bytes however it was
//! grouped. Instead each input leaves a [`Digest`]. One that equals the sum of those before it is a
//! candidate, which is confirmed by merging those inputs again and comparing.

use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use hashbrown::HashMap;
use profdata_core::raw::{Collector, Digest, RunNames, without_dots};
use profdata_core::{Pack, ProfileData};

use super::workers::{self, Ordered};
use super::{DEFAULT_MERGE_FILE, Loader, Source};
use crate::{Error, Format, Shaping, export};

/// What reading one input showed.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// Its index among all inputs.
    order: usize,
    pub format: Option<Format>,
    pub digest: Digest,
    modified: Option<SystemTime>,
    is_default_merge: bool,
}

impl Summary {
    pub fn new(
        (order, source): (usize, &Source),
        format: Option<Format>,
        digest: Digest,
        modified: Option<SystemTime>,
    ) -> Summary {
        let is_default_merge = format == Some(Format::Native)
            && source.path().is_some_and(|path| path.ends_with(DEFAULT_MERGE_FILE));
        Summary { order, format, digest, modified, is_default_merge }
    }
}

/// An input that is not counted, by its index among all inputs, and what to tell the user.
pub type Repeat = (usize, String);

/// A file. It is kept small, since a merge may have millions.
#[derive(Clone, Copy)]
struct Input<'a> {
    source: &'a Source,
    summary: &'a Summary,
}

/// Inputs that are not made of each other, added up.
#[derive(Default)]
struct Sum<'a> {
    members: Vec<Input<'a>>,
    runs: u64,
    checksum: i64,
    start: Option<i64>,
}

pub struct Search<'a> {
    pub loader: &'a Loader,
    /// The index of the input that the result is going to replace.
    pub output: Option<usize>,
}

impl Search<'_> {
    /// The inputs to leave out, so that no run counts twice.
    ///
    /// Fails where an input surely or probably overlaps with others, and it is not known how far.
    pub fn repeats(&self, sources: &Ordered, summaries: &[Summary]) -> Result<Vec<Repeat>, Error> {
        let mut inputs = Vec::from_iter(summaries.iter().filter_map(|summary| {
            let source = sources[sources.binary_search_by_key(&summary.order, |it| it.0).ok()?].1;
            // A pipe has no date, and cannot be read again.
            let is_file = source.path().is_some() && summary.modified.is_some();
            (is_file && source.weight == 1).then_some(Input { source, summary })
        }));
        let mut repeats = Vec::new();
        if inputs.len() < 2 {
            return Ok(repeats);
        }
        // A merge is newer than its parts. Copying may have lost that, but it is larger too.
        inputs.sort_unstable_by_key(|it| (it.summary.modified, it.size(), it.order()));
        self.find_merges(&mut inputs, &mut repeats);
        inputs.sort_unstable_by_key(|it| (it.size(), it.order()));
        self.find_merges(&mut inputs, &mut repeats);
        self.find_packed(&mut inputs, &mut repeats);
        self.refuse_doubtful(&inputs)?;
        Ok(repeats)
    }

    /// Removes each input that is the merge of all before it, or of those in its own folder.
    fn find_merges<'a>(&self, inputs: &mut Vec<Input<'a>>, repeats: &mut Vec<Repeat>) {
        let (mut all, mut by_folder) = (Sum::default(), HashMap::<_, Sum>::new());
        let mut packed = Vec::new();
        inputs.retain(|&input| {
            let beside = by_folder.entry(input.path().parent().map(Path::as_os_str)).or_default();
            let is_wider = all.members.len() > beside.members.len();
            let sums = &[&*beside, &all][..1 + usize::from(is_wider)];
            if let Some(sum) = sums.iter().find(|it| self.may_be(input, it) && self.is(input, it)) {
                if !input.summary.digest.is_pack {
                    let note = "it is the merge of other inputs, so it is not counted again";
                    repeats.push((input.order(), note.to_owned()));
                    return false;
                }
                // The pack stays, for its labels.
                packed.extend(sum.members.iter().map(|each| each.held_by(input)));
                return true;
            }
            for sum in [beside, &mut all] {
                sum.members.push(input);
                sum.runs = sum.runs.saturating_add(input.summary.digest.runs);
                sum.checksum = sum.checksum.wrapping_add(input.summary.digest.checksum);
                sum.start = sum.start.into_iter().chain(input.summary.digest.start).min();
            }
            true
        });
        remove(inputs, packed, repeats);
    }

    fn may_be(&self, input: Input, sum: &Sum) -> bool {
        let Summary { format, digest, .. } = *input.summary;
        let is_output = self.output == Some(input.order());
        let is_plausible = match sum.members[..] {
            [] => false,
            // Deterministic runs are equal, and one file is added to a total on purpose.
            [only] if is_output => input.source.is_found || only.is_matched_with(input),
            [_] => input.is_default_merge(),
            _ => true,
        };
        let starts_alike = digest.start.unwrap_or(0) == sum.start.unwrap_or(0);
        is_plausible
            && match format {
                // `find_packed` deals with a pack of plain files.
                _ if digest.is_pack => {
                    digest.runs == sum.runs
                        && self.loader.labels.is_empty()
                        && sum.members.iter().any(|each| each.summary.digest.is_pack)
                }
                Some(Format::Native) => digest.runs == sum.runs,
                _ if is_output && self.loader.may_change() => true,
                // The sums of short profiles often agree by chance, and pprof keeps the start.
                Some(Format::Pprof) if !starts_alike && !self.loader.may_change() => false,
                // Any tool writes folded text alike, and counts of 10, 20 and 30 happen.
                Some(Format::Folded) if !is_output => {
                    digest.checksum == sum.checksum
                        && sum.members.iter().all(|each| each.summary.digest.rows < digest.rows)
                }
                _ => digest.checksum == sum.checksum && digest.checksum != 0,
            }
    }

    /// Whether `input` is what merging the members gives, with no options or with today's.
    fn is(&self, input: Input, sum: &Sum) -> bool {
        let merge = |loader: &Loader, inputs: &[Input]| {
            let packs = load(loader, inputs, Collector::new)?;
            Some(Vec::from_iter(packs.into_iter().map(Pack::into_merged)))
        };
        let same_values = |a: &ProfileData, b: &ProfileData| {
            let (a, b) = (a.raw(), b.raw());
            (a.mode, &a.metrics, &a.keys, &a.columns) == (b.mode, &b.metrics, &b.keys, &b.columns)
        };
        let is_result = |merged: Vec<ProfileData>| match input.summary.format? {
            Format::Native => {
                let own = merge(&self.loader.reading_whole(), &[input])?;
                let mut pairs = own.iter().zip(&merged);
                Some(own.len() == merged.len() && pairs.all(|(a, b)| same_values(a, b)))
            }
            // Other tools spell a format differently, so equal bytes also show who wrote it.
            format => {
                let (mut ours, mut theirs) = (Vec::new(), Vec::new());
                export(&merged, format, &mut ours).ok()?;
                let file = input.source.open().ok()?;
                file.take(ours.len() as u64 + 1).read_to_end(&mut theirs).ok()?;
                Some(ours == theirs)
            }
        };
        self.loaders().any(|it| merge(&it, &sum.members).and_then(is_result) == Some(true))
    }

    /// Removes each plain file that a pack holds as a run of the same name, labels and totals, and
    /// that has not been written since.
    fn find_packed<'a>(&self, inputs: &mut Vec<Input<'a>>, repeats: &mut Vec<Repeat>) {
        let (packs, plain): (Vec<Input>, Vec<_>) =
            inputs.iter().partition(|input| input.summary.digest.is_pack);
        for pack in packs {
            let mut older = plain.clone();
            older.retain(|it| it.summary.modified <= pack.summary.modified);
            let is_on_purpose = matches!(plain[..], [only] if self.output == Some(pack.order())
                && !only.is_matched_with(pack));
            if !older.is_empty() && !is_on_purpose {
                remove(inputs, self.held_in(pack, older).unwrap_or_default(), repeats);
            }
        }
    }

    fn held_in(&self, pack: Input, mut files: Vec<Input>) -> Option<Vec<Repeat>> {
        let packs = load(&self.loader.reading_whole(), &[pack], Collector::keeping_runs)?;
        let names = RunNames::new(packs.first()?.runs().iter().map(|run| run.source()));
        let mut stored: HashMap<String, Vec<_>> = HashMap::new();
        for (run, totals) in runs_with_totals(&packs) {
            let name = without_dots(&names.short(run.source())).into_owned();
            let file_name = Path::new(&name).file_name()?.to_string_lossy().into_owned();
            stored.entry(file_name).or_default().push((name, run, totals));
        }
        let namesakes = |file: &Input| stored.get(&*file.path().file_name()?.to_string_lossy());
        files.retain(|file| namesakes(file).is_some());
        let by_name = HashMap::<_, _>::from_iter(files.iter().map(|it| (it.source.name(), *it)));
        let mut held = Vec::new();
        for loader in self.loaders() {
            let loaded = load(&loader, &files, Collector::keeping_runs).unwrap_or_default();
            for (run, totals) in runs_with_totals(&loaded) {
                let file = by_name.get(run.source())?;
                let path = file.path().canonicalize().ok()?;
                let is_held = namesakes(file)?.iter().any(|(name, old, old_totals)| {
                    let has =
                        |(key, value): &(String, String)| old.metadata().label(key) == Some(value);
                    (path.ends_with(name) || file.path().ends_with(name))
                        && *old_totals == totals
                        && old.metadata().start_nanos() == run.metadata().start_nanos()
                        && super::labels::of(self.loader, file.source)
                            .is_ok_and(|it| it.iter().all(has))
                });
                held.extend(is_held.then(|| file.held_by(pack)));
            }
        }
        Some(held)
    }

    /// Refuses a merge that holds another input's run, as their start times show, and a
    /// `merged.bin` among the files that it was probably made of.
    fn refuse_doubtful(&self, inputs: &[Input]) -> Result<(), Error> {
        let is_suspect = |input: &&Input| {
            let Digest { runs, is_pack, .. } = input.summary.digest;
            let is_total = self.output == Some(input.order()) && inputs.len() > 2;
            !is_pack
                && (input.is_default_merge() || runs > 1 && (input.source.is_found || is_total))
        };
        let mut suspects = inputs.iter().filter(is_suspect).peekable();
        let mut by_start: HashMap<i64, Vec<&Input>> = HashMap::new();
        let mut by_folder: HashMap<&Path, &Input> = HashMap::new();
        for input in inputs.iter().take(suspects.peek().map_or(0, |_| usize::MAX)) {
            let Digest { runs, start, .. } = input.summary.digest;
            if let (1, Some(start)) = (runs, start) {
                by_start.entry(start).or_default().push(input);
            }
            let folders = input.path().ancestors().skip(1).filter(|_| !input.is_default_merge());
            by_folder.extend(folders.map(|folder| (folder, input)));
        }
        for merge in suspects {
            let same_start = merge.summary.digest.start.and_then(|start| by_start.get(&start));
            let other = match same_start.map(Vec::as_slice) {
                Some(&[only]) if only.order() != merge.order() => Some(only),
                _ if merge.is_default_merge() && merge.source.is_found => {
                    merge.path().parent().and_then(|folder| by_folder.get(folder).copied())
                }
                _ => None,
            };
            if let Some(other) = other {
                let [input, other] = [merge, other].map(|it| it.source.name().to_owned());
                return Err(Error::Overlap { input, other });
            }
        }
        Ok(())
    }

    fn loaders(&self) -> impl Iterator<Item = Loader> {
        let same = self.loader.may_change().then(|| self.loader.clone());
        [self.loader.reading_whole()].into_iter().chain(same)
    }
}

impl<'a> Input<'a> {
    fn order(&self) -> usize {
        self.summary.order
    }

    fn path(&self) -> &'a Path {
        self.source.path().unwrap_or(Path::new(""))
    }

    fn size(&self) -> (u64, bool, u64) {
        let digest = self.summary.digest;
        (digest.runs, self.is_default_merge(), digest.checksum.unsigned_abs())
    }

    fn is_default_merge(&self) -> bool {
        self.summary.is_default_merge
    }

    /// Whether a wildcard such as `*.bin` may have named both, after `later` was made of this.
    fn is_matched_with(&self, later: Input) -> bool {
        let (ours, theirs) = (self.path(), later.path());
        self.summary.modified < later.summary.modified
            && (self.order() < later.order()) == (ours < theirs)
            && (ours.parent(), ours.extension()) == (theirs.parent(), theirs.extension())
            && ours.extension().is_some()
    }

    fn held_by(&self, pack: Input) -> Repeat {
        let pack = pack.source.name();
        (self.order(), format!("it is in the pack {pack}, so it is not counted again"))
    }
}

fn remove(inputs: &mut Vec<Input>, held: Vec<Repeat>, repeats: &mut Vec<Repeat>) {
    let mut held = HashMap::<_, _>::from_iter(held);
    inputs.retain(|input| held.remove_entry(&input.order()).map(|it| repeats.push(it)).is_none());
}

fn load(
    loader: &Loader,
    inputs: &[Input],
    collector: fn(profdata_core::raw::Selection) -> Collector,
) -> Option<Vec<Pack>> {
    let mut sources = Vec::from_iter(inputs.iter().map(|input| (input.order(), input.source)));
    sources.sort_by_key(|source| source.0);
    let loader = Loader { on_input_done: None, ..loader.clone() };
    let (collector, _) =
        workers::collect(&loader, &sources, collector).ok()?.shaped(&loader).ok()?;
    collector.finish_packs().ok()
}

/// The runs of the first mode, each with its total of every metric.
fn runs_with_totals(packs: &[Pack]) -> Vec<(&profdata_core::Run, Vec<f64>)> {
    let Some(pack) = packs.first() else { return Vec::new() };
    let totals = |run: &profdata_core::Run| {
        let metrics = pack.merged().metrics().iter().enumerate();
        let stacks =
            |at| run.cells(at).filter(|it| pack.merged().raw().keys.rows.edge(it.0).is_none());
        let sums =
            metrics.map(|(at, it)| (it, stacks(at).map(|it| i128::from(it.1)).sum::<i128>()));
        sums.filter(|sum| sum.1 != 0).map(|(it, sum)| it.unit().in_base(sum)).collect()
    };
    pack.runs().iter().map(|run| (run, totals(run))).collect()
}

impl Loader {
    /// A loader that reads inputs as this one does, and keeps all that they hold.
    pub(super) fn reading_whole(&self) -> Loader {
        let (selection, shaping) = (self.selection.keeping_all(), Shaping::new());
        Loader { selection, shaping, labels: Vec::new(), ..self.clone() }
    }

    /// Whether the result may differ from the plain merge of the inputs.
    pub(super) fn may_change(&self) -> bool {
        self.selection.may_drop() || !self.shaping.is_empty()
    }
}
