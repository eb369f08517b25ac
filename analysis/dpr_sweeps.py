"""Sweep DPR over the adversary's weight, the KL term's weight and the adversary's depth, one at a time.

python analysis/dpr_sweeps.py FOLDER
"""

from dpr_study import run_from_command_line

SWEEPS = {
    "dpr_alpha": {"alpha": [0.25, 0.5, 1, 2, 4, 8, 16]},
    "dpr_beta": {"beta": [0, 0.1, 0.5, 2, 8, 32]},
    "dpr_depth": {"adversary_layers": [[50] * depth for depth in (0, 1, 2, 4, 6)]},
}

if __name__ == "__main__":
    studies = {
        study: {name: {"name": name, **sweep} for name in ("dpr-rsp", "dpr-reo")} for study, sweep in SWEEPS.items()
    }
    run_from_command_line(__doc__, studies)
