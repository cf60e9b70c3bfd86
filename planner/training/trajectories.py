"""Trajectories on disk, in the AirGoal-10k layout: a folder of numbered JPEGs and traj_data.pkl."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from planner.errors import InputError
from planner.interface import Array, GoalPhoto, Pose

_POSES_FILE = "traj_data.pkl"
_RETAKES_FILE = "retakes.csv"
_ARRAY_PARTS = {"_reconstruct", "ndarray", "dtype", "scalar", "_frombuffer"}
_ARRAY_MODULES = {
    "numpy",
    "numpy.core.multiarray",
    "numpy._core.multiarray",
    "numpy.core.numeric",
    "numpy._core.numeric",
}


@dataclass(frozen=True)
class Retake:
    """A photo of a trajectory's surroundings, by another camera at another time. Not part of AirGoal-10k."""

    image: Path
    pose: Array
    horizontal_fov_rad: float


@dataclass(frozen=True)
class Trajectory:
    images: list[Path]
    poses: Array
    """One row a frame: north, east, down, yaw."""
    retakes: tuple[Retake, ...] = ()


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module in _ARRAY_MODULES and name in _ARRAY_PARTS:
            return super().find_class(module, name)
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}, and only arrays are allowed")


def is_written(folder: Path) -> bool:
    return (folder / _POSES_FILE).exists()


def has_retakes(folder: Path) -> bool:
    return (folder / _RETAKES_FILE).exists()


def write_retakes(folder: Path, photos: Sequence[GoalPhoto], poses: Sequence[Pose]) -> None:
    for index, photo in enumerate(photos):
        Image.fromarray(photo.pixels).save(folder / f"retake{index}.jpg", quality=88)
    rows = [[*pose.position, pose.yaw_rad, photo.horizontal_fov_rad] for photo, pose in zip(photos, poses, strict=True)]
    partial = folder / "retakes.partial"
    np.savetxt(partial, np.array(rows, float), "%.4f", ",", header="north_m,east_m,down_m,yaw_rad,horizontal_fov_rad")
    partial.replace(folder / _RETAKES_FILE)


def write_trajectory(folder: Path, images: Sequence[Image.Image], poses: Sequence[Pose]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for index, image in enumerate(images):
        image.save(folder / f"{index}.jpg", quality=88)
    fields = {
        "point": np.array([pose.position for pose in poses]),
        "yaw": np.array([pose.yaw_rad for pose in poses]),
        "images": list(range(len(images))),
    }
    # Last, and all at once: its presence marks the folder as whole.
    partial = folder / "poses.partial"
    partial.write_bytes(pickle.dumps(fields, protocol=4))
    partial.replace(folder / _POSES_FILE)


def read_split(folder: Path) -> list[Trajectory]:
    files = sorted(folder.glob(f"*/{_POSES_FILE}"))
    if not files:
        raise InputError(f"{folder} holds no trajectories. Make them with `groundstation dataset`.")
    return [read_trajectory(file.parent) for file in files]


def read_trajectory(folder: Path) -> Trajectory:
    file = folder / _POSES_FILE
    try:
        with file.open("rb") as stream:
            fields = _ArraysOnly(stream).load()
        poses = np.column_stack([fields["point"], np.ravel(fields["yaw"])]).astype(float).reshape(-1, 4)
        stems = list(fields.get("images", range(len(poses))))
    except (pickle.UnpicklingError, EOFError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{file} cannot be read: {error}") from error
    if len(stems) != len(poses) or not np.isfinite(poses).all():
        raise InputError(f"{file} needs one finite pose for each of its {len(stems)} images.")
    return Trajectory([file.with_name(f"{stem}.jpg") for stem in stems], poses, _read_retakes(folder))


def _read_retakes(folder: Path) -> tuple[Retake, ...]:
    if not has_retakes(folder):
        return ()
    try:
        rows = np.loadtxt(folder / _RETAKES_FILE, delimiter=",", usecols=range(5), ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise InputError(f"{folder / _RETAKES_FILE} cannot be read: {error}") from error
    return tuple(Retake(folder / f"retake{index}.jpg", row[:4], row[4]) for index, row in enumerate(rows))
