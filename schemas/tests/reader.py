"""A reader of profdata files that follows format.md, to show that the page is enough."""

import struct
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, islice
from typing import NamedTuple, TypeVar

import xxhash
import zstandard

T = TypeVar("T")

MAGIC = b"\x89PRFDAT\n"
HEADER = struct.Struct("<8sHBBHHQQII")
MAX_LENGTH = 2**30
MAX_EXPANSION = 32
STRINGS, METRICS, TABLE, FRAMES, LABELS, TREE, COVERAGE, RUN, SOURCES, ESTIMATES = range(1, 11)
EDGES, LISTINGS, DIRECTORY, BLOCKS = range(11, 15)
TABLE_MODES = (
    "none",
    "bytecode",
    "bytecode-pairs",
    "statement",
    "typecheck",
    "time-summary",
    "heap-summary-allocated",
    "heap-summary-retained",
    "counters",
)
TREE_MODES = ("time-flame", "heap-flame-allocated", "heap-flame-retained", "stacks")
MODES = (*TABLE_MODES, *TREE_MODES, "coverage")


class FormatError(ValueError):
    """The bytes break a rule of the format."""


class Metric(NamedTuple):
    name: str
    base_unit: str
    scale: int
    rule: str
    group: str
    rank: int


class Ratio(NamedTuple):
    name: str
    numerator: list[str]
    denominator: list[str]
    percent: bool


class Module(NamedTuple):
    path: str = ""
    build_id: str = ""
    start: int = 0
    limit: int = 0
    file_offset: int = 0


class Frame(NamedTuple):
    name: str = ""
    system_name: str = ""
    file: str = ""
    start_line: int = 0
    line_offset: int = 0
    column: int = 0
    module: Module = Module()
    address: int = 0
    flags: int = 0


class Stack(NamedTuple):
    frames: tuple[Frame, ...]
    labels: tuple[tuple[str, str, int | None], ...]


class Edge(NamedTuple):
    """A frame is None where the section has no caller, or has frame 0."""

    caller: Frame | None
    callee: Frame | None
    labels: int


class CoverageItem(NamedTuple):
    path: str
    kind: str
    name: str = ""
    line: int = 0
    column: int = 0
    end_line: int = 0
    end_column: int = 0
    block: str = ""
    branch: str = ""
    evaluated: bool = False
    statements: int = 0
    covers_lines: bool = False
    fact: int = 0


Key = tuple[str, str] | Stack | Edge | CoverageItem


class Metadata(NamedTuple):
    runs: int
    producers: list[str]
    labels: dict[str, str]
    default_metric: str | None
    start: int | None
    duration: int | None
    period: tuple[int, str, str] | None


@dataclass
class Run:
    """One Run section. Each row is a key and its unscaled values by metric name."""

    mode: str
    source: str | None
    metadata: Metadata
    metrics: list[Metric]
    ratios: list[Ratio]
    rows: list[tuple[Key, dict[str, int]]]
    has_estimated_paths: bool = False


def require(condition: bool, problem: str) -> None:
    if not condition:
        raise FormatError(problem)


def to_signed(value: int) -> int:
    return -(value + 1) // 2 if value % 2 else value // 2


class Cursor:
    """Reads values from the front of some bytes."""

    def __init__(self, data: bytes, version: int = 2) -> None:
        self.data = data
        self.version = version
        self.position = 0

    def at_end(self) -> bool:
        return self.position == len(self.data)

    def take(self, length: int) -> bytes:
        start = self.position
        self.position += length
        require(self.position <= len(self.data), "truncated")
        return self.data[start : self.position]

    def byte(self) -> int:
        return self.take(1)[0]

    def flag(self) -> bool:
        value = self.byte()
        require(value <= 1, "bad bool")
        return value == 1

    def unsigned(self) -> int:
        first = self.byte()
        require(first <= 253, "bad integer")
        return first if first < 251 else int.from_bytes(self.take(2 << (first - 251)), "little")

    def signed(self) -> int:
        return to_signed(self.unsigned())

    def blob(self) -> bytes:
        return self.take(self.unsigned())

    def text(self) -> str:
        return self.blob().decode()

    def string(self, strings: list[str]) -> str:
        return strings[self.unsigned()]

    def many(self, item: Callable[[], T]) -> list[T]:
        return [item() for _ in range(self.unsigned())]

    def numbers(self) -> list[int]:
        return self.many(self.unsigned)

    def long_list(self) -> list[int]:
        if self.version == 1:
            return self.numbers()
        width, planes = self.byte(), self.blob()
        require(1 <= width <= 8 and len(planes) % width == 0, "uneven planes")
        count = len(planes) // width
        numbers = [int.from_bytes(planes[at::count], "little") for at in range(count)]
        position = -1
        for gap, high in self.many(lambda: (self.unsigned(), self.unsigned())):
            position += 1 + gap
            numbers[position] += high * 256**width
        return numbers

    def pieces(self) -> list[bytes]:
        lengths, joined = self.long_list(), Cursor(self.blob())
        pieces = [joined.take(length) for length in lengths]
        require(joined.at_end(), "bytes beyond the last piece")
        return pieces

    def optional(self, item: Callable[[], T]) -> T | None:
        return item() if self.flag() else None


