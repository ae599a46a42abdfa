"""Records two real libraries: as released, with shifted lines, refactored, and slowed."""

from __future__ import annotations

import random
import shutil
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from measure import output_of
from peers import require

ROUNDS = 16
UNCHANGED = ("same", "refactor")


@dataclass(frozen=True)
class Edit:
    """Replaces each `old` in a file. In `new`, `{}` stands for `old`."""

    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Library:
    name: str
    package: str
    comment: str
    workload: str
    variants: dict[str, list[Edit]]
    """The refactoring, and a slowdown of each function that is a key."""


JINJA = Library(
    "jinja",
    "jinja2==3.1.6",
    "#",
    '''
import jinja2
TEXT = """{% macro row(u) %}<td>{{ u.name|title }}</td><td>{{ u.tags|join(', ') }}</td>
{% endmacro %}{% for u in users if u.id % 7 %}{{ row(u) }}
{% if u.id > 3 and u.name %}{{ "%05d"|format(u.id) }}{% else %}-{% endif %}{% endfor %}"""
USERS = [{"id": i, "name": f"user {i}", "tags": ["a", "<b>"]} for i in range(40)]
for _ in range(30):
    jinja2.Environment(autoescape=True).from_string(TEXT * 3).render(users=USERS)
''',
    {
        "refactor": [
            Edit("jinja2/nodes.py", "iter_fields", "named_fields"),
            Edit("jinja2/visitor.py", "iter_fields", "named_fields"),
            Edit(
                "jinja2/lexer.py",
                "        for lineno, token, value_str in stream:",
                "        return self._convert(stream, name, filename)\n\n"
                "    def _convert(self, stream, name, filename):\n{}",
            ),
        ],
        "_invoke": [
            Edit(
                "jinja2/runtime.py",
                "        rv = self._func(*arguments)",
                "        if arguments[0]['id'] % 2:\n            self._func(*arguments)\n{}",
            )
        ],
        "wrap": [
            Edit(
                "jinja2/lexer.py",
                "            value: t.Any = value_str",
                "            sorted({c.lower() for c in value_str + token})\n{}",
            )
        ],
        "iter_child_nodes": [
            Edit(
                "jinja2/nodes.py",
                "        for _, item in self.iter_fields(",
                "        dict(self.iter_fields())\n{}",
            )
        ],
    },
)

MARKED = Library(
    "marked",
    "marked@12.0.2",
    "//",
    """
const { marked } = require('./marked.cjs');
const text = require('fs').readFileSync('text.md', 'utf8');
for (let i = 0; i < 40; i++) marked.parse(text);
""",
    {
        "refactor": [
            Edit("marked.cjs", "inlineText(", "plainText("),
            Edit(
                "marked.cjs",
                "            let bull = cap[1].trim();",
                "            return this.listItems(src, cap);\n        }\n    }\n"
                "    listItems(src, cap) {\n        if (cap) {\n{}",
            ),
        ],
        "inlineText": [
            Edit(
                "marked.cjs",
                "        const cap = this.rules.inline.text.exec(src);",
                "        if (!this.rules.inline.text.test(src)) return;\n{}",
            )
        ],
        "list": [
            Edit(
                "marked.cjs",
                "            let bull = cap[1].trim();",
                "            this.lines = src.slice(0, 60000).split('\\n')"
                ".map((s) => s.trim());\n{}",
            )
        ],
        "inlineTokens": [
            Edit(
                "marked.cjs",
                "        let maskedSrc = src;",
                "        let sum = 0;\n"
                "        for (const c of src + src) sum += c.codePointAt(0);\n"
                "        this.sum = sum;\n{}",
            )
        ],
    },
)
LIBRARIES = [JINJA, MARKED]


def install(library: Library, folder: Path) -> None:
    """Puts the library and its workload, `work`, into a folder."""
    folder.mkdir()
    if library is JINJA:
        output_of([sys.executable, "-m", "pip", "install", "--target", folder, library.package])
    else:
        require("npm")
        output_of(["npm", "pack", library.package, "--pack-destination", folder])
        with tarfile.open(next(folder.glob("*.tgz"))) as archive:
            archive.extractall(folder, filter="data")
        shutil.copy(folder / "package/lib/marked.cjs", folder)
        docs = sorted((Path(__file__).parent.parent / "docs").glob("*.md"))
        (folder / "text.md").write_text("\n".join(file.read_text() for file in docs))
    (folder / "work").write_text(library.workload)


def edit(library: Library, variant: str, folder: Path) -> None:
    edits = library.variants.get(variant, [])
    for each in edits:
        text = (folder / each.file).read_text()
        if each.old not in text:
            raise ValueError(f"{each.file} lacks {each.old!r}")
        (folder / each.file).write_text(text.replace(each.old, each.new.replace("{}", each.old)))
    if variant == "same":
        for file in {each.file for edits in library.variants.values() for each in edits}:
            (folder / file).write_text(f"{library.comment}\n" * 3 + (folder / file).read_text())


def run(library: Library, folder: Path, output: Path) -> None:
    if library is JINJA:
        command = [sys.executable, "-S", "-m", "cProfile", "-o", str(output), "work"]
    else:
        names = [f"--cpu-prof-dir={output.parent}", f"--cpu-prof-name={output.name}"]
        command = ["node", "--cpu-prof", "--cpu-prof-interval=200", *names, "work"]
    # Without cached bytecode, Python would compile each edited file in every run.
    output_of(["env", "-u", "PYTHONDONTWRITEBYTECODE", "-C", folder, *command])


def record(library: Library, folder: Path, scratch: Path) -> None:
    """Writes `ROUND-VARIANT` files. The variants take turns, so that drift hits all alike."""
    variants, released = ["base", "same", *library.variants], scratch / library.name
    install(library, released)
    folder.mkdir(parents=True)
    for variant in variants:
        copy = Path(shutil.copytree(released, scratch / f"{library.name}-{variant}"))
        edit(library, variant, copy)
        run(library, copy, scratch / "warm-up")
    for number in range(ROUNDS):
        for variant in random.sample(variants, len(variants)):
            run(library, scratch / f"{library.name}-{variant}", folder / f"{number}-{variant}")
