# Model-written tasks for `gitsum eval skill-roundtrip --tasks`.
format_version: 1
tasks:
- task: Give an overview of this repository.
  command: gitsum summary
- task: Give an overview of the repository in ../billing.
  command: gitsum summary --repo ../billing
- task: Which branch is this? Keep only that field.
  command: gitsum summary --fields branch
- task: What has not been committed yet?
  command: gitsum changes
- task: What is uncommitted in '/srv/my app'?
  command: gitsum changes --repo '/srv/my app'
- task: Show the last three commits.
  command: gitsum recent --top 3
- task: Show up to 50 commits made from 1 June 2026 on.
  command: gitsum recent --top 50 --since 2026-06-01
- task: Show only the subject of the newest commit.
  command: gitsum recent --top 1 --fields subject
- task: Show the last 20 commits of vendor/lib.
  command: gitsum recent --top 20 --repo vendor/lib
- task: Get just the one author with the most commits, with their count.
  command: gitsum authors --top 1
- task: Rank the authors from 15 March 2025 on.
  command: gitsum authors --since 2025-03-15
- task: List the five main authors of ../api.
  command: gitsum authors --top 5 --repo ../api
- task: Which 25 files change most often?
  command: gitsum hotspots --top 25
- task: Which files changed most from the start of 2024 on?
  command: gitsum hotspots --since 2024-01-01
- task: Rank the files by changes, but give up after 10 seconds.
  command: gitsum hotspots --timeout 10
- task: Count the commits in each month.
  command: gitsum activity
- task: Count the commits of each day from 1 December 2026 on.
  command: gitsum activity --by day --since 2026-12-01
- task: Count the commits per year of ../legacy.
  command: gitsum activity --by year --repo ../legacy
- task: The last call failed with E3001. The repository is in ~/code/web (/home/me/code/web); use that absolute path to get its overview.
  command: gitsum summary --repo /home/me/code/web
- task: List the two busiest files of ../ui from 9 September 2026 on.
  command: gitsum hotspots --top 2 --since 2026-09-09 --repo ../ui
