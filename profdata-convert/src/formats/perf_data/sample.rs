//! The fields of a sample, which the attributes of its event choose. See `perf_event_open(2)`.

use crate::formats::bytes::Bytes;

const IP: u64 = 1;
const THREAD: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDRESS: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALL_CHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCHES: u64 = 1 << 11;
const REGISTERS: u64 = 1 << 12;
const STACK: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;

const HAS_FREQUENCY: u64 = 1 << 10;
/// Other records end in a sample's thread, time and ids.
const HAS_TRAILERS: u64 = 1 << 18;

const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

const READ_TIMES: u64 = 0b11;
const READ_ID: u64 = 1 << 2;
const READ_GROUP: u64 = 1 << 3;
const READ_LOST: u64 = 1 << 4;

#[derive(Clone, Copy)]
pub struct Layout {
    kind: u32,
    config: u64,
    period: u64,
    fields: u64,
    read_format: u64,
    flags: u64,
    branches: u64,
    pub register_mask: u64,
}

#[derive(Default)]
pub struct Sample<'a> {
    pub address: Option<u64>,
    /// Its process and its thread.
    pub task: Option<(u32, u32)>,
    pub period: u64,
    /// With `:S`, the running totals of a group's events.
    totals: (&'a [[u8; 8]], usize),
    pub call_chain: &'a [[u8; 8]],
    /// In user space. `None` for a kernel thread, and empty for a 32-bit process.
    pub registers: Option<&'a [[u8; 8]]>,
    pub stack: &'a [u8],
}

impl Sample<'_> {
    /// Each id with its total.
    pub fn totals(&self) -> impl ExactSizeIterator<Item = (u64, u64)> {
        let each = self.totals.0.chunks_exact(self.totals.1.max(2));
        each.map(|entry| (u64::from_le_bytes(entry[1]), u64::from_le_bytes(entry[0])))
    }
}

impl Layout {
    pub fn new(attributes: &[u8]) -> Option<Layout> {
        // Later kernels added fields, which are 0 where they are absent.
        let word = |offset| Bytes::at(attributes, offset).and_then(|mut it| it.u64());
        Some(Layout {
            kind: word(0)? as u32,
            config: word(8)?,
            period: word(16)?,
            fields: word(24)?,
            read_format: word(32)?,
            flags: word(40)?,
            branches: word(72).unwrap_or(0),
            register_mask: word(80).unwrap_or(0),
        })
    }

    /// For a recording that was cut before the names of its events.
    pub fn generic_name(&self) -> String {
        match (self.kind, self.config) {
            (0, 0) => "cycles".into(),
            (0, 1) => "instructions".into(),
            (1, 0) => "cpu-clock".into(),
            (1, 1) => "task-clock".into(),
            (kind, config) => format!("event {kind}.{config:#x}"),
        }
    }

    pub fn has_lbr_stacks(&self) -> bool {
        self.fields & BRANCHES != 0 && self.branches & BRANCH_CALL_STACK != 0
    }

    /// The field `wanted` of a record whose fields are these, if it has them.
    fn field(
        &self,
        wanted: u64,
        order: &[u64],
        word: impl Fn(usize) -> Option<u64>,
    ) -> Option<u64> {
        word(order.iter().filter(|&&field| self.fields & field != 0).position(|&it| it == wanted)?)
    }

    /// The id of a record's event, and its time. All of a file's events put the id in one place.
    pub fn id_and_time(&self, is_sample: bool, body: &[u8]) -> [Option<u64>; 2] {
        let id = if self.fields & IDENTIFIER != 0 { IDENTIFIER } else { ID };
        let word = |offset: usize| Bytes::at(body, offset as u64)?.u64();
        [id, TIME].map(|wanted| match is_sample {
            true => {
                self.field(wanted, &[IDENTIFIER, IP, THREAD, TIME, ADDRESS, ID], |at| word(8 * at))
            }
            false if self.flags & HAS_TRAILERS == 0 => None,
            false => self.field(wanted, &[IDENTIFIER, CPU, STREAM_ID, ID, TIME], |at| {
                word(body.len().checked_sub(8 * (at + 1))?)
            }),
        })
    }

    pub fn parse<'a>(&self, body: &'a [u8]) -> Option<Sample<'a>> {
        let (mut body, has) = (Bytes(body), |field| self.fields & field != 0);
        let mut words = [None; 9];
        let order = [IDENTIFIER, IP, THREAD, TIME, ADDRESS, ID, STREAM_ID, CPU, PERIOD];
        for (word, _) in words.iter_mut().zip(order).filter(|it| has(it.1)) {
            *word = Some(body.u64()?);
        }
        let [_, address, task, .., period] = words;
        let fixed = if self.flags & HAS_FREQUENCY == 0 { self.period } else { 1 };
        let task = task.map(|both| (both as u32, (both >> 32) as u32));
        let mut sample =
            Sample { address, task, period: period.unwrap_or(fixed), ..Sample::default() };
        if has(READ) {
            let count = |bits: u64| u64::from((self.read_format & bits).count_ones());
            let (times, size) = (count(READ_TIMES), 1 + count(READ_ID | READ_LOST));
            if count(READ_GROUP) == 0 {
                body.words(times + size)?;
            } else {
                let members = body.u64()?;
                body.words(times)?;
                let totals = body.words(members.checked_mul(size)?)?;
                sample.totals = (if count(READ_ID) == 1 { totals } else { &[] }, size as usize);
            }
        }
        if has(CALL_CHAIN) {
            sample.call_chain = body.u64().and_then(|depth| body.words(depth))?;
        }
        if has(RAW) {
            body.u32().and_then(|size| body.take(size.into()))?;
        }
        if has(BRANCHES) {
            let (count, with) = (body.u64()?, |bit| u64::from(self.branches & bit != 0));
            body.words(
                count.checked_mul(3 + with(BRANCH_COUNTERS))?.checked_add(with(BRANCH_INDEX))?,
            )?;
        }
        if has(REGISTERS)
            && let abi @ 1.. = body.u64()?
        {
            let registers = body.words(self.register_mask.count_ones().into())?;
            sample.registers = Some(if abi & 2 != 0 { registers } else { &[] });
        }
        if has(STACK)
            && let size @ 1.. = body.u64()?
        {
            let room = body.take(size)?;
            sample.stack = room.get(..usize::try_from(body.u64()?).ok()?)?;
        }
        Some(sample)
    }
}
