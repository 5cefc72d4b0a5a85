"""One message with the place, the cause and a suggestion; exit status 2; nothing written."""

from pathlib import Path

import pytest

RUN = "run fusion/one-vehicle --out out"


def refused(done, *words):
    assert done.status == 2
    assert done.out == ""
    assert done.err.count("\n") == 1
    for word in words:
        assert word in done.err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run fusion/one-vehicel --out out", ["Did you mean 'fusion/one-vehicle'?"]),
        (f"{RUN} --algorithms ekf,smother", ["'smother'", "Did you mean 'smoother'?"]),
        (f"{RUN} --algorithms ekf,ekf", ["twice"]),
        (f"{RUN} --algorithms gone.py:A", ["gone.py", "no such file"]),
        (f"{RUN} --algorithms mine.py", ["mine.py:ClassName"]),
        (f"{RUN} --algorithms nowhere.at_all:A", ["No module named 'nowhere'"]),
        (f"{RUN} --set ir.nois_m=2", ["ir.nois_m", "Did you mean 'noise_m'?"]),
        (f"{RUN} --set irr.noise_m=2", ["Did you mean 'ir.noise_m'?"]),
        (f"{RUN} --set ir.noise_m=-1", ["ir.noise_m", "-1"]),
        (f"{RUN} --set ir.noise_m=true", ["ir.noise_m", "true or false"]),
        (f"{RUN} --set ir.noise_m=.nan", ["ir.noise_m", "finite"]),
        (f"{RUN} --set ir.noise_m", ["KEY=VALUE"]),
        (f"{RUN} --set jmlf.embedding=npee", ["Did you mean 'npe'?"]),
        (f"{RUN} --seeds 0", ["seeds"]),
        (f"{RUN} --seeds 4000000", ["limits"]),
        (f"{RUN} --jobs 0", ["jobs"]),
        (f"{RUN} --timeout nan", ["timeout"]),
        ("run recorded/tracking --out out", ["path", "required"]),
        ("run recorded/tracking --set path=nowhere --out out", ["nowhere"]),
        ("run fusion-one-vehicle --out out", ["Did you mean 'studies/fusion-one-vehicle'?"]),
        ("run absent.yaml --out out", ["absent.yaml", "no such file"]),
        ("simulate fusion/one-vehicle --seed -1 --out out", ["seed"]),
        ("show smoothr", ["Did you mean 'smoother'?"]),
        ("list algoritms", ["Did you mean 'algorithms'?"]),
        ("results .", ["no results here"]),
        ("results . --format cvs", ["Did you mean 'csv'?"]),
        ("score trackin --truth a --estimate b", ["Did you mean 'tracking'?"]),
    ],
)
def test_command_lines(cli, line, words):
    refused(cli(line), *words)


@pytest.mark.parametrize(
    ("tail", "words"),
    [
        ("seed: 3", ["line 3", "Did you mean 'seeds'?"]),
        ("seeds: true", ["line 3", "true or false"]),
        ("seeds: 1\nseeds: 2", ["line 4", "duplicate"]),
        ("seeds: [1", ["not valid YAML"]),
        ("algorithms:\n  - ekf\n  - ekg", ["line 5", "Did you mean 'ekf'?"]),
        ("algorithms:\n  - {use: ekf, sett: {}}", ["line 4", "Did you mean 'set'?"]),
        ("    set:\n      ir:\n        noise: 1", ["line 5", "Did you mean 'noise_m'?"]),
        ("    name: a\n    sweep:\n      ir.noise_m: [1, x]", ["line 5", "'x'"]),
        ("    sweep: {ir.noise_m: []}", ["line 3", "at least 1"]),
        ("    sweep: {ir.noise_m: 2}", ["line 3", "expected a list"]),
        ("train:\n  set: {ir.noyse_m: 1}", ["line 4", "Did you mean 'noise_m'?"]),
        ("    sweep: {" + ", ".join(f"k{i}: [1, 2]" for i in range(60)) + "}", ["limits"]),
        ("x: !!python/object/apply:os.getcwd []", ["line 3", "not valid YAML"]),
    ],
)
def test_study_files(cli, write, tail, words):
    write("study.yaml", f"scenarios:\n  - use: fusion/one-vehicle\n{tail}\n")
    refused(cli("run study.yaml --out out"), "study.yaml", *words)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("class Mine(:", ["SyntaxError", "line 1"]),
        ("x = 1\n1 / 0", ["ZeroDivisionError", "mine.py, line 2"]),
        ("class Mien:\n  def predict(self, o): ...", ["Did you mean 'Mien'?"]),
        ("class Mine: ...", ["`predict`"]),
        ("class Mine:\n  def predict(self, o): ...", ["name its task"]),
        ("class Mine:\n  task = 'trakking'\n  def predict(self, o): ...", ["mean 'tracking'?"]),
    ],
)
def test_plug_ins(cli, write, source, words):
    write("mine.py", source)
    refused(cli(f"{RUN} --algorithms mine.py:Mine"), *words)


def test_simulate_never_overwrites_a_users_recording(cli, write):
    mine = write("mine/measurements.csv", "precious")
    refused(cli("simulate fusion/one-vehicle --out mine"), "measurements.csv", "another --out")
    assert [path.name for path in mine.parent.iterdir()] == ["measurements.csv"]
    assert mine.read_text() == "precious"
