import importlib
import sys

import pytest

from torchse import presets
from torchse.experiments import sources

FILES = {
    "edited/__init__.py": "",
    "edited/net.py": "import torch\nfrom . import parts\nclass Net(torch.nn.Module): pass\n",
    "edited/parts.py": "def late():\n    import beside\n",
    "edited/other.py": "",
    "beside.py": "",
}


@pytest.mark.parametrize(
    ("file", "line", "renewed"),
    [
        ("edited/net.py", "x = 1", True),
        ("edited/parts.py", "x = 1", True),
        ("beside.py", "x = 1", True),
        ("edited/net.py", "# a comment", False),
        ("edited/other.py", "x = 1", False),
    ],
)
def test_an_edit_counts_if_the_model_can_reach_it(tmp_path, monkeypatch, file, line, renewed):
    (tmp_path / "edited").mkdir()
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    try:
        model = importlib.import_module("edited.net").Net()
        before = sources.model_digest(model)
        (tmp_path / file).write_text(FILES[file] + line)
        assert (sources.model_digest(model) != before) == renewed
    finally:
        for name in ("edited", "edited.net", "edited.parts"):
            sys.modules.pop(name, None)


def test_a_bundled_method_depends_on_its_solver_and_fitting_and_not_on_other_families(monkeypatch):
    monkeypatch.setattr(sources, "digest", lambda found: found)
    sources._parsed.cache_clear()
    names = set(sources.model_digest(presets.create("swdl_paper")))
    sources._parsed.cache_clear()
    assert {"torchse.solvers.nesterov", "torchse.enhancers.swdl.fitting", "torchse.estimators.snr"} <= names
    assert not any(name.startswith("torchse.enhancers.nmf") for name in names)
