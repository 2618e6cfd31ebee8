"""What an atom is about, and the title that several have in common."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby

from teamlore.terms import count_unspaced, is_unspaced, major_terms, telling_terms, terms
from teamlore.v1.asset_pb2 import Asset
from teamlore.words import ATTRIBUTE_WORDS, CHORE_WORDS, PARTICLES

READ_LENGTH = 600
MOST_SUBJECTS = 24
TITLE_PARTS = 3
_LONGEST_NAME = 30  # of a longer one, a title takes only parts

# They frame a statement, whatever it is about.
_FRAMING = """
    actual already apply avoid because chosen correction decision directly ensure exist exists fixed full
    general go include including later longer note option pass passed past prefer rather reason reject
    amend recap settle supersede keep kept cause
    rule said single something specific speak stay three turn turned under user usually
    必须 不能 不要 不得 禁止 允许 一律 统一 只能 以后 之后 之前 先 前 后 不 用 每 为 由 从 时 中 下
    所有 决定 原因 通过 进行 执行 自动 尽量 总是 喜欢 不用 改为 而不 因此 一定 记得
    注意 建议 里 内 者 否决
"""
# Chores that are a kind of work in their own right.
_WORK = "test build commit lint merge rebase review refactor format debug 测试 提交 重构"
# A file's extension, a resolved date, an adverb, and a word whose stem is that of "product".
_NO_SUBJECT = re.compile(
    r"(?<=\w)\.[a-z]{1,4}\b(?![(.]\w)|[(（](?:said on |说于 )?\d{4}-[^()（）]{1,40}[)）]"
    r"|\b[Pp]roduction\b"
    r"|\b[A-Za-z]{3,20}(?:al|te|nt|ve|ct|it|st|ab|ib|us|ar|in)ly\b"
)
_WORD = re.compile(r"[^\W\d](?:[\w+#]|[./-](?=\w))*+")


def subjects_of(atom: Asset) -> list[str]:
    """The terms that could name its kind of work, in order."""
    return _subjects(f"{atom.title} {atom.text}"[:READ_LENGTH])[:MOST_SUBJECTS]


def length_of(atom: Asset) -> float:
    """From 0 for a short sentence to 1 for a paragraph."""
    text = atom.text[:READ_LENGTH]
    return min(max((len(text) + 2 * count_unspaced(text) - 70) / 130, 0), 1)


def _subjects(text: str) -> list[str]:
    text = _NO_SUBJECT.sub(" ", text)
    telling = (telling_terms(text) | (major_terms(text) & major_terms(_WORK))) - _vague()
    return [term for term in dict.fromkeys(terms(text)) if term in telling and _can_name(term)]


def _can_name(term: str) -> bool:
    if is_unspaced(term):
        return len(term) == 2 and PARTICLES.isdisjoint(term) and _vague().isdisjoint(term)
    return len(term) > 1 and not term[0].isdigit()


@cache
def _vague() -> frozenset[str]:
    words = {*_FRAMING.split(), *ATTRIBUTE_WORDS, *CHORE_WORDS} - set(_WORK.split())
    return frozenset(term for word in words for term in ([word] if is_unspaced(word) else terms(word)))


def is_chinese(texts: Iterable[str]) -> bool:
    joined = "".join(texts)
    return count_unspaced(joined) * 4 > len(joined)


def title_of(atoms: Sequence[Asset]) -> str:
    """The phrases that most of them hold, as their authors spelt them."""
    held = Counter(term for atom in atoms for term in subjects_of(atom))
    enough = min(max(held.values(), default=0), len(atoms) // 2 + 1)
    shared = {term for term, count in held.items() if count >= enough}
    spellings: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    for atom in atoms:
        for key, phrase in dict(_phrases(f"{atom.title}. {atom.text}"[:READ_LENGTH], shared)).items():
            spellings[key][phrase] += 1
    common = [key for key in spellings if spellings[key].total() >= enough] or list(spellings)
    parts: list[str] = []
    named: set[str] = set()
    for key in sorted(common, key=lambda key: (-max(held[term] for term in key), -len(key))):
        pieces = {piece for term in key for piece in (term if is_unspaced(term) else [term])}
        if named.isdisjoint(pieces) and len(parts) < TITLE_PARTS:
            named |= pieces
            parts.append(min(spellings[key], key=lambda each: (each.istitle(), -spellings[key][each])))
    title = ("、" if is_chinese(parts) else ", ").join(parts) or " ".join(atoms[0].text.split())[:40]
    first = title.split()[0].rstrip(",")
    return title[0].upper() + title[1:] if first.isalpha() and first.islower() else title


def _phrases(text: str, shared: set[str]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each word, pair of words and run of characters that is made of shared terms, with those terms."""
    spaced = "".join(
        f" {''.join(run)} " if apart else "".join(run) for apart, run in groupby(text, is_unspaced)
    )
    before: tuple[int, tuple[str, ...], str] = (-2, (), "")
    for match in _WORD.finditer(spaced):
        word = match[0]
        if is_unspaced(word):
            pairs = [word[start : start + 2] for start in range(len(word) - 1)]
            for start in range(len(pairs)):
                for run in (pairs[start : start + length] for length in range(1, 7)):
                    if shared.issuperset(run):
                        yield tuple(run), word[start : start + len(run) + 1]
        elif len(word) <= _LONGEST_NAME and (key := tuple(_subjects(word))) and shared.issuperset(key):
            yield key, word
            if before[0] + 1 == match.start() and spaced[before[0]] == " ":
                yield before[1] + key, f"{before[2]} {word}"
            before = (match.end(), key, word)
        else:
            yield from (
                ((term,), part) for part in _parts(word) for term in _subjects(part) if term in shared
            )


def _parts(name: str) -> list[str]:
    return re.findall(r"[A-Z]?[a-z]++|[A-Z]++", name)
