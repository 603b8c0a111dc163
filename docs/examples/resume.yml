# Resumes a project that is kept in this repository under projects/, and commits what it did.
# Repository variables: WARRANT_REPOSITORY (Warrant's git URL), PROJECT_ID, WARRANT_MODEL. Secret: WARRANT_MODEL_KEY.
name: Resume the study
on:
  schedule:
    - cron: "17 */6 * * *"
  workflow_dispatch:
concurrency: study
permissions:
  contents: write
jobs:
  resume:
    runs-on: ubuntu-24.04
    timeout-minutes: 345
    steps:
      - uses: actions/checkout@v4
      - name: Install Warrant
        env:
          SOURCE: ${{ vars.WARRANT_REPOSITORY }}
        run: |
          rustup update stable --no-self-update
          cargo install --locked --git "$SOURCE"
          warrant setup
      - name: Run for five hours at most
        env:
          ID: ${{ vars.PROJECT_ID }}
          WARRANT_MODEL: ${{ vars.WARRANT_MODEL }}
          WARRANT_MODEL_KEY: ${{ secrets.WARRANT_MODEL_KEY }}
        # SIGTERM pauses the project, and the next run resumes it.
        run: timeout --foreground --preserve-status 5h warrant run "$ID"
      - name: Commit the project
        if: always()
        env:
          ID: ${{ vars.PROJECT_ID }}
        run: |
          git config user.name "github-actions[bot]"
          git config user.email "github-actions[bot]@users.noreply.github.com"
          git add --all -- "projects/$ID"
          git diff --cached --quiet || { git commit --message "Continue the study" && git push; }
