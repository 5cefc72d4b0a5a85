"""What is past a limit is refused before it is built: in a process with little memory to spare."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pydantic import BaseModel

import truthrange as tr
from truthrange.cli import main
from truthrange.evaluation.plugins import fingerprint
from truthrange.scenarios import CATALOGUE

CAPPED = """
import contextlib, io, json, resource, shlex, sys
import psutil
from truthrange.cli import main

cap = psutil.Process().memory_info().vms + 2 * 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for line in json.load(sys.stdin):
    said = io.StringIO()
    with contextlib.redirect_stderr(said):
        try:
            main(shlex.split(line))
        except SystemExit as stop:
            print(json.dumps([stop.code, said.getvalue()]))
"""
STUDY = "scenarios:\n  - use: fusion/one-vehicle\n"
ALIASES = "a0: &a0 [1, 1]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))
TEN = list(range(1, 11))
TEXTS = {
    "deep.yaml": STUDY + "x: " + "[" * 5000,
    "aliases.yaml": STUDY + ALIASES,
    "long.yaml": STUDY + "x: [" + "1," * 400_000 + "]",
    "tall.yaml": STUDY + "x:\n" + "- 1\n" * 200_000,
    "sweep.yaml": STUDY + "    sweep: {" + ", ".join(f"k{i}: {TEN}" for i in range(12)) + "}",
    "scene-aliases.yaml": "actors: {}\n" + ALIASES,
    "scene-long.yaml": "actors: {}\nx: [" + "1," * 90_000 + "]",
    "wide.csv": "x_m,y_m" + ",a" * 40_000 + "\n",
    "nested.json": "[" * 100_000,
    "entities.graphml": '<!DOCTYPE g [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><graphml>&b;</graphml>',
    "people.csv": "file,person,camera,role\nhuge.png,1,0,gallery\nhuge2.png,1,1,probe\n",
    "clips.csv": "file,label,subject,split\nhuge.npy,a,1,test\n",
}
SPARSE = ("huge.csv", "huge.yaml", "huge.gml", "huge.graphml", "huge.json", "huge.net.xml")


def simulate(scenario, settings):
    return f"simulate {scenario} --out out " + " ".join(f"--set {s}" for s in settings.split())


REFUSALS = {
    "run deep.yaml --out out": "40 levels",
    "run aliases.yaml --out out": "100,000 values",
    "run long.yaml --out out": "100,000 values",
    "run tall.yaml --out out": "100,000 values",
    "run sweep.yaml --out out": "limits",
    "run huge.yaml --out out": "1 MB",
    "run fusion/one-vehicle --seeds 100000000 --out out": "seeds|limits",
    "simulate scene-aliases.yaml --out out": "10,000 values",
    "simulate scene-long.yaml --out out": "10,000 values",
    "compare huge.json huge.json": "200 MB",
    "compare nested.json nested.json": "not a baseline",
    "score tracking --truth huge.csv --estimate huge.csv": "500 MB",
    simulate("recorded/stops", "path=wide.csv"): "2,000 columns",
    simulate("recorded/graph", "path=huge.gml"): "200 MB",
    simulate("recorded/graph", "path=huge.graphml"): "200 MB",
    simulate("recorded/graph", "path=entities.graphml"): "entit",
    "run recorded/trips --set path=huge.csv --out out": "500 MB",
    "run recorded/people --set path=huge.csv --out out": "500 MB",
    "run recorded/sequences --set path=huge.csv --out out": "500 MB",
    "run recorded/stops --set path=huge.csv --out out": "500 MB",
    simulate("recorded/people", "path=people.csv"): "50,000,000 pixels",
    simulate("recorded/sequences", "path=clips.csv"): "1,000 joints",
    simulate("city/end-to-end", "roads.path=huge.net.xml"): "500 MB",
    # Each value is in its range.
    simulate("fusion/one-vehicle", "frames=1000000 rate_hz=0.001"): "500,000",
    simulate("fusion/one-vehicle", "frames=1000000 level=signal"): "20,000,000,000",
    simulate("fusion/two-vehicles", "frames=1000000 ir.false_alarms=10000"): "5,000,000",
    simulate("fusion/traffic", "vehicles=10000 duration_s=1000000"): "10,000,000",
    simulate("fusion/traffic", "vehicles=10000 density_per_km2=1"): "2,500",
    simulate("network/paper", "actors=20000 sites=20000 tracks=6000000"): "change tracks",
    simulate("network/hard", "decoys.groups=100 decoys.each.meetings=10000"): "50,000",
    simulate("city/end-to-end", "side_m=4000 ir.false_alarms_per_km2=1000"): "5,000",
    simulate("textures/flame", "clips=1000 frames=20000"): "2,000,000,000",
    simulate("skeletons/twelve", "subjects=1000 repetitions=1000"): "4,000,000",
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    for name in SPARSE:
        with (folder / name).open("wb") as file:
            file.truncate(4 * 2**30)
    for name in ("huge.png", "huge2.png"):
        Image.new("1", (8000, 8000)).save(folder / name)
    np.lib.format.open_memmap(folder / "huge.npy", "w+", np.float32, (10, 30_000, 3))
    done = subprocess.run(
        [sys.executable, "-c", CAPPED],
        input=json.dumps(list(REFUSALS)),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert not Path(folder, "out").exists()
    return dict(zip(REFUSALS, map(json.loads, done.stdout.splitlines()), strict=True))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize("line", REFUSALS)
def test_a_limit_is_named_within_a_cap_on_memory(outcomes, line):
    status, message = outcomes[line]
    assert status == 2
    assert any(word in message for word in REFUSALS[line].split("|"))


@pytest.mark.parametrize(
    ("name", "key", "file", "limit"),
    [
        ("fusion/one-vehicle --set route.kind=drive", "route", "huge.csv", 500),
        ("fusion/two-vehicles --set route_2.kind=drive", "route_2", "huge.csv", 500),
        ("fusion/traffic", "journeys", "huge.csv", 500),
        ("city/end-to-end", "roads", "huge.net.xml", 500),
        ("city/end-to-end", "roads", "huge.graphml", 200),
    ],
)
def test_a_file_past_its_limit_is_not_hashed(tmp_path, monkeypatch, capsys, name, key, file, limit):
    monkeypatch.chdir(tmp_path)
    with Path(file).open("wb") as huge:
        huge.truncate(limit * 10**6 + 1)
    hashed = []
    monkeypatch.setattr(fingerprint, "content_digest", lambda path: hashed.append(path.name))
    with pytest.raises(SystemExit, match="2"):
        main(f"run {name} --set {key}.path={file} --out out".split())
    assert f"limit of {limit} MB" in capsys.readouterr().err
    assert file not in hashed


def numbers(parameters, prefix=""):
    for name, value in parameters:
        if isinstance(value, BaseModel):
            yield from numbers(value, f"{prefix}{name}.")
        elif type(value) in (int, float):
            yield prefix + name


@pytest.mark.parametrize(
    "name", [name for names in CATALOGUE.values() for name in names if "recorded/" not in name]
)
def test_every_number_of_a_scenario_has_a_range(name):
    keys = list(numbers(tr.scenario(name)))
    assert keys
    for key in keys:
        for absurd in (10**18, -(10**18)):
            with pytest.raises(tr.InputError, match=key.rpartition(".")[2]):
                tr.scenario(name, {key: absurd})
