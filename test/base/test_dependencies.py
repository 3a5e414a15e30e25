"""A library that is installed and fails to import gives one message, with the cause and a cure."""

import numpy as np
import pytest

from memory_layer.base.dependencies import need_extra
from memory_layer.base.errors import MemoryLayerError
from support import cli


@pytest.mark.parametrize(
    "code",
    [
        "raise ImportError('requires NumPy 2.0 or newer')",
        "raise ValueError('numpy.dtype size changed,\\nor NumPy 2.0')",
        "raise OSError('libNumPy 2.0: cannot open shared object file')",
    ],
)
def test_any_failure_of_an_import_is_named_and_the_cure_keeps_numpy(code, tmp_path, monkeypatch):
    (tmp_path / "broken_library.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MemoryLayerError, match=r"fails to import \(\w+Error: .*NumPy 2.0") as found:
        need_extra("review", "this", "json", "broken_library")
    assert f"--upgrade 'broken_library' 'numpy=={np.__version__}'`" in str(found.value)


@pytest.mark.parametrize(
    ("library", "verb", "cure"),
    [
        ("pyarrow", ["export", "--format", "parquet"], "pip install --upgrade 'pyarrow"),
        ("rclpy", ["run"], "the Python that it was built for"),
        ("pydantic", ["cases"], "pip install --upgrade 'pydantic'"),
    ],
)
def test_a_verb_says_it_in_one_line(library, verb, cure, tmp_path, monkeypatch):
    (tmp_path / f"{library}.py").write_text("raise ImportError('built for another system')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    (line,) = cli(*verb, "--data-dir", tmp_path, check=False).stderr.splitlines()
    assert "built for another system" in line
    assert cure in line
