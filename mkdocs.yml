site_name: simrec
site_description: What a recommender does to a catalogue and its audience once it learns from its own output
use_directory_urls: false  # so that site/index.html works without a server

theme:
  name: material
  font: false  # web fonts would be fetched from the network
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections

extra_css:
  - tables.css

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

# `mkdocs build --strict` fails on each of these warnings.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Glossary: glossary.md
  - Guides:
      - guides/scenarios.md
      - guides/running.md
      - guides/report.md
      - guides/goals.md
      - guides/decide.md
      - guides/broadcasters.md
      - guides/evidence.md
      - guides/ab-tests.md
      - guides/python.md
      - guides/plugins.md
      - guides/own-model.md
      - guides/own-ranker-or-metric.md
      - guides/own-audience.md
      - guides/cluster.md
  - Explanation:
      - explanation/offline.md
      - explanation/models.md
      - explanation/rankers.md
      - explanation/metrics.md
      - explanation/audience.md
      - explanation/time.md
      - explanation/calibration.md
      - explanation/rounds.md
      - explanation/dynamics.md
      - explanation/off-policy.md
      - explanation/forecast.md
      - explanation/verdicts.md
      - explanation/validation.md
      - explanation/limits.md
      - explanation/papers.md
      - explanation/design.md
  - Reference:
      - reference/commands.md
      - reference/scenario.md
      - reference/models.md
      - reference/data.md
      - reference/metrics.md
      - reference/run-folder.md
      - reference/tables.md
      - reference/python.md
  - Measured results:
      - results/index.md
      - results/leaving-mostpop.md
      - results/accuracy.md
      - results/stochastic-ranker.md
      - results/models.md
      - results/dpr.md
      - results/early-stopping.md
      - results/replications.md
      - results/speed.md
