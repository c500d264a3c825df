name: Grade notebooks
description: Runs Jupyter notebooks in a sandbox, grades what they compute, and writes feedback.

inputs:
  path:
    description: A notebook, a zip, or (without `server`) a folder of submissions.
    required: true
  server:
    description: The course's link from `grade-admin serve`. With it, nothing is installed.
  rubric:
    description: A rubric file, or the name of a built-in one. Not with `server`.
  corpus:
    description: The text to grade on. Not with `server`.
  fail-under:
    description: Fail the step if any score is below this.
  junit:
    description: A file to write JUnit XML to.

outputs:
  score:
    description: The score of a single graded submission. Otherwise empty.
    value: ${{ steps.send.outputs.score || steps.grade.outputs.score }}
  reports:
    description: The folder that holds each submission's report.html and result.json.
    value: ${{ steps.send.outputs.reports || steps.grade.outputs.reports }}

# The working directory is a student's. So Python runs with -I, which imports nothing from it,
# and the results go elsewhere, where no committed cache or override can be waiting.
runs:
  using: composite
  steps:
    - name: Send to the course's server
      id: send
      if: inputs.server != ''
      shell: bash
      env:
        SERVER: ${{ inputs.server }}
        SUBMISSION: ${{ inputs.path }}
        NOT_WITH_SERVER: ${{ inputs.rubric }}${{ inputs.corpus }}
        FAIL_UNDER: ${{ inputs.fail-under }}
        JUNIT: ${{ inputs.junit }}
      run: |
        if [ -n "$NOT_WITH_SERVER" ] || [ ! -f "$SUBMISSION" ]; then
          echo "With a server, path is one file that exists, and rubric and corpus are left out."
          exit 2
        fi
        reports=$(mktemp -d "$RUNNER_TEMP/graded.XXXXXX")
        own=$reports/submission
        mkdir "$own"
        # The feedback quotes the student, so the runner must take no orders from it.
        guard=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$guard"
        trap 'echo "::$guard::"' EXIT
        name=$(basename -- "$SUBMISSION" | tr -d '"\\')
        if ! curl --silent --show-error --fail-with-body --retry 8 --output "$reports/reply" \
          --header "Accept: application/x-tar" --form-string "fail-under=$FAIL_UNDER" \
          --form "file=@-;filename=\"$name\"" --url "$SERVER" <"$SUBMISSION"; then
          cat "$reports/reply" 2>/dev/null || true
          exit 3
        fi
        tar -xf - -C "$own" <"$reports/reply"
        cat "$own/feedback.txt"
        cat "$own/summary.md" >>"$GITHUB_STEP_SUMMARY"
        if [ -n "$JUNIT" ]; then
          mkdir -p -- "$(dirname -- "$JUNIT")"
          cp -- "$own/junit.xml" "$JUNIT"
        fi
        printf 'reports=%s\nscore=%s\n' "$reports" "$(cat "$own/score")" >>"$GITHUB_OUTPUT"
        exit "$(cat "$own/status")"

    - id: python
      if: inputs.server == ''
      uses: actions/setup-python@v5
      with:
        python-version: "3.11"
        update-environment: false

    - name: Install the grader
      if: inputs.server == ''
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [ ! -f "$GITHUB_ACTION_PATH/pyproject.toml" ]; then
          echo "The input server is empty. Set it to the course's link."
          exit 2
        fi
        "$PYTHON" -I -m venv "$RUNNER_TEMP/grader"
        install=("$RUNNER_TEMP/grader/bin/python" -I -m pip install --quiet)
        # Plain torch would bring gigabytes of CUDA. A mirror may have the CPU build; else PyTorch has.
        torch=torch==2.13.0+cpu
        "${install[@]}" --no-deps "$torch" 2>/dev/null ||
          "${install[@]}" --no-deps "$torch" --index-url "${GRADER_TORCH_INDEX:-https://download.pytorch.org/whl/cpu}"
        "${install[@]}" "$torch" "$GITHUB_ACTION_PATH"

    - name: Grade
      id: grade
      if: inputs.server == ''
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
