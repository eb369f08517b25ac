"""DPR without its adversary, and without its KL term.

python analysis/dpr_ablation.py FOLDER
"""

from dpr_study import run_from_command_line

PARTS = {"": {}, "-no-adversary": {"alpha": 0}, "-no-kl": {"beta": 0}}

if __name__ == "__main__":
    models = {name + part: {"name": name, **PARTS[part]} for name in ("dpr-rsp", "dpr-reo") for part in PARTS}
    run_from_command_line(__doc__, {"dpr_ablation": models})