def from_gaps(gaps: Iterable[int]) -> list[int]:
    return [total + index for index, total in enumerate(accumulate(gaps))]


def read_strings(data: Cursor) -> list[str]:
    if data.version == 1:
        return ["", *(text.decode() for text in data.pieces())]
    strings = [b""]
    for prefix, suffix in zip(data.blob(), data.pieces(), strict=True):
        require(prefix <= min(len(strings[-1]), 16 * (len(suffix) + 1)), "prefix too long")
        strings.append(strings[-1][:prefix] + suffix)
    return [text.decode() for text in strings]


def read_metric(data: Cursor) -> Metric:
    name, base_unit, scale = data.text(), data.text(), data.byte()
    rule = ("sum", "max", "min")[data.unsigned()]
    require(scale <= 18, "scale too large")
    return Metric(name, base_unit, scale, rule, data.text(), data.unsigned())


def read_ratio(data: Cursor) -> Ratio:
    return Ratio(data.text(), data.many(data.text), data.many(data.text), data.flag())


def read_table(data: Cursor, strings: list[str]) -> list[Key]:
    pairs = zip(accumulate(data.long_list()), data.long_list(), strict=True)
    return [(strings[first], strings[second]) for first, second in pairs]


def read_frames(data: Cursor, strings: list[str]) -> list[Frame]:
    def string() -> str:
        return data.string(strings)

    def module() -> Module:
        return Module(string(), string(), data.unsigned(), data.unsigned(), data.unsigned())

    modules = [Module(), *data.many(module)]
    fields = zip(
        [strings[number] for number in accumulate(data.long_list())],
        [strings[number] for number in data.long_list()],
        [strings[number] for number in data.long_list()],
        data.long_list(),
        map(to_signed, data.long_list()),
        data.long_list(),
        [modules[number] for number in data.long_list()],
        data.long_list(),
        data.long_list(),
        strict=True,
    )
    return [Frame(), *(Frame(*frame) for frame in fields)]


def read_tree(data: Cursor, frames: list[Frame], labels: Cursor, strings: list[str]) -> list[Key]:
    def label() -> tuple[str, str, int | None]:
        return labels.string(strings), labels.string(strings), labels.optional(labels.signed)

    label_sets = [(), *labels.many(lambda: tuple(labels.many(label)))]
    callee_counts, callee_gaps = data.long_list(), iter(data.long_list())
    callees = [from_gaps(islice(callee_gaps, count)) for count in callee_counts]
    child_counts, position_gaps, extra_rows, row_labels = (data.long_list() for _ in range(4))
    require(len(callees) == len(frames), "callee lists do not match the frames")
    require(len(child_counts) == len(extra_rows) == len(position_gaps) + 1, "uneven node lists")

    stacks: list[tuple[Frame, ...]] = [()] * extra_rows[0]
    # Parents that await a child: stack, frame, children left, and the last child's position.
    parents: list[tuple[tuple[Frame, ...], int, int, int]] = []
    if child_counts[0]:
        parents.append(((), 0, child_counts[0], -1))
    for node, gap in enumerate(position_gaps, start=1):
        parent_stack, parent_frame, children_left, position = parents.pop()
        position += 1 + gap
        if children_left > 1:
            parents.append((parent_stack, parent_frame, children_left - 1, position))
        frame = callees[parent_frame][position]
        stack = (*parent_stack, frames[frame])
        stacks += [stack] * (extra_rows[node] + (child_counts[node] == 0))
        if child_counts[node]:
            parents.append((stack, frame, child_counts[node], -1))
    require(not parents, "missing nodes")
    rows = zip(stacks, row_labels, strict=True)
    return [Stack(stack, label_sets[number]) for stack, number in rows]


