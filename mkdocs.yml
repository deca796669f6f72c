site_name: subword
site_dir: build/site
strict: true
use_directory_urls: false  # so that the pages open from disk
theme:
  name: readthedocs
  highlightjs: false
validation:
  anchors: warn
  omitted_files: warn
  not_found: info  # some links lead to examples/; tests/test_docs.py checks them all
nav:
  - tutorial.md
  - index.md
  - Training:
      [choosing.md, training.md, corpora.md, pre-tokenizers.md, unigram.md, superwords.md, balancing.md]
  - Judging a tokenizer: [comparing.md, prediction.md, auditing.md]
  - Using a tokenizer: [encoding.md, transformers.md, files.md, exporting.md]
  - Changing a tokenizer: [extending.md, trimming.md]
  - Data for a model: [datasets.md, pretraining.md]
  - About: [reference.md, performance.md, architecture.md]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            inherited_members: true
            filters: ["!^_", "!plain_values$", "^__call__$"]
            members_order: source
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
