site_name: rankmix
site_description: Consensus, trustworthy voters and uncertainty from ranking data
site_dir: out/manual
strict: true
use_directory_urls: false # So that the pages also open from disk.

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Your job:
      - best-model.md
      - judges.md
      - time.md
      - surveys.md
      - maxdiff.md
      - field-trials.md
      - benchmarks.md
      - ballots.md
      - gene-lists.md
      - search.md
      - collecting.md
  - Methods:
      - ratings.md
      - verdicts.md
      - panels.md
      - consensus.md
      - models.md
      - uncertainty.md
      - papers.md
  - Reference:
      - reading.md
      - command-line.md
      - reference.md
      - limits.md
      - performance.md
      - contributing.md

theme:
  name: mkdocs
  highlightjs: false # It would be fetched from another site.

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

hooks: [scripts/reference_hook.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
