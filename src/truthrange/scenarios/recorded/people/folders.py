"""Images whose names and folders say who they show, as those of VIPeR and Market-1501 do."""

import re
from pathlib import Path, PurePosixPath

import numpy as np

from truthrange.arrays import Ints
from truthrange.errors import InputError
from truthrange.scenarios.recorded.people.roster import GALLERY, MAX_IMAGES, OPEN, PROBE, Roster
from truthrange.tasks.reid import JUNK

_SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
_MARKET = {"bounding_box_train": OPEN, "bounding_box_test": GALLERY, "query": PROBE}
_DISTRACTOR = 0


def read_folders(folder: Path) -> Roster:
    """The images of a folder that has no manifest."""
    inside = {path.name.casefold(): path for path in sorted(folder.iterdir()) if path.is_dir()}
    if "query" in inside and "bounding_box_test" in inside:
        return _market(folder, [inside[name] for name in _MARKET if name in inside])
    if cameras := [path for name, path in inside.items() if re.fullmatch(r"cam_?(\w|\d+)", name)]:
        return _viper(folder, sorted(cameras, key=lambda path: (len(path.name), path.name.lower())))
    raise InputError(
        f"{folder}: holds no manifest.csv, no folders cam_a and cam_b as VIPeR does, and no "
        "folders query and bounding_box_test as Market-1501 does."
    )


def _viper(folder: Path, cameras: list[Path]) -> Roster:
    names = _listed(folder, cameras)
    (people,) = _numbers(folder, names, r"(-?\d{1,15})(?!\d)", "001_45.bmp")
    numbers = {path.name.casefold(): number for number, path in enumerate(cameras)}
    seen_by = np.array([numbers[name.partition("/")[0].casefold()] for name in names])
    return Roster(folder, folder, names, _masks(folder, names), people, seen_by, numbers)


def _market(folder: Path, parts: list[Path]) -> Roster:
    names = _listed(folder, parts)
    pattern = r"(-?\d{1,15})_c(\d{1,15})"
    people, cameras = _numbers(folder, names, pattern, "0001_c1s1_001051_00.jpg")
    roles = np.array([_MARKET[name.partition("/")[0].casefold()] for name in names])
    train = roles == OPEN
    # Distractors share a number, but are not one person.
    strangers = (people == _DISTRACTOR) & (roles == GALLERY)
    if not (people[roles == PROBE] == _DISTRACTOR).any():
        people[strangers] = people.max() + 1 + np.arange(strangers.sum())
    for wrong, cause in (
        ((people == JUNK) & (roles == PROBE), "junk cannot probe"),
        (
            ~train & (people != JUNK) & np.isin(people, people[train]),
            "this person is in bounding_box_train too, which flatters every score",
        ),
    ):
        if wrong.any():
            raise InputError(f"{folder / names[wrong.argmax()]}: {cause}.")
    numbers = {f"{prefix}{n}": n for n in np.unique(cameras).tolist() for prefix in ("", "c")}
    masks = _masks(folder, names)
    return Roster(folder, folder, names, masks, people, cameras, numbers, train=train, roles=roles)


def _images(folder: Path) -> list[str]:
    files = (path.name for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES)
    return sorted(name for name in files if not name.startswith("."))


def _listed(folder: Path, parts: list[Path]) -> list[str]:
    names = []
    for part in parts:
        if not (images := _images(part)):
            raise InputError(f"{part}: holds no images.")
        names += [f"{part.name}/{image}" for image in images]
    if len(names) > MAX_IMAGES:
        raise InputError(f"{folder}: {len(names):,} images; {MAX_IMAGES:,} are allowed.")
    return names


def _numbers(folder: Path, names: list[str], pattern: str, example: str) -> Ints:
    """(groups of `pattern`, images)"""
    rows = []
    for name in names:
        if not (found := re.match(pattern, name.partition("/")[2])):
            raise InputError(
                f"{folder / name}: is not named like {example}, with the person first. "
                "Rename it, or list the images in manifest.csv."
            )
        rows.append([int(group) for group in found.groups()])
    return np.array(rows, dtype=np.int64).T.copy()


def _masks(folder: Path, names: list[str]) -> list[str]:
    """For cam_a/1.bmp, masks/cam_a/1.png or masks/cam_a_1.png, in any format."""
    root = folder / "masks"
    if not root.is_dir():
        return [""] * len(names)
    found = _images(root)
    found += [f"{p.name}/{image}" for p in root.iterdir() if p.is_dir() for image in _images(p)]
    by_key = {_key(name): f"masks/{name}" for name in found}
    masks = [by_key.get(_key(name), "") for name in names]
    if found and not any(masks):
        stem = PurePosixPath(names[0]).with_suffix(".png")
        raise InputError(f"{root}: no mask is named after an image, as masks/{stem} would be.")
    return masks


def _key(name: str) -> str:
    return name.rpartition(".")[0].replace("/", "_").casefold()
