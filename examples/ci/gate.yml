# A GitHub Actions workflow: copy it to .github/workflows/.
# It runs the app's `answer` function on the pull request and on its base, and fails if the change makes it worse.
# The base's results come from the platform once they exist, so a run pays only for the candidate.
name: Evaluation gate

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    env:
      SPANLOOM_URL: ${{ vars.SPANLOOM_URL }}
      SPANLOOM_KEY: ${{ secrets.SPANLOOM_KEY }} # a developer's key
      OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      DATASET: support
      DATASET_VERSION: 1
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt # with spanloom[eval], or spanloom[judges] for judges and prompts

      - name: Run the base and the pull request
        run: |
          run() {
            git checkout --quiet "$2"
            spanloom experiments run "$DATASET" --dataset-version "$DATASET_VERSION" \
              --function app:answer --version "$2" --evaluator contains --evaluator refusal --name "$1-$2"
          }
          run base "$BASE"
          run candidate "$GITHUB_SHA"

      - name: Compare
        run: spanloom gate "base-$BASE" "candidate-$GITHUB_SHA" --markdown "$GITHUB_STEP_SUMMARY" --junit gate.xml

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: gate.xml
