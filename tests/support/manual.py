"""The manual's pages, and the fenced blocks and commands in them."""

import re
import shlex
from typing import NamedTuple

from support.data import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("[cd]*s/*.md")])
FENCE = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.DOTALL | re.MULTILINE)
SHORT_SEARCH = ["--generations=1", "--population=2", "--episodes=8", "--duration=300"]


class Block(NamedTuple):
    language: str
    title: str  # the file that it is saved as, or that it changes
    text: str

    def commands(self):
        if self.language in ("sh", "console"):
            for line in self.text.replace("\\\n", " ").splitlines():
                yield from filter(None, (shlex.split(c, comments=True) for c in line.split("&&")))

    def save(self, folder):
        (folder / self.title).parent.mkdir(parents=True, exist_ok=True)
        (folder / self.title).write_text(self.text, encoding="utf-8")


def blocks_in(text):
    return list(map(Block._make, FENCE.findall(text)))
