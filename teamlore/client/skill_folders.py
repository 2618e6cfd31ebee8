"""Skills in folders of the Agent Skills format: finding, reading and writing them."""

import os
import re
import secrets
import stat
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from teamlore import skills
from teamlore.errors import TeamloreError, invalid
from teamlore.skills import SKILL_FILE
from teamlore.v1.asset_pb2 import Asset, Resource

_NOT_CONTENT = re.compile(r"\.git|\.venv|node_modules|__pycache__|\.\w+_cache|\.DS_Store|Thumbs\.db|\._.*")
_CREDENTIALS = re.compile(r"\.env(?:\.(?!example|sample|template).*)?|\.netrc|\.ssh")
_USUAL_FOLDERS = ("scripts", "references", "assets")
_LONGEST_TEXT = 400_000  # bytes


@dataclass
class SkillFolder:
    text: str
    is_alone: bool  # the files beside its SKILL.md were not read
    resources: list[Resource] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def is_skill_file(path: Path) -> bool:
    return path.name.casefold() == SKILL_FILE.casefold()


def find_skills(source: Path) -> Iterator[Path]:
    """Each Skill's folder, or its SKILL.md where that lies among unrelated files.

    Of hidden folders, only those that agents keep Skills in are entered, such as `.claude/skills`.
    """
    if not source.is_dir():
        yield from [source] * is_skill_file(source)
        return
    for folder, subfolders, names in os.walk(source):
        here = Path(folder)
        if file := next((here / name for name in sorted(names) if is_skill_file(Path(name))), None):
            if _fills(file, [*subfolders, *names]):
                subfolders.clear()
                yield here
                continue
            yield file
        is_hidden = here != source and here.name.startswith(".")
        subfolders[:] = sorted(
            name
            for name in subfolders
            if (name in ("skills", "skill") if is_hidden else not _NOT_CONTENT.fullmatch(name))
        )
        if here.resolve().name == "skills":  # installers link them in; say that these are passed over
            links = (here / name for name in subfolders if (here / name).is_symlink())
            yield from (each for each in links if not each.resolve().is_relative_to(source.resolve()))


def read_skill(path: Path) -> SkillFolder:
    """A folder, or a SKILL.md alone."""
    is_alone = not path.is_dir()
    folder = (path.parent if is_alone else path).resolve()
    file = path if is_alone else next(filter(is_skill_file, sorted(folder.iterdir())), None)
    if file is None:
        raise invalid(f"the folder has no {SKILL_FILE}")
    if not is_alone and not file.resolve().is_relative_to(folder):
        raise invalid(f"its {SKILL_FILE} is a link to a file outside the folder")
    text, remarks = skills.standardised(_text_of(file), folder.name)
    read = SkillFolder(text, is_alone, remarks=remarks)
    size = 0
    for each in () if is_alone else _files_in(folder, remarks):
        if each != file:
            status = each.stat()
            skills.check_size(len(read.resources) + 1, size := size + status.st_size)
            name = each.relative_to(folder).as_posix()
            try:
                skills.check_paths([name])
            except TeamloreError as error:
                raise invalid(f"{name!r}: {error.message}") from None
            is_executable = bool(status.st_mode & stat.S_IXUSR)
            read.resources.append(Resource(path=name, data=each.read_bytes(), executable=is_executable))
    return read


def is_plain_document(path: Path) -> bool:
    """Whether what was found has only a Skill's file name."""
    try:
        return path.is_file() and not path.is_symlink() and not skills.has_front_matter(_text_of(path))
    except (OSError, TeamloreError):
        return False


def write_skill(skill: Asset, parent: Path, *, overwrite: bool = False) -> tuple[Path, list[str]]:
    """Into a folder of its name. If anything is in the way, nothing is written. Also returns remarks."""
    text, remarks = skills.standardised(skill.text, skill.name)
    skills.check_paths([each.path for each in skill.resources])
    folder = parent / skills.header_of(text).name
    files = [Resource(path=SKILL_FILE, data=text.encode()), *skill.resources]
    differing = [each for each in files if _differs(folder, each)]
    if not overwrite and (taken := [each.path for each in differing if (folder / each.path).exists()]):
        raise FileExistsError(f"{folder} has another {', '.join(taken[:3])}{' …' * (len(taken) > 3)}")
    for each in differing:
        _write(folder / each.path, each)
    if folder.is_dir():
        ours = {folder / each.path for each in files}
        if others := [each for each in _files_in(folder, []) if each not in ours]:
            remarks.append(f"{others[0]} is not of this version, and was left as it is")
    return folder, remarks


def _fills(file: Path, beside: list[str]) -> bool:
    """Whether the folder is the Skill's, and not one into which somebody saved a SKILL.md."""
    folder = file.parent.resolve()
    try:
        text = "" if file.is_symlink() else _text_of(file)
    except (OSError, TeamloreError):
        return True  # reading it says what is wrong
    if not file.is_symlink() and not skills.has_front_matter(text):
        return False
    name, place = (skills.standard_name(each) for each in (skills.header_of(text).name, folder.name))
    others = [each for each in beside if each != file.name and not each.startswith(".")]
    return (
        not others
        or name in place
        or folder.parent.name == "skills"
        or any(each in _USUAL_FOLDERS or (f"{each}/" if "." not in each else each) in text for each in others)
    )


def _text_of(file: Path) -> str:
    if not file.is_file():
        raise invalid(f"{file.name} is not a regular file")
    if file.stat().st_size > _LONGEST_TEXT:
        raise TeamloreError(
            "TOO_LARGE", f"{file.name} is over {_LONGEST_TEXT:,} bytes; move detail to other files"
        )
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        raise invalid(f"{file.name} is not UTF-8; save it as UTF-8") from None


def _files_in(root: Path, remarks: list[str], folder: Path | None = None) -> Iterator[Path]:
    for path in sorted((folder or root).iterdir()):
        name = path.relative_to(root).as_posix()
        if _NOT_CONTENT.fullmatch(path.name):
            continue
        if _CREDENTIALS.fullmatch(path.name):
            remarks.append(f"{name} was left out, since it may hold credentials")
        elif path.is_symlink() and not _is_link_inside(path, root):
            remarks.append(f"{name} was left out, since it is a link to no file of the Skill")
        elif path.is_dir():
            yield from _files_in(root, remarks, path)
        elif path.is_file():
            yield path
        else:
            remarks.append(f"{name} was left out, since it is not a regular file")


def _is_link_inside(link: Path, root: Path) -> bool:
    target = Path(os.path.realpath(link))
    if not target.is_relative_to(root) or not target.is_file():
        return False
    return not any(
        _NOT_CONTENT.fullmatch(each) or _CREDENTIALS.fullmatch(each)
        for each in target.relative_to(root).parts
    )


def _differs(folder: Path, file: Resource) -> bool:
    path = folder / file.path
    for step in (path, *path.parents[: file.path.count("/") + 1]):
        is_wrong_sort = step.exists() and not (step.is_file() if step == path else step.is_dir())
        if step.is_symlink() or is_wrong_sort:
            raise OSError(f"{step} is in the way; move it, or export to another folder")
    if not path.exists():
        return True
    return path.read_bytes() != file.data or bool(path.stat().st_mode & stat.S_IXUSR) != file.executable


def _write(path: Path, file: Resource) -> None:
    """Under another name first, so that neither half a file nor a write through a hard link is possible."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".teamlore-{secrets.token_hex(4)}")
    mode = 0o777 if file.executable else 0o666
    try:
        with os.fdopen(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as stream:
            stream.write(file.data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
