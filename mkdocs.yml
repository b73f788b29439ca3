site_name: aioyarnmr
site_description: Hadoop's MapReduce Job API for async Python, with no JVM on the client
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: examples/
nav:
  - Quickstart: index.md
  - Guide:
      - Connecting: configuration.md
      - Files: files.md
      - Jobs: jobs.md
      - Python tasks: python-tasks.md
      - Running locally: local.md
      - Monitoring: monitoring.md
      - Debugging: debugging.md
      - Services and many jobs: services.md
      - The sandbox: sandbox.md
  - Reference:
      - API: api.md
      - From Java's API: java-api.md
      - Speed: benchmarks.md
      - Limits: limits.md
      - Architecture: architecture.md
      - Contributing: contributing.md
markdown_extensions:
  - admonition
  - tables
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.snippets: {check_paths: true}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            filters: ["!^_"]
