# A GitHub Actions workflow for a repository that has monthly.yaml, which lists the repos, and perfmine as the submodule
# perfmine. Each release is kept as a GitHub release. It contains the answers, so keep the repository private.
name: Refresh
on:
  schedule:
    - cron: "0 3 1 * *"
  workflow_dispatch:
permissions:
  contents: write
  issues: read
  pull-requests: read
concurrency: refresh
jobs:
  refresh:
    runs-on: ubuntu-latest
    timeout-minutes: 350
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Build perfmine
        working-directory: perfmine
        run: npm ci && npm run build
      - name: Fetch the last release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          last=$(gh release list --limit 1 --json tagName --jq '.[].tagName')
          if [ -n "$last" ]; then
            gh release download "$last" --pattern release.tar.gz
            mkdir -p tasks/releases
            tar -xzf release.tar.gz -C tasks/releases
          fi
      - name: Refresh
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          from=()
          if [ -d tasks/releases ]; then from=(--from tasks/releases); fi
          node perfmine/dist/cli/main.js refresh --pipeline monthly.yaml "${from[@]}" --max-time 5h --json > summary.json || true
          # Work that is left for next month is no failure. Having no release is.
          jq --exit-status .release summary.json
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ "$(jq .release.written summary.json)" = true ]; then
            name=$(jq --raw-output .release.name summary.json)
            notes=$(jq --raw-output '.release | "\(.added | length) added, \(.retired | length) retired"' summary.json)
            tar -czf release.tar.gz -C tasks/releases "$name"
            gh release create "$name" release.tar.gz --notes "$notes"
          fi
