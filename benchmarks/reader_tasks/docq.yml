# Model-written tasks for `docq eval skill-roundtrip --tasks`.
format_version: 1
tasks:
- task: List all headings of README.md.
  command: docq outline README.md
- task: List only the level 1 and 2 headings of docs/api.md.
  command: docq outline docs/api.md --depth 2
- task: List the headings of 'release notes.md', keeping only their titles.
  command: docq outline 'release notes.md' --fields title
- task: Get the top-level headings of SPEC.md, one JSON object per line.
  command: docq outline SPEC.md --depth 1 --jsonl
- task: Which section of manual.md mentions proxy?
  command: docq search proxy manual.md
- task: Find the phrase 'breaking change' in CHANGELOG.md.
  command: docq search 'breaking change' CHANGELOG.md
- task: Get only the first three mentions of token in auth.md.
  command: docq search token auth.md --limit 3
- task: The last search for token in auth.md, three to a page, gave next_cursor 3. Get the next page.
  command: docq search token auth.md --limit 3 --cursor 3
- task: Find cache in notes.md, keeping only the section and line fields.
  command: docq search cache notes.md --fields section,line
- task: Print the Licence section of README.md.
  command: docq section Licence README.md
- task: Print the section 'Getting started' of docs/index.md.
  command: docq section 'Getting started' docs/index.md
- task: Print the section called What's new of NEWS.md.
  command: docq section "What's new" NEWS.md
- task: A request for a section of faq.md failed with E3010. Run the command that shows which titles exist.
  command: docq outline faq.md
- task: List all links in CONTRIBUTING.md.
  command: docq links CONTRIBUTING.md
- task: List only the links in README.md that go to other sites.
  command: docq links README.md --external
- task: List just the url field of the links to other sites in blog.md.
  command: docq links blog.md --external --fields url
- task: List every code block of tutorial.md.
  command: docq code tutorial.md
- task: List the Python blocks (fenced as python) of tutorial.md.
  command: docq code tutorial.md --language python
- task: List the yaml blocks of huge.md, and stop after 5 seconds.
  command: docq code huge.md --language yaml --timeout 5
- task: List the code blocks of a.md, keeping only their language.
  command: docq code a.md --fields language
