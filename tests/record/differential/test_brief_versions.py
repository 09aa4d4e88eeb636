"""Scripts and versions that are gone within a millisecond or two, through the whole recorder."""

import os
import sys

import pytest

from tests.support.recording import record

TOKEN = "ghp_" + "d3C0y" * 7 + "X"
SCRIPT = f"""
echo 'true written' > ../written.sh; sh ../written.sh; rm ../written.sh
printf '#!/bin/sh\\n' >> ../appended; echo 'true appended' >> ../appended; chmod +x ../appended
../appended; rm ../appended
cat > ../here.py <<END
import os; os.remove(__file__)
END
python -S ../here.py
cp template ../copied.sh; sh ../copied.sh; rm ../copied.sh
echo 'true first' > ../twice.sh; sh ../twice.sh
echo 'true second' > ../twice.sh; sh ../twice.sh; rm ../twice.sh
echo 'never run' > ../data.txt; cat ../data.txt; rm ../data.txt
echo true {TOKEN[:9]}''{TOKEN[9:]} > ../token.sh; sh ../token.sh; rm ../token.sh
for n in $(seq 20); do {{ sleep 0.00$((n % 8)); echo true $n; }} > ../slow.sh
sh ../slow.sh; rm ../slow.sh; done

sed -i s/3/4/ calc.py; (echo '# more' >> calc.py); cp template calc.py; (echo 'x = 3' > calc.py)
cp source copy; (echo 2 >> copy); (echo 3 >> source)
ln linked second; (echo 2 >> second); (echo 3 >> linked); (echo 4 > second); rm second linked
"""


@pytest.fixture(scope="module")
def versions(backend, directory):
    (project := directory / "project").mkdir()
    (project / "calc.py").write_text("x = 3\n")
    (project / "template").write_text("true copied\n")
    for name in ("source", "linked"):
        (project / name).write_text("1\n")
    env = {"PATH": f"{sys.prefix}/bin:{os.defpath}"}
    recorded = record(SCRIPT, cwd=project, env=env, options=["--backend", backend])
    assert recorded.status == 0, recorded.stderr
    rows = recorded.sql(
        "SELECT path, state, text FROM evidence_versions LEFT JOIN evidence_contents USING (hash) ORDER BY ts"
    )
    return lambda name: [(row["state"], row["text"]) for row in rows if row["path"].endswith(f"/{name}")]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("written.sh", ["true written\n"]),
        ("appended", ["#!/bin/sh\ntrue appended\n"]),
        ("here.py", ["import os; os.remove(__file__)\n"]),
        ("copied.sh", ["true copied\n"]),
        ("twice.sh", ["true first\n", "true second\n"]),
        ("slow.sh", [f"true {n}\n" for n in range(1, 21)]),
        ("data.txt", []),
    ],
)
def test_a_script_is_kept_as_it_ran(versions, name, texts):
    assert versions(name) == [("exact", text) for text in texts]


def test_a_rebuilt_script_is_redacted(versions):
    [(state, text)] = versions("token.sh")
    assert state == "redacted" and TOKEN not in text


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("calc.py", ["x = 3\n", "x = 4\n", "x = 4\n# more\n", "true copied\n", "x = 3\n"]),
        ("copy", [None, "1\n", "1\n2\n"]),
        ("linked", ["1\n", "1\n2\n", "1\n2\n3\n", "4\n", None]),
    ],
)
def test_a_file_that_changes_again_at_once_has_each_version(versions, name, texts):
    assert [it for it in versions(name) if it != ("exact", "")] == [("exact", text) for text in texts]
