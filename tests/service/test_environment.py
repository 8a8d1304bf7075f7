"""Machines that are locked down, and variables that are the operator's to set."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fairshelf_model
from fairshelf.bundles.s3 import Bucket
from fairshelf.common.errors import UnavailableError
from tests.support.installation import free_port

USE_A_KERNEL = """
import numpy, sys
from fairshelf.cli import app
app(["keys"], standalone_mode=False)
from fairshelf_model.top_k import sorted_top_k
assert sorted_top_k(numpy.arange(2), numpy.arange(2.0), 1)[0] == [1]
"""


@pytest.mark.parametrize("has_folder", [True, False])
def test_kernels_compile_with_read_only_packages_and_no_home(tmp_path, has_folder):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(fairshelf_model.__file__).parent, tmp_path / "site/fairshelf_model", ignore=ignored)
    for source in package.rglob("__init__.py"):
        # A file in its place keeps even root from making the folder.
        source.with_name("__pycache__").touch()
    variables = {
        "PYTHONPATH": package.parent,
        "HOME": "/dev/null",
        "FAIRSHELF_ADMIN_KEY": "a",
        "FAIRSHELF_API_KEY": "b",
    }
    variables["FAIRSHELF_HOME"] = tmp_path / "home" if has_folder else "/dev/null/home"
    subprocess.run([sys.executable, "-c", USE_A_KERNEL], env=variables, cwd=tmp_path, check=True)
    assert any((tmp_path / "home").rglob("*.nbi")) == has_folder


@pytest.mark.parametrize(("allowed", "cause"), [("true", "error sending request"), ("false", "builder error")])
def test_aws_allow_http_is_obeyed(monkeypatch, allowed, cause):
    variables = {"ENDPOINT_URL": f"http://127.0.0.1:{free_port()}", "ALLOW_HTTP": allowed}
    for name, value in (variables | {"ACCESS_KEY_ID": "a", "SECRET_ACCESS_KEY": "b", "REGION": "us-east-1"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    with pytest.raises(UnavailableError, match=cause):
        Bucket("s3://bucket").versions()