def read_edges(data: Cursor, frames: list[Frame]) -> list[Key]:
    known = [None, *frames[1:]]
    callers = [[None, *known][number] for number in accumulate(data.long_list())]
    rows = zip(callers, data.long_list(), data.long_list(), strict=True)
    return [Edge(caller, known[callee], labels) for caller, callee, labels in rows]


def read_block(
    block: tuple[bytes, ...], shared: list[str], evaluated: Iterator[bool]
) -> Iterator[CoverageItem]:
    text, lines, data = map(Cursor, block)
    own = ["", *(text.take(length).decode() for length in data.numbers())]

    def name() -> str:
        number, is_shared = divmod(data.unsigned(), 2)
        return (shared if is_shared else own)[number]

    def on_lines(kind: str) -> list[CoverageItem]:
        items = [CoverageItem(path, kind, line=line) for line in accumulate(data.numbers())]
        require(data.unsigned() == len(items), "uneven lists")
        return items

    path = name()
    yield from (CoverageItem(path, "line", line=line) for line in accumulate(lines.numbers()))
    yield from (CoverageItem(path, "function", function) for function in data.many(name))
    for _ in range(data.unsigned()):
        yield CoverageItem(
            path, "function lines", name(), data.unsigned(), end_line=data.unsigned()
        )
    for item in on_lines("branch"):
        yield item._replace(block=name(), branch=name(), evaluated=next(evaluated))
    for item in on_lines("span"):
        yield read_span(data, item)
    for item in on_lines("fact"):
        yield item._replace(fact=data.unsigned(), name=name())
    require(text.at_end() and lines.at_end() and data.at_end(), "bytes left in a block")


def read_span(data: Cursor, item: CoverageItem) -> CoverageItem:
    return item._replace(
        column=data.unsigned(),
        end_line=item.line + data.signed(),
        end_column=data.unsigned(),
        statements=data.unsigned(),
        covers_lines=data.flag(),
    )


def read_blocks(data: Cursor, directory: Cursor, shared: list[str], payload: bytes) -> list[Key]:
    """`payload` is that of the Strings section, which holds `shared`."""

    def digest(content: bytes) -> bytes:
        return xxhash.xxh3_128_intdigest(content).to_bytes(16, "little")

    blocks = list(zip(data.pieces(), data.pieces(), data.pieces(), strict=True))
    each, stated, bits = directory.unsigned(), directory.blob(), directory.blob()
    actual = b""
    for start in range(0, len(blocks), each) if stated else []:
        pieces = [piece for block in blocks[start : start + each] for piece in block]
        actual += digest(b"".join(map(digest, [payload, *pieces])))
    require(actual == stated, "wrong fingerprints")
    evaluated = (bool(byte >> bit & 1) for byte in bits for bit in range(8))
    return [item for block in blocks for item in read_block(block, shared, evaluated)]


def read_coverage_file(data: Cursor, strings: list[str], has_facts: bool) -> Iterator[CoverageItem]:
    path, line = data.string(strings), 0
    for _ in range(data.unsigned()):
        kind = ("line", "function", "function lines", "branch", "span")[data.unsigned()]
        if kind == "function":
            yield CoverageItem(path, kind, data.string(strings))
        elif kind == "function lines":
            name = data.string(strings)
            yield CoverageItem(path, kind, name, line=data.unsigned(), end_line=data.unsigned())
        else:
            line += data.signed()
            item = CoverageItem(path, kind, line=line)
            if kind == "branch":
                block, branch = data.string(strings), data.string(strings)
                item = item._replace(block=block, branch=branch, evaluated=data.flag())
            elif kind == "span":
                item = read_span(data, item)
            yield item
    for _ in range(data.unsigned() if has_facts else 0):
        fact, line = data.unsigned(), data.unsigned()
        yield CoverageItem(path, "fact", data.string(strings), line=line, fact=fact)


def read_listings(data: Cursor) -> list[list[int]]:
    """The rows that each run lists."""
    bounds = [list(accumulate(lengths)) for lengths in data.many(data.numbers)]
    listings = [
        [row for start, end in zip(it[::2], it[1::2], strict=True) for row in range(start, end)]
        for it in bounds
    ]
    return [listings[number] for number in data.numbers()]


