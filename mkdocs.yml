site_name: probing-gym
site_description: Gymnasium environments in which information has a price.
theme:
  name: readthedocs
  highlightjs: false
extra_css:
  - site.css
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
hooks:
  - docs/hooks.py

nav:
  - Start: index.md
  - Environments:
      - Shared rules: environments/index.md
      - environments/free-label.md
      - environments/costly-label.md
      - environments/linear.md
      - environments/sequential.md
      - environments/feature-acquisition.md
      - environments/purchase-only.md
      - environments/best-action-query.md
      - environments/label-efficient-query.md
      - environments/partial-monitoring-query.md
      - tasks.md
      - rendering.md
  - Agents:
      - agents.md
      - papers.md
      - guarantees.md
      - partial-monitoring.md
      - reproduce.md
      - thrifty.md
      - planner.md
      - acquisition.md
      - rl.md
      - rl-tools.md
  - Benchmark:
      - benchmark.md
      - curves.md
      - paper.md
      - leaderboard.md
  - Your own data:
      - your-data.md
      - advice.md
      - advice-method.md
      - policies.md
      - live.md
  - Teaching: teaching.md
  - The classroom: classroom.md
  - Reference:
      - glossary.md
      - api.md
      - speed.md
      - architecture.md
