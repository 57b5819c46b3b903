"""The code in the docs and the examples runs, and the docs' links and commands are real."""

import doctest
import inspect
import re
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import pytest
import soundfile

import torchse
from tests.conftest import AUDIO
from torchse import presets
from torchse.apps.main import SUBCOMMANDS, Parser, main
from torchse.enhancers.explaining import explanations

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def workplace(tmp_path, monkeypatch, speech, noisy):
    monkeypatch.chdir(tmp_path)
    for name in ("noisy.flac", "clean.flac"):
        Path(name).write_bytes((AUDIO / name).read_bytes())
    for folder, signal in [("speech", speech), ("noise", noisy - speech)]:
        Path(folder).mkdir()
        for index, clip in enumerate(signal.chunk(3)):
            soundfile.write(f"{folder}/{index}.wav", clip, 16000)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_blocks_run(page, workplace):
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), namespace)


@each_page
def test_commands_parse(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        for name, rest in re.findall(r"\btorchse (\w+)([^|>#]*)", line):
            assert name in SUBCOMMANDS, line
            import_module(f"torchse.apps.{name}").configure(parser := Parser(prog=name))
            parser.parse(shlex.split(rest))


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


SOURCES = sorted(ROOT.glob("torchse/**/*.py"))


@pytest.mark.parametrize("name", [module_name(path) for path in SOURCES if b">>> " in path.read_bytes()])
def test_docstring_examples_run(name, workplace):
    failed, attempted = doctest.testmod(import_module(name))
    assert attempted
    assert not failed


def public():
    """Every class and function that `torchse` or one of its public packages exports."""
    packages = [torchse, torchse.audio, torchse.metrics, torchse.solvers, torchse.transforms]
    found = {f"{each.__name__}.{name}": getattr(each, name) for each in packages for name in each.__all__}
    return {name: each for name, each in found.items() if callable(each) and each is not torchse.InputError}


@pytest.mark.parametrize("name", public())
def test_help_has_every_argument_and_an_example(name):
    text, _, example = inspect.getdoc(public()[name]).partition(">>> ")
    explained = re.findall(r"\w+", " ".join(re.findall(r"`[^`]+`|^ +\w+(?:, \w+)*:", text, re.MULTILINE)))
    assert not set(inspect.signature(public()[name]).parameters) - set(explained)
    assert example


@pytest.mark.parametrize("name", presets.CLASSES)
def test_help_explains_every_setting_of_a_model(name):
    model = presets.model_class(name)
    assert set(explanations(model)) == {field.name for field in model.fields()}


def example(name, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    return [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", capsys.readouterr().out)]


def test_demo(workplace, capsys):
    before, after = example("demo", capsys)
    assert after > before + 0.4
    assert {path.name for path in Path("demo").iterdir()} == {"before.flac", "after.flac", "spectrograms.png"}


def test_own_voice(capsys):
    before, after = example("own_voice", capsys)
    assert after > before + 3


def test_front_end(capsys):
    losses = example("front_end", capsys)[1::2]
    assert losses[-1] < losses[0] / 2


def test_stream(capsys):
    heard, played, held_back = example("stream", capsys)
    assert heard == played
    assert held_back <= 32


@pytest.mark.parametrize("name", SUBCOMMANDS)
def test_each_subcommand_has_help(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([name, "--help"])
    assert f"torchse {name}" in capsys.readouterr().out
