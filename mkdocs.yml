site_name: aioyarnmr
site_description: Hadoop's MapReduce Job API for async Python, with no JVM on the client
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
exclude_docs: |
  examples/
  figures/*.md
validation:
  anchors: warn
nav:
  - Quickstart: index.md
  - Running jobs:
      - Connecting: configuration.md
      - Files: files.md
      - Jobs: jobs.md
      - Python tasks: python-tasks.md
      - Existing jars: jars.md
      - Services and many jobs: services.md
      - The command line: command-line.md
  - Seeing inside:
      - Progress: progress.md
      - Monitoring: monitoring.md
      - Debugging: debugging.md
  - With no cluster:
      - Running locally: local.md
      - The sandbox: sandbox.md
  - Production clusters:
      - Security: security.md
      - High availability: high-availability.md
      - Gateways: gateways.md
      - Versions: versions.md
  - Other tools:
      - Migrating: migrating.md
      - From Java's API: java-api.md
      - Alternatives: alternatives.md
  - Reference:
      - API: api.md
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
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            filters: ["!^_"]
