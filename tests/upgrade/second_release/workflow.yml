name: Usher

on:
  # Safe here: Usher never checks out or runs a pull request's code. Where a policy blocks it, the sweep does its work.
  pull_request_target: # zizmor: ignore[dangerous-triggers]
    types: [opened, reopened, ready_for_review, review_request_removed, synchronize, converted_to_draft, closed]
  issue_comment:
    types: [created]
  schedule:
    - cron: "43 * * * *" # the sweep
  workflow_dispatch:

permissions: {}

concurrency:
  group: usher-${{ github.event.pull_request.number || github.event.issue.number || 'sweep' }}
  queue: max

jobs:
  usher:
    name: usher
    # Other comments wait for the next sweep, which saves minutes.
    if: >-
      github.event_name != 'issue_comment' || (github.event.comment.user.type != 'Bot' && (
      contains(github.event.comment.body, 'usher') || contains(github.event.comment.body, '@') ||
      startsWith(github.event.comment.body, 'stop')))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read # merge
      checks: read # merge
      contents: write # merge
      issues: write # keeping opt-outs
      pull-requests: write # basics
      statuses: read # merge
    steps:
      - uses: made-up/usher@aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