def read_run(
    data: Cursor,
    mode: str,
    metrics: list[Metric],
    ratios: list[Ratio],
    keys: list[Key],
    listed: list[int],
) -> Run:
    source = data.optional(data.text)
    metadata = Metadata(
        runs=data.unsigned(),
        producers=data.many(data.text),
        labels=dict(data.many(lambda: (data.text(), data.text()))),
        default_metric=data.optional(data.text),
        start=data.optional(data.signed),
        duration=data.optional(data.unsigned),
        period=data.optional(lambda: (data.signed(), data.text(), data.text())),
    )
    valued = from_gaps(data.long_list())
    rows: list[tuple[Key, dict[str, int]]] = [(keys[row], {}) for row in valued]
    for _ in range(data.unsigned()):
        metric, factor = metrics[data.unsigned()], data.signed()
        for (_, values), stored in zip(rows, map(to_signed, data.long_list()), strict=True):
            value = factor * stored
            require(-(2**63) <= value < 2**63, "value beyond 64 bits")
            values[metric.name] = value % 2**64 if mode == "coverage" else value
    rows += [(keys[row], {metrics[0].name: 0}) for row in sorted({*listed} - {*valued})]
    return Run(mode, source, metadata, metrics, ratios, rows)


def read_body(body: Cursor, mode: str) -> list[Run]:
    sections: dict[int, list[Cursor]] = {}
    while not body.at_end():
        tag, required, payload = body.unsigned(), body.flag(), body.blob()
        if STRINGS <= tag <= (LISTINGS if body.version == 1 else BLOCKS):
            sections.setdefault(tag, []).append(Cursor(payload, body.version))
        else:
            require(not required, f"unknown required section {tag}")

    def only(tag: int) -> Cursor:
        require(len(sections.get(tag, [])) == 1, f"section {tag} must occur once")
        return sections[tag][0]

    strings = read_strings(only(STRINGS))
    metrics = only(METRICS).many(lambda: read_metric(only(METRICS)))
    ratios = only(METRICS).many(lambda: read_ratio(only(METRICS)))
    if mode in TABLE_MODES:
        keys = read_table(only(TABLE), strings)
    elif mode in TREE_MODES:
        frames = read_frames(only(FRAMES), strings)
        keys = read_tree(only(TREE), frames, only(LABELS), strings)
        keys += read_edges(only(EDGES), frames) if EDGES in sections else []
    elif body.version > 1:
        keys = read_blocks(only(BLOCKS), only(DIRECTORY), strings, only(STRINGS).data)
    else:
        keys = []
        files = only(SOURCES if SOURCES in sections else COVERAGE)
        for _ in range(files.unsigned()):
            keys += read_coverage_file(files, strings, SOURCES in sections)
    require(RUN in sections, "no run")
    listed = read_listings(only(LISTINGS)) if LISTINGS in sections else [[]] * len(sections[RUN])
    runs = [
        read_run(data, mode, metrics, ratios, keys, rows)
        for data, rows in zip(sections[RUN], listed, strict=True)
    ]
    for number in from_gaps(only(ESTIMATES).numbers()) if ESTIMATES in sections else []:
        runs[number] = replace(runs[number], has_estimated_paths=True)
    for tag, payloads in sections.items():
        require(all(data.at_end() for data in payloads), f"bytes left in section {tag}")
    return runs


def decompress(stored: bytes, length: int) -> bytes:
    # One byte too many is enough to tell that the header understates the length.
    with zstandard.ZstdDecompressor().stream_reader(stored, read_across_frames=True) as stream:
        return stream.read(length + 1)


def read(contents: bytes) -> list[Run]:
    """Returns the runs of a file, unmerged and in stored order, or raises FormatError."""
    file = Cursor(contents)
    runs: list[Run] = []
    next_index = group_size = 0
    while not group_size or next_index or not file.at_end():
        header = file.take(HEADER.size)
        fields = HEADER.unpack(header)
        magic, version, mode, codec, index, count, stored_length, length, crc, header_crc = fields
        require(magic == MAGIC, "bad magic")
        require(zlib.crc32(header[:-4]) == header_crc, "bad header checksum")
        require(version in (1, 2) and codec <= 1, "from a later release")
        require(max(stored_length, length) <= MAX_LENGTH, "body too long")
        require(length <= MAX_EXPANSION * (HEADER.size + stored_length), "body expands too much")
        if index == 0:
            group_size = count
        require(index == next_index and index < count == group_size, "broken group")
        next_index = (index + 1) % count
        stored = file.take(stored_length)
        require(zlib.crc32(stored) == crc, "bad body checksum")
        if mode >= len(MODES):
            continue
        try:
            body = decompress(stored, length) if codec else stored
            require(len(body) == length, "wrong decompressed length")
            runs += read_body(Cursor(body, version), MODES[mode])
        except (IndexError, ValueError, zstandard.ZstdError) as error:
            raise FormatError(f"bad body: {error}") from error
    require(bool(runs), "from a later release")
    return runs
