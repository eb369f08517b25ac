"""The DPR ablation and sweeps both run the study of dpr_offline.yaml at k = 15, with other policies."""

import argparse
import json
from pathlib import Path
from typing import Any

import simrec

SCENARIO = Path(__file__).parent.parent / "scenarios" / "dpr_offline.yaml"


def run_from_command_line(description: str, studies: dict[str, dict[str, Any]]) -> None:
    """Run each study beside BPR, into a folder of its own. A study holds models by the name of their policy."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", metavar="FOLDER", help="a given split whose items have a `group` column")
    parser.add_argument("--out", type=Path, default=Path("runs"), help="where the run folders go")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override the scenario")
    parser.add_argument("--overwrite", action="store_true", help="replace other results in those folders")
    options = parser.parse_args()
    for name, models in studies.items():
        policies = {policy: {"model": model} for policy, model in {"bpr": "bpr", **models}.items()}
        try:
            results = simrec.run(
                SCENARIO,
                data=options.data,
                overrides=[f"policies={json.dumps(policies)}", "offline.k=15", *options.set],
                out=options.out / f"{name}-{Path(options.data).resolve().name}",
                overwrite=options.overwrite,
            )
        except simrec.InputError as error:
            parser.exit(2, f"Error: {error}\n")
        print(simrec.summary(results), end="\n\n")
