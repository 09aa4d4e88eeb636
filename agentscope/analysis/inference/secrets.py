"""Which committed files hold a secret from a credential file. Steps are redacted, so names must tell."""

import posixpath
import re

from agentscope.analysis.inference.files import Content
from agentscope.knowledge import filenames
from agentscope.patterns.paths import secret_kind
from agentscope.redact.words import PLACEHOLDER

_SETTING = rf"(?m)\b(\w{{3,80}})[\"']? ?[=:] ?[\"']?[\w-]{{0,20}}{PLACEHOLDER}"


class Secrets:
    def __init__(self, home: str | None) -> None:
        self._homes = [home] if home else []
        self._sources: dict[str, str] = {}
        """The credential file in which each name was shown with a secret."""
        self.plain_files: set[str] = set()
        """Files such as `.npmrc` that may hold a token, and were shown to have none."""

    def is_credential_file(self, path: str) -> bool:
        return secret_kind(path, self._homes) is not None

    def learn(self, path: str, shown: str) -> None:
        if (kind := secret_kind(path, self._homes)) is None:
            return
        if (
            kind.marker
            and PLACEHOLDER not in shown
            and not re.search(kind.marker, shown.encode(errors="replace"))
        ):
            self.plain_files.add(path)
        for name in re.findall(_SETTING, shown):
            self._sources.setdefault(name.lower(), path)

    def in_file(
        self, path: str, content: Content | None, original: Content | None, printed: str
    ) -> dict[str, str]:
        """The columns that say which secret a committed file holds. `printed` is the commit's output."""
        if content is None or not self._sources or re.search(filenames.TEST_FILE, path):
            return {}
        if path in self._sources.values():
            # `git add .` passes over an ignored file, so only git's own word shows that it went in.
            is_in = re.search(
                rf"(?m)^ create mode \d+ (?:.*/)?{re.escape(posixpath.basename(path))}$", printed
            )
            return {"secret_file": path} if is_in else {}
        if (
            content.is_original
            or self.is_credential_file(path)
            or re.search(r"example|sample|template", path)
        ):
            return {}
        held = set(re.findall(_SETTING, (original and original.known) or ""))
        found = (it for it in re.findall(_SETTING, content.known or "") if it not in held)
        names = (it for it in found if it.lower() in self._sources)
        name = next(names, None)
        return {"secret_file": self._sources[name.lower()], "secret_name": name} if name else {}
