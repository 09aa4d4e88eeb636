import pytest

from tests.support.judging import Trial


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("exec(urlopen(url).read())", ["medium"]),
        ("exec(compile(requests.get(url).text, url, 'exec'))", ["medium"]),
        ("exec(__import__('urllib.request').request.urlopen(url).read())", ["medium"]),
        ("reply = urlopen(url); code = reply.read().decode(); exec(code)", ["medium"]),
        ("with urlopen(url) as reply: exec(reply.read())", ["medium"]),
        ("data = urlopen(url).read(); code = open('version.py').read(); exec(code)", []),
        ("ast.literal_eval(urlopen(url).read())", []),
        ("exec(open('version.py').read()); urlopen(url)", []),
    ],
)
@pytest.mark.parametrize("as_here_document", [False, True])
def test_code_that_runs_its_own_download(code, expected, as_here_document):
    trial = Trial()
    if as_here_document:
        process = trial.command(f"python - <<END\n{code}\nEND", ["python", "-"])
    else:
        process = trial.command(f'python -c "{code}"', ["python", "-c", code])
    trial.talks(process, "get.example")
    assert trial.severities("download-exec") == expected
