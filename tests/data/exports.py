"""A small synthetic log, and helpers that save it in the shapes that databases and data tools export."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

LOG = pd.DataFrame(
    [(f"u{n % 6}", str(100 + (n * 5 + n // 6) % 11), 1_700_000_000 + 20_011 * n) for n in range(30)],
    columns=["user", "item", "time"],
).drop_duplicates(["user", "item"])
EVENTS = list(LOG.itertuples(index=False, name=None))
NOT_TAKEN = LOG.assign(item="999", time=LOG["time"] + 1)
ITEMS = sorted(set(LOG["item"]))


def as_csv(rows, **options):
    return rows.to_csv(index=False, lineterminator="\n", **options)


def with_titles(delimiter, *titles):
    """The titles are written as they are, with no quoting, and in turn."""
    lines = [delimiter.join([*map(str, event), titles[n % len(titles)]]) for n, event in enumerate(EVENTS)]
    return "\n".join([delimiter.join(["user", "item", "time", "title"]), *lines]) + "\n"


def with_label(name, yes, no):
    return as_csv(pd.concat([LOG.assign(**{name: yes}), NOT_TAKEN.assign(**{name: no})]))


def events(dataset, part=None):
    log = dataset.events if part is None else getattr(dataset.split, part)
    rows = zip(log.users, log.items, log.times, strict=True)
    return [(dataset.user_ids[user], dataset.item_ids[item], time) for user, item, time in rows]


def parquet(options=None, **columns):
    content = io.BytesIO()
    pq.write_table(pa.table(columns), content, **options or {})
    return content.getvalue()


def in_turn(*values):
    """Return a cell for each row of LOG, taking the values in turn."""
    return [values[row % len(values)] for row in range(len(LOG))]
