# Save as .github/workflows/grade.yml, and set the secret GRADER_SERVER to the course's link.
# YOUR-ORG/notebook-grader is a repository that holds action.yml alone, and so no solution.
name: Grade
on: push
permissions:
  contents: read
jobs:
  grade:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - id: grade
        uses: YOUR-ORG/notebook-grader@main
        with:
          path: submission.ipynb
          server: ${{ secrets.GRADER_SERVER }}
          fail-under: 70
      - if: ${{ !cancelled() && steps.grade.outputs.reports }}
        uses: actions/upload-artifact@v4
        with:
          name: feedback
          path: ${{ steps.grade.outputs.reports }}/*/report.html
