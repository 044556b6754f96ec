# What the code of `mkdocs` does not say. To run every example:
#   tooli generate-skill mkdocs --overlay examples/overlays/mkdocs.yml --validate
format_version: 1

description: Build, preview and publish a documentation site from Markdown files.
install: pip install mkdocs
triggers: [mkdocs.yml, build the docs, preview the docs, broken link in the docs, publish to GitHub Pages]
anti_triggers: [Sphinx projects, writing the pages themselves]
rules:
  - Run it in the folder that holds `mkdocs.yml`, or pass `--config-file`.
  - "`serve` never exits. To check a site, use `mkdocs build --strict`."
  - "`gh-deploy` pushes to the remote at once. Run it only when the user asks to publish."
  - Progress, warnings and errors all go to stderr. Judge a run by its exit code.

task_groups:
  Starting a site:
    description: Create a project, and find out what an existing one needs.
    commands: [new, get-deps]
  Building and previewing:
    description: Turn the Markdown into HTML, on disk or in a browser.
    commands: [build, serve]
  Publishing:
    description: Put the built site online.
    commands: [gh-deploy]

commands:
  new:
    when_to_use: The project has no `mkdocs.yml` yet.
    annotations: [idempotent]
    notes: It writes `mkdocs.yml` and `docs/index.md`, and leaves existing ones alone.
    params:
      project_directory: The folder to create, or `.` for the current one.
    examples:
      - args: handbook
        description: Start a site in a new folder
        run: true

  get-deps:
    when_to_use: A build fails because a theme, plugin or Markdown extension is not installed.
    annotations: [read_only, open_world]
    notes: Without `--projects-file` it downloads the MkDocs catalogue.
    examples:
      - args: --projects-file projects.yaml
        description: List the packages that a site needs, from a local catalogue
        files:
          mkdocs.yml: |
            site_name: Handbook
            theme: material
          projects.yaml: |
            projects:
              - {name: Material for MkDocs, mkdocs_theme: material, pypi_id: mkdocs-material}
        expected_output: |
          mkdocs
          mkdocs-material

  build:
    when_to_use: The user wants the HTML, or wants to know whether the docs have broken links.
    annotations: [idempotent]
    notes: It empties the output folder first, unless `--dirty` is given.
    examples:
      - args: --strict
        description: Build into site/, and fail on any warning
        files: &site
          mkdocs.yml: "site_name: Handbook\n"
          docs/index.md: "# Handbook\n"
        run: true
      - args: --site-dir public --no-directory-urls
        description: Build pages that open without a web server
        files: *site
        run: true
      - args: --strict --site-dir checked
        description: A broken link fails a strict build
        files:
          mkdocs.yml: "site_name: Handbook\n"
          docs/index.md: "[Setup](setup.md)\n"
        expected_error: warnings in strict mode
        run: true
    error_codes:
      1: The configuration is missing or wrong, or `--strict` met a warning.
    recovery_playbooks:
      1:
        - Read the WARNING and ERROR lines on stderr. Each names its page or key.
        - If a theme or plugin is not installed, `mkdocs get-deps` lists the packages to install.

  serve:
    when_to_use: A person wants to watch the site in a browser while editing.
    notes: It runs until it is stopped, so start it in the background.
    examples:
      - args: --dev-addr 127.0.0.1:8001
        description: Preview on another port

  gh-deploy:
    when_to_use: The user asks to publish the site on GitHub Pages.
    annotations: [destructive, open_world]
    notes: It builds the working tree as it is, uncommitted changes included, and replaces the `gh-pages` branch's files.
    examples:
      - args: [--strict, --message, "Publish {sha}"]
        description: Publish, unless the build warns

workflows:
  - name: Check, then publish
    description: A strict build finds broken links before readers do.
    steps:
      - mkdocs build --strict
      - mkdocs gh-deploy
