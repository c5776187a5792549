site_name: dperf
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a folder
exclude_docs: "*.py*"
hooks: [docs/generate.py]
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
theme:
  name: material
  font: false  # or each reader's browser would ask Google for one
  features: [navigation.sections, content.code.copy]
extra_css: [site.css]
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            extensions: [docs/generate.py:DoctestExamples]
            show_root_heading: true
            show_source: false
            members: false
            separate_signature: true
            show_bases: false
            docstring_section_style: list
nav:
  - index.md
  - Jobs:
      - predicting.md
      - certification.md
      - comparing.md
      - sweeps-and-clusters.md
      - measuring.md
      - stopping-early.md
      - reports.md
  - Your files:
      - getting-scores-in.md
      - embeddings.md
      - candidate-lists.md
      - decision-logs.md
      - input-checks.md
  - Methods and accuracy:
      - prediction-method.md
      - intervals.md
      - comparison-method.md
      - certification-method.md
      - sequential-method.md
      - benchmarks.md
  - Reference:
      - glossary.md
      - reference/commands.md
      - reference/python.md
      - reference/fields.md
      - store-format.md
      - changelog.md
  - Development:
      - architecture.md
      - training.md
      - deployment.md
