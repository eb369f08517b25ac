"""Run DPR without its adversary, and without its KL term.

python analysis/dpr_ablation.py FOLDER
"""

from dpr_study import run_from_command_line

VARIANTS = {"": {}, "-no-adversary": {"alpha": 0}, "-no-kl": {"beta": 0}}

if __name__ == "__main__":
    models = {
        name + suffix: {"name": name, **settings}
        for name in ("dpr-rsp", "dpr-reo")
        for suffix, settings in VARIANTS.items()
    }
    run_from_command_line(__doc__, {"dpr_ablation": models})
