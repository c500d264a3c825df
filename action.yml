name: Grade notebooks
description: Runs Jupyter notebooks in a sandbox, grades what they compute, and writes feedback.

inputs:
  path:
    description: A notebook, a zip, or a folder of submissions.
    required: true
  rubric:
    description: A rubric file, or the name of a built-in one.
  corpus:
    description: The text to grade on.
  fail-under:
    description: Fail the step if any score is below this.
  junit:
    description: A file to write JUnit XML to.

outputs:
  score:
    description: The score of a single graded submission. Otherwise empty.
    value: ${{ steps.grade.outputs.score }}
  reports:
    description: The folder that holds each submission's report.html and result.json.
    value: ${{ steps.grade.outputs.reports }}

# The working directory is a student's. So Python runs with -I, which imports nothing from it,
# and the results go elsewhere, where no committed cache or override can be waiting.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install the grader
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/grader"
        install=("$RUNNER_TEMP/grader/bin/python" -I -m pip install --quiet)
        # Plain torch would bring gigabytes of CUDA. A mirror may have the CPU build; else PyTorch has.
        torch=torch==2.13.0+cpu
        "${install[@]}" --no-deps "$torch" 2>/dev/null ||
          "${install[@]}" --no-deps "$torch" --index-url "${GRADER_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}"
        "${install[@]}" "$torch" "$GITHUB_ACTION_PATH"

    - name: Grade
      id: grade
      shell: bash
      env:
        SUBMISSION: ${{ inputs.path }}
        RUBRIC: ${{ inputs.rubric }}
        CORPUS: ${{ inputs.corpus }}
        FAIL_UNDER: ${{ inputs.fail-under }}
        JUNIT: ${{ inputs.junit }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/graded.XXXXXX")
        echo "reports=$reports" >>"$GITHUB_OUTPUT"
        status=0
        "$RUNNER_TEMP/grader/bin/grade" --out "$reports" ${RUBRIC:+"--rubric=$RUBRIC"} \
          ${CORPUS:+"--corpus=$CORPUS"} ${FAIL_UNDER:+"--fail-under=$FAIL_UNDER"} \
          ${JUNIT:+"--junit=$JUNIT"} -- "${SUBMISSION:?Give the input path}" || status=$?
        "$RUNNER_TEMP/grader/bin/python" -I - "$reports" >>"$GITHUB_OUTPUT" <<'END'
        import json, pathlib, sys
        files = pathlib.Path(sys.argv[1]).glob("*/result.json")
        scores = [json.loads(file.read_bytes())["score"] for file in files]
        if len(scores) == 1 and scores[0] is not None:
            print(f"score={scores[0]:g}")
        END
        exit "$status"
