"""Run the offline study without the 10, 15 and 20 most popular items, as Gómez Duran et al. did on the TV3 log.

python analysis/drop_top_items.py [SCENARIO] [--data PATH]
"""

import argparse
from pathlib import Path

import pandas as pd

import simrec

HEADLINE = Path(__file__).parent.parent / "scenarios" / "psm_mostpop_to_sr.yaml"
METRICS = ["hr", "ndcg", "arp", "agg_div", "eoe", "novelty"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", default=HEADLINE, help="by default the headline, on a synthetic log")
    parser.add_argument("--data", metavar="PATH", help="replaces data.source")
    options = parser.parse_args()
    tables = {}
    for n_dropped in (0, 10, 15, 20):
        overrides = ["simulation=null", "offline.k=10", "offline.replicates=3", f"data.drop_top_items={n_dropped}"]
        try:
            results = simrec.run(options.scenario, data=options.data, overrides=overrides, save=False)
        except simrec.InputError as error:
            parser.exit(2, f"Error: {error}\n")
        if n_dropped and "drop_top_items" not in results.dataset["dropped"]:
            parser.exit(2, "Error: a given split is used as it is, so no item can be dropped from it.\n")
        means = results.offline.query("users == 'all'").pivot_table("value", "policy", "metric", sort=False)
        tables[n_dropped, results.dataset["interactions"]] = means[METRICS]
    kind = "synthetic log" if results.dataset["synthetic"] else "log"
    print(f"Means of three fits to the {kind}, k = 10")
    print(pd.concat(tables, names=["dropped", "events"]).round(4).to_string())


if __name__ == "__main__":
    main()
