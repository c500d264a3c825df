# For a repository that students cannot read: the installed grader holds the solution.
# Save as .gitlab-ci.yml, and set GRADER to the address of your copy of the grader.
grade:
  image: python:3.11
  timeout: 30m
  variables:
    GRADER: git+https://gitlab.example.com/YOUR-GROUP/notebook-grader.git
    GRADER_TORCH_INDEX: https://download.pytorch.org/whl/cpu
  before_script:
    - pip install --quiet --no-deps torch==2.13.0+cpu --index-url "$GRADER_TORCH_INDEX"
    - pip install --quiet torch==2.13.0+cpu "$GRADER"
  script:
    - rm -rf graded  # a committed cache or override would count
    - grade submission.ipynb --fail-under 70 --junit graded/junit.xml
  artifacts:
    when: always
    paths:
      - graded/*/report.html
    reports:
      junit: graded/junit.xml
