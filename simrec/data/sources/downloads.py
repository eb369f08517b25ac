"""Finding a public data set in the folder that SIMREC_DATA names, or downloading and checking it."""

import os
from dataclasses import dataclass
from pathlib import Path

import pooch

from simrec.core.errors import InputError


@dataclass(frozen=True)
class PublicData:
    """Where a public data set can be downloaded, and whom to credit for it."""

    address: str
    checksums: dict[str, str]
    """The SHA-256 of each file at that address. A zip file holds one folder, which has the data set's name."""
    log_file: str
    credit: str


_GROUPLENS = "https://files.grouplens.org/datasets/movielens/"
_MOVIELENS_CREDIT = "MovieLens, by GroupLens: Harper and Konstan, The MovieLens Datasets: History and Context."

PUBLIC_DATA = {
    "ml-1m": PublicData(
        _GROUPLENS,
        {"ml-1m.zip": "a6898adb50b9ca05aa231689da44c217cb524e7ebd39d264c56e2832f2c54e20"},
        "ratings.dat",
        _MOVIELENS_CREDIT,
    ),
    "ml-100k": PublicData(
        _GROUPLENS,
        {"ml-100k.zip": "50d2a982c66986937beb9ffb3aa76efe955bf3d5c6b761f4e3a7cd717c6a3229"},
        "u.data",
        _MOVIELENS_CREDIT,
    ),
    "movietweetings-100k": PublicData(
        "https://raw.githubusercontent.com/sidooms/MovieTweetings/master/snapshots/100K/",
        {
            "ratings.dat": "c0dd868c2632d10002ebc928ddc5345f33adeaa59eca52c2941c26a2c5e36fd6",
            "movies.dat": "e63fb84bc734e3c574f135634a40d3cbafab22b8f94f5fc0b80f80d1d2076efc",
        },
        "ratings.dat",
        "MovieTweetings, by Dooms, De Pessemier and Martens.",
    ),
}


def fetch(name: str) -> Path:
    """Return the folder that holds a public data set's files, after downloading them if need be."""
    source = PUBLIC_DATA[name]
    own_copies = os.environ.get("SIMREC_DATA")
    if own_copies and (Path(own_copies) / name / source.log_file).is_file():
        return Path(own_copies) / name

    cache = Path(pooch.os_cache("simrec")) / name
    folder = cache
    for file, checksum in source.checksums.items():
        unzip = pooch.Unzip(extract_dir=".") if file.endswith(".zip") else None
        try:
            pooch.retrieve(source.address + file, f"sha256:{checksum}", file, cache, processor=unzip)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
            raise InputError(
                f"Could not download {source.address}{file} ({cause}). Fetch it yourself and save it as "
                f"{cache / file}, or set SIMREC_DATA to a folder that holds {name}/{source.log_file}."
            ) from None
        if unzip:
            folder = cache / name
    return folder
