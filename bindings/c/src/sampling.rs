//! Sampling time and allocations.

use std::mem::MaybeUninit;
use std::sync::atomic::AtomicU64;

use profdata_core::Frame;
use profdata_core::record::{AllocationSampler, SampledStack, Sampler, Sampling, Ticker};

use crate::boundary::{
    PROFDATA_ERROR_ID, call, fail, failed, list, present, profdata_status, profdata_text,
};
use crate::handles::give;
use crate::profiler::profdata_profiler;

/// Samples elapsed time, waiting included.
pub const PROFDATA_SAMPLE_WALL: u32 = 0;
/// Samples the CPU time of the thread that runs the VM.
pub const PROFDATA_SAMPLE_CPU: u32 = 1;
/// Added to either: starts no thread, because the runtime calls `profdata_ticker_tick`.
pub const PROFDATA_SAMPLE_OWN_TIMER: u32 = 2;

/// Samples the time of one VM. One thread uses it at a time.
pub struct profdata_sampler(Sampler, Ticker);

/// Makes a sampler due. It may outlive the sampler.
pub struct profdata_ticker(Ticker);

/// Samples the allocations of one VM. One thread uses it at a time.
pub struct profdata_allocation_sampler(AllocationSampler);

/// One level of a sampled stack.
#[repr(C)]
pub struct profdata_frame {
    /// The function, or null for an anonymous one.
    name: profdata_text,
    /// Its file, or null for a native function.
    file: profdata_text,
    /// The line that is running, or 0.
    line: u32,
    /// The line on which the function begins, or 0.
    start_line: u32,
}

/// If the frames are missing, the sample is still taken, so that the sampler does not stay due.
unsafe fn sample<T>(
    sampler: Option<&mut T>,
    (frames, count): (*const profdata_frame, usize),
    take: impl FnOnce(&mut T, &dyn Fn(&mut SampledStack)),
) -> profdata_status {
    call(|| {
        // SAFETY: the caller gives `count` frames.
        let frames = (count > 0).then(|| unsafe { list(frames, count, "frames") });
        let frames = frames.unwrap_or(Ok(&[]));
        take(present(sampler, "sampler")?, &|stack| {
            for profdata_frame { name, file, line, start_line } in frames.unwrap_or_default() {
                stack.push(
                    Frame::new(&name.or_empty())
                        .at(&file.or_empty(), *line)
                        .starting_at(*start_line),
                );
            }
        });
        frames.map(drop)
    })
}

/// Starts to sample `rate` times a second, with `PROFDATA_SAMPLE_` options.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_sampler_new(
    profiler: Option<&profdata_profiler>,
    rate: u32,
    options: u32,
    sampler: Option<&mut MaybeUninit<*mut profdata_sampler>>,
) -> profdata_status {
    give(sampler, || {
        let mut sampling = match options & !PROFDATA_SAMPLE_OWN_TIMER {
            PROFDATA_SAMPLE_WALL => Sampling::wall(rate),
            PROFDATA_SAMPLE_CPU => Sampling::cpu(rate),
            _ => return Err(fail(PROFDATA_ERROR_ID, format_args!("unknown options {options}"))),
        };
        if options & PROFDATA_SAMPLE_OWN_TIMER != 0 {
            sampling = sampling.with_own_timer();
        }
        let sampler = present(profiler, "profiler")?.0.sampler(sampling).map_err(failed)?;
        let ticker = sampler.ticker();
        Ok(profdata_sampler(sampler, ticker))
    })
}

/// Gives the flag to poll with `PROFDATA_IS_DUE`. It lasts as long as the sampler.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_sampler_flag(
    sampler: Option<&profdata_sampler>,
    flag: Option<&mut MaybeUninit<*const AtomicU64>>,
) -> profdata_status {
    call(|| {
        present(flag, "flag")?.write(present(sampler, "sampler")?.1.flag());
        Ok(())
    })
}

/// Charges the time since the last sample to a stack of `count` frames, outermost first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_sampler_sample(
    sampler: Option<&mut profdata_sampler>,
    frames: *const profdata_frame,
    count: usize,
) -> profdata_status {
    // SAFETY: the caller gives `count` frames.
    unsafe { sample(sampler, (frames, count), |it, walk| it.0.sample(walk)) }
}

/// Says that the VM is idle, or leaves this thread.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_sampler_pause(
    sampler: Option<&mut profdata_sampler>,
) -> profdata_status {
    call(|| present(sampler, "sampler").map(|sampler| sampler.0.pause()))
}

/// Says that the VM runs again, on this thread.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_sampler_resume(
    sampler: Option<&mut profdata_sampler>,
) -> profdata_status {
    call(|| present(sampler, "sampler").map(|sampler| sampler.0.resume()))
}

/// Makes a ticker for a timer of the runtime's own.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_ticker_new(
    sampler: Option<&profdata_sampler>,
    ticker: Option<&mut MaybeUninit<*mut profdata_ticker>>,
) -> profdata_status {
    give(ticker, || Ok(profdata_ticker(present(sampler, "sampler")?.0.ticker())))
}

/// Makes a sample due. Any thread may call it, and with a ticker that is not null, so may a signal
/// handler.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_ticker_tick(ticker: Option<&profdata_ticker>) -> profdata_status {
    call(|| present(ticker, "ticker").map(|ticker| ticker.0.tick()))
}

/// Starts to sample allocations, once in `period` bytes on average.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_allocation_sampler_new(
    profiler: Option<&profdata_profiler>,
    period: u32,
    sampler: Option<&mut MaybeUninit<*mut profdata_allocation_sampler>>,
) -> profdata_status {
    give(sampler, || {
        let sampler = present(profiler, "profiler")?.0.allocation_sampler(period);
        sampler.map(profdata_allocation_sampler).map_err(failed)
    })
}

/// Counts an allocation, and says whether to call `profdata_allocation_sampler_sample` for it.
#[unsafe(no_mangle)]
pub extern "C" fn profdata_allocation_sampler_count(
    sampler: Option<&mut profdata_allocation_sampler>,
    bytes: usize,
    is_chosen: Option<&mut MaybeUninit<bool>>,
) -> profdata_status {
    call(|| {
        let out = present(is_chosen, "is_chosen")?.write(false);
        *out = present(sampler, "sampler")?.0.count(bytes);
        Ok(())
    })
}

/// Charges what was chosen since the last sample to a stack of `count` frames, outermost first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profdata_allocation_sampler_sample(
    sampler: Option<&mut profdata_allocation_sampler>,
    frames: *const profdata_frame,
    count: usize,
) -> profdata_status {
    // SAFETY: the caller gives `count` frames.
    unsafe { sample(sampler, (frames, count), |it, walk| it.0.sample(walk)) }
}
