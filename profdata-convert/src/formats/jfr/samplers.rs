//! The kinds of events that have a stack and a cost.

use profdata_core::Mode;

/// The modes of a recording, in the order in which it lists them.
pub const MODES: [Mode; 4] =
    [Mode::TimeFlame, Mode::HeapFlameAllocated, Mode::HeapFlameRetained, Mode::Stacks];
pub const SAMPLERS: usize = Sampler::Park as usize + 1;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sampler {
    Execution,
    CpuTime,
    WallClock,
    Native,
    Allocation,
    Tlab,
    Malloc,
    LiveObject,
    OldObject,
    Lock,
    Park,
}

impl Sampler {
    /// Those that measure a mode's work, the preferred one first. A chunk gives only one of them.
    pub fn of_mode(mode: Mode) -> &'static [Sampler] {
        match mode {
            Mode::TimeFlame => &[Sampler::Execution, Sampler::CpuTime, Sampler::WallClock],
            Mode::HeapFlameAllocated => &[Sampler::Allocation, Sampler::Tlab, Sampler::Malloc],
            Mode::HeapFlameRetained => &[Sampler::LiveObject, Sampler::OldObject],
            Mode::Stacks => &[Sampler::Lock],
            _ => &[],
        }
    }

    /// The one that measures other work of the mode, and is read beside those.
    pub fn beside(mode: Mode) -> Option<Sampler> {
        match mode {
            Mode::TimeFlame => Some(Sampler::Native),
            Mode::Stacks => Some(Sampler::Park),
            _ => None,
        }
    }

    pub fn is_of(self, mode: Mode) -> bool {
        Sampler::of_mode(mode).contains(&self) || Sampler::beside(mode) == Some(self)
    }

    pub fn of_event(name: &str) -> Option<Sampler> {
        Some(match name {
            "jdk.ExecutionSample" => Sampler::Execution,
            "jdk.CPUTimeSample" => Sampler::CpuTime,
            "profiler.WallClockSample" => Sampler::WallClock,
            "jdk.NativeMethodSample" => Sampler::Native,
            "jdk.ObjectAllocationSample" => Sampler::Allocation,
            "jdk.ObjectAllocationInNewTLAB" | "jdk.ObjectAllocationOutsideTLAB" => Sampler::Tlab,
            "profiler.Malloc" => Sampler::Malloc,
            "profiler.LiveObject" => Sampler::LiveObject,
            "jdk.OldObjectSample" => Sampler::OldObject,
            "jdk.JavaMonitorEnter" | "profiler.NativeLock" => Sampler::Lock,
            "jdk.ThreadPark" => Sampler::Park,
            _ => return None,
        })
    }
}
