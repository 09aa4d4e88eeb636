"""Stand-ins for the names that tie a recording to a person or a machine.

Every name has one stand-in wherever it appears, and a path stays the kind of place that it was. So a step's
command still matches its process's, and the rules conclude what they did before.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping

from agentscope.knowledge import identities
from agentscope.model.baseline import read_baseline
from agentscope.model.run import Run
from agentscope.patterns.endpoints import is_loopback, parse_endpoints
from agentscope.store.recording import Recording
from agentscope.store.schema import read_sql

# A name may follow an escape in JSON or a URL, which ends in a letter or digit.
_WORD_START = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\x[0-9A-F]{2}))"
_WORD_END = r"(?![^\W_])"
# A path may also follow an option, as in `-I/opt`, but not the name of another folder or of a host.
_PATH_START = r"(?:(?<![\w.~*}-])|(?<=\\[nrt])|(?<=\W-[A-Za-z])|(?<=^-[A-Za-z]))"
_PATH_END = r"(?![\w-]|\.\w)"

_HOME = re.compile(rf"{_PATH_START}(/home/|/Users/|[A-Z]:\\+Users\\+)(\w(?:[\w.-]*\w)?)")
_EMAIL = re.compile(rf"{_WORD_START}(?<![\\.+%-])[\w.+-]{{1,64}}+@[A-Za-z][\w.-]{{0,200}}\.[A-Za-z]{{2,}}\b")
_INSTALLED = re.compile(r"(/.+?)/(?:s?bin|lib|lib64|libexec|node_modules)/")


class Pseudonyms:
    def __init__(self, recording: Recording, texts: Iterable[str], extra: Mapping[str, str]) -> None:
        """`texts` are searched for further homes. `extra` are the user's own replacements, made first."""
        self._extra = dict(extra)
        self._paths: dict[str, str] = {}
        self._words: dict[str, str] = {}
        self._emails: dict[str, str] = {}
        self._issued: Counter[str] = Counter()
        run = recording.run
        used = recording.db.execute(read_sql("agentscope.export", "places_used")).fetchall()
        folders = [path for path, _ in used]
        programs = [path for path, is_program in used if is_program]
        self._kept_words = identities.COMMON_NAMES | set(map(posixpath.basename, programs))

        self._learn_homes(run, folders, texts)
        self._learn_installs(programs, [run.home, run.workspace])
        self._learn_top_folders(folders)
        self._learn_hosts(run.hostname, run.baseline)
        self._compile()

    def __call__(self, text: str) -> str:
        for old, new in self._extra.items():
            text = text.replace(old, new)
        if "@" in text:
            text = _EMAIL.sub(self._email, text)
        return self._pattern.sub(self._stand_in, text)

    def _learn_homes(self, run: Run, folders: list[str], texts: Iterable[str]) -> None:
        """A home that is only mentioned, or tried in vain, is no proof that its last word is a name."""
        own = self._next("user")
        home = (run.home or "").rstrip("/")
        if home and home[1:] not in identities.USUAL_TOP_FOLDERS - {"root"}:
            self._paths[home] = f"/home/{own}"
        self._learn_word(run.user_name, own)
        real = {found for folder in folders for found in _HOME.findall(folder)}
        mentioned = {found for text in texts for found in _HOME.findall(text)}
        for folder, name in sorted(real | mentioned):
            if name.lower() in identities.COMMON_NAMES:
                continue
            stand_in = own if folder + name == home else self._next("user")
            if folder.startswith("/"):
                self._paths[folder + name] = f"/home/{stand_in}"
            if (folder, name) in real or run.backend == "none" or not folder.startswith("/"):
                self._learn_word(name, stand_in)
        self._paths.setdefault("/root", f"/home/{self._next('user')}")

    def _learn_installs(self, programs: list[str], own_folders: list[str | None]) -> None:
        """Toolchains in unusual places. One that overlaps the run's own folders moves with them."""
        for program in programs:
            found = _INSTALLED.match(program)
            if (
                not found
                or found[1] in self._paths
                or _top(program) in identities.USUAL_TOP_FOLDERS - {"root", "home"}
            ):
                continue
            if not any(folder and _overlap(found[1], folder) for folder in own_folders):
                name = re.split(r"[^a-z]", posixpath.basename(program).lower())[0]
                self._paths[found[1]] = f"/opt/{self._next(name if name in identities.RUNTIMES else 'tool')}"

    def _learn_top_folders(self, folders: list[str]) -> None:
        for top in sorted({_top(folder) for folder in folders} - identities.USUAL_TOP_FOLDERS - {""}):
            self._paths.setdefault(f"/{top}", f"/{self._next('folder')}")

    def _learn_hosts(self, hostname: str | None, baseline_text: str) -> None:
        for name in (hostname, hostname and hostname.partition(".")[0]):
            self._learn_word(name, "host")
        baseline = read_baseline(baseline_text)
        configured = {
            "registry": baseline.registries,
            "git": baseline.git_remotes,
            "proxy": baseline.proxies,
            "model": baseline.models,
        }
        for role, endpoints in configured.items():
            for host, _ in parse_endpoints(endpoints):
                if not is_loopback(host) and host not in self._words:
                    self._learn_word(host, f"{self._next(role)}.example")

    def _learn_word(self, name: str | None, stand_in: str) -> None:
        if name and len(name) > 1 and name.lower() not in self._kept_words:
            self._words.setdefault(name.lower(), stand_in)

    def _next(self, stem: str) -> str:
        self._issued[stem] += 1
        return stem + (str(self._issued[stem]) if self._issued[stem] > 1 else "")

    def _compile(self) -> None:
        # Agents name their log folders after the project's path, with dashes for its punctuation.
        dashed = {_dashed(old): _dashed(new) for old, new in self._paths.items()}
        self._spellings = dashed | self._paths
        deep = [path for path in self._paths if path.count("/") > 1]
        self._pattern = re.compile(
            f"(?:{_any(deep)}){_PATH_END}|{_PATH_START}(?:{_any(self._paths)}){_PATH_END}"
            f"|(?<=/)(?:{_any(dashed)}){_WORD_END}|{_WORD_START}(?P<word>(?i:{_any(self._words)})){_WORD_END}"
        )

    def _stand_in(self, match: re.Match[str]) -> str:
        return self._words.get(match[0].lower(), "user") if match["word"] else self._spellings[match[0]]

    def _email(self, match: re.Match[str]) -> str:
        """In `ssh alice@host` and `git@host:repo` the host is evidence, so only the person goes."""
        person, _, domain = match[0].partition("@")
        if person.lower() in identities.COMMON_NAMES or person.endswith(identities.NOT_PEOPLE):
            return match[0]
        if person not in self._emails:
            self._emails[person] = self._next("person")
        return f"{self._emails[person]}@{domain}"


def _any(names: Iterable[str]) -> str:
    """Longest first, so that a folder wins over its parent."""
    return "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"


def _dashed(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)


def _top(path: str) -> str:
    return path.split("/")[1]


def _overlap(first: str, second: str) -> bool:
    return f"{first}/".startswith(f"{second}/") or f"{second}/".startswith(f"{first}/")
