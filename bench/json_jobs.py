"""Large JSON profiles, beside Node doing no more than to read and parse them."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from typing import TextIO

from answers import expect, shown, totals
from harness import Bench

PARSE = "JSON.parse(require('fs').readFileSync(process.argv[1], 'utf8'))"
FUNCTIONS = 3_000
BLOCK = 100_000

Totals = dict[str, int]


def joined(items: Iterable[object]) -> str:
    return ",".join(map(str, items))


def parents(rng: random.Random, count: int) -> list[int]:
    """A call tree some 20 deep, as the parent of each node. Node 0 is the root."""
    return [0] + [rng.randrange(node // 3, node) for node in range(1, count)]


def hot(rng: random.Random, nodes: int) -> list[int]:
    """A block of samples, of which a few nodes have most."""
    ranked = rng.sample(range(1, nodes), nodes - 1)
    return rng.choices(ranked, [1 / rank for rank in range(1, nodes)], k=BLOCK)


def deltas(rng: random.Random) -> list[int]:
    """A block of microseconds between samples. As in V8's, a few go back."""
    return [-3 if at % 5_000 == 99 else rng.randrange(1_000, 1_200) for at in range(BLOCK)]


def call_frame(rng: random.Random, node: int) -> str:
    function = rng.randrange(FUNCTIONS)
    name, script = f"handleRequest{function}" if node else "(root)", function // 20
    return (
        f'"callFrame":{{"functionName":"{name}","scriptId":"{script}",'
        f'"url":"file:///srv/app/node_modules/package{script}/lib/index.js",'
        f'"lineNumber":{function % 900},"columnNumber":{function % 40}}}'
    )


def cpuprofile(out: TextIO, rng: random.Random) -> Totals:
    """As `node --cpu-prof` writes it."""
    tree, blocks = parents(rng, 100_000), 75
    children: list[list[int]] = [[] for _ in tree]
    for node, parent in enumerate(tree[1:], 1):
        children[parent].append(node + 1)
    nodes = (
        f'{{"id":{node + 1},{call_frame(rng, node)},"hitCount":{rng.randrange(9)}'
        + (f',"children":[{joined(own)}]}}' if own else "}")
        for node, own in enumerate(children)
    )
    samples, steps = joined(node + 1 for node in hot(rng, len(tree))), deltas(rng)
    length = blocks * sum(steps)
    out.write(f'{{"nodes":[{joined(nodes)}],"startTime":5000,"endTime":{5000 + length},')
    out.write(f'"samples":[{joined([samples] * blocks)}],')
    out.write(f'"timeDeltas":[{joined([joined(steps)] * blocks)}]}}')
    return {"time": 1000 * (length - steps[0]), "samples": blocks * BLOCK}


def spans(out: TextIO, rng: random.Random) -> Totals:
    """Chrome's complete events, of tasks on eight threads."""
    tree = parents(rng, 2_000)
    names = [f"Scheduler::RunStep{rng.randrange(FUNCTIONS)}" for _ in tree]
    arguments = ["{}", "{}", '{"data":{"frame":"8F2A61C07D","type":"timer","id":41}}']
    clock, total, comma = 2_309_853_092, 0, ""
    out.write('{"traceEvents":[')
    for _ in range(55_000):
        path, thread = [rng.randrange(1, len(tree))], 24_972 + rng.randrange(8)
        while path[-1]:
            path.append(tree[path[-1]])
        length = 2 * len(path) + rng.randrange(1, 900)
        for depth, node in enumerate(reversed(path)):
            out.write(
                f'{comma}{{"args":{arguments[node % 3]},"cat":"devtools.timeline",'
                f'"dur":{length - 2 * depth},"name":"{names[node]}","ph":"X","pid":24972,'
                f'"tdur":{length // 2},"tid":{thread},"ts":{clock + depth},"tts":{total}}}'
            )
            comma = ",\n"
        clock, total = clock + length + 5, total + length
    out.write("]}")
    return {"time": 1000 * total}


def chunks(out: TextIO, rng: random.Random) -> Totals:
    """DevTools' `ProfileChunk` events, each with 100 samples and the nodes that are new."""
    tree, count = parents(rng, 100_000), 55_000
    samples, steps = [node + 1 for node in hot(rng, len(tree))], deltas(rng)
    lines = joined(rng.randrange(900) for _ in range(100))
    parts = [
        f'"samples":[{joined(samples[at : at + 100])}]}},"lines":[{lines}],'
        f'"timeDeltas":[{joined(steps[at : at + 100])}]'
        for at in range(0, BLOCK, 100)
    ]
    event = '"cat":"disabled-by-default-v8.cpu_profiler","id":"0x1","ph":"P","pid":7,"tid":7'
    out.write('{"traceEvents":[{"args":{"data":{"startTime":0}},')
    out.write(f'{event},"name":"Profile","ts":0}}')
    for chunk in range(count):
        nodes = joined(
            f'{{{call_frame(rng, node)},"id":{node + 1}'
            + (f',"parent":{tree[node] + 1}}}' if node else "}")
            for node in range(4 * chunk, min(4 * chunk + 4, len(tree)))
        )
        listed = f'"nodes":[{nodes}],' if nodes else ""
        out.write(f',\n{{"args":{{"data":{{"cpuProfile":{{{listed}{parts[chunk % len(parts)]}}}}},')
        out.write(f'{event},"name":"ProfileChunk","ts":{110_000 * (chunk + 1)}}}')
    out.write("]}")
    return {"time": 1000 * (count // len(parts) * sum(steps) - steps[0]), "samples": 100 * count}


def speedscope(out: TextIO, rng: random.Random) -> Totals:
    """As py-spy writes it: a profile of whole stacks for each thread."""
    stacks, threads = ["0"], 12
    for parent in parents(rng, 20_000)[1:]:
        stacks.append(f"{stacks[parent]},{rng.randrange(FUNCTIONS)}")
    samples = joined(f"[{stacks[node]}]" for node in hot(rng, len(stacks)))
    profiles = (
        f'{{"type":"sampled","name":"Thread {thread}","unit":"seconds","startValue":0.0,'
        f'"endValue":1000.0,"samples":[{samples}],"weights":[{joined([0.01] * BLOCK)}]}}'
        for thread in range(threads)
    )
    frames = (
        f'{{"name":"step{frame}","file":"/srv/app/part{frame // 20}.py","line":{frame},"col":null}}'
        for frame in range(FUNCTIONS)
    )
    out.write(f'{{"profiles":[{joined(profiles)}],"shared":{{"frames":[{joined(frames)}]}}}}')
    return {"time": threads * BLOCK * 10_000_000}


FILES: dict[str, Callable[[TextIO, random.Random], Totals]] = {
    "cpuprofile": cpuprofile,
    "trace of spans": spans,
    "trace of samples": chunks,
    "speedscope file": speedscope,
}


def large_json(bench: Bench) -> None:
    path = bench.scratch / "large.json"
    for name, write in FILES.items():
        with path.open("w", encoding="utf-8") as out:
            wanted = write(out, random.Random(bench.inputs.seed))
        expect(f"totals of the {name}", totals(shown(bench.profdata(), path)), wanted)
        costs = bench.time(
            ours=bench.profdata("show", path),
            peer=["node", "-e", PARSE, path],
            floor=["wc", "-l", path],
        )
        bench.report(f"show a large {name}", "JSON.parse", costs)
    path.unlink()


JOBS = [large_json]
