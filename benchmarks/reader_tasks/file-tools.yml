# Model-written tasks for `file-tools eval skill-roundtrip --tasks`.
format_version: 1
tasks:
- task: List every Markdown file below the docs folder.
  command: file-tools find-files '*.md' --root docs
- task: List the .log files, looking no more than two folder levels deep.
  command: file-tools find-files '*.log' --max-depth 2
- task: Get the first five PNG files.
  command: file-tools find-files '*.png' --limit 5
- task: The last page of five CSV files gave next_cursor 10. Get the next five.
  command: file-tools find-files '*.csv' --limit 5 --cursor 10
- task: List the JSON files, with only their paths in the output.
  command: file-tools find-files '*.json' --fields path
- task: Where does the word deprecated appear in YAML (.yml) files?
  command: file-tools search-text deprecated --glob '*.yml'
- task: Find the lines that start with 'def ' (with the space) in any file under the folder 'my code'.
  command: file-tools search-text '^def ' --root 'my code'
- task: Are any files in Downloads copies of each other?
  command: file-tools find-duplicates --root Downloads
- task: In one pipeline, count the lines of every .rs file under crates.
  command: file-tools find-files '*.rs' --root crates --jsonl | file-tools count-lines -
- task: files.jsonl holds the saved output of an earlier file search. Count the lines of those files.
  command: file-tools count-lines files.jsonl
- task: Show the first three lines of data/big.csv.
  command: file-tools head data/big.csv -n 3
- task: What is the SHA-1 of release.tar.gz?
  command: file-tools checksum release.tar.gz --algorithm sha1
- task: What is the SHA-256 of 'My Report.pdf'?
  command: file-tools checksum 'My Report.pdf'
- task: Which kinds of file use the most space in /var/cache?
  command: file-tools disk-usage --root /var/cache
- task: Copy all .conf files under etc into the folder saved.
  command: file-tools copy-files '*.conf' --to saved --root etc
- task: Show what copying the .jpg files to photos would do, without doing it.
  command: file-tools copy-files '*.jpg' --to photos --dry-run
- task: 'The user has confirmed: give all .jpeg files the extension .jpg.'
  command: file-tools rename-files '*.jpeg' --suffix .jpg --yes
- task: Only preview changing .htm files under site to .html.
  command: file-tools rename-files '*.htm' --suffix .html --root site --dry-run
- task: 'The user has confirmed: remove all .pyc files under build.'
  command: file-tools delete-files '*.pyc' --root build --yes
- task: Look for duplicate files here, but give up after 30 seconds.
  command: file-tools find-duplicates --timeout 30
