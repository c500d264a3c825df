# Save as .gitlab-ci.yml, and set the CI/CD variable GRADER_SERVER to the course's link.
grade:
  image: curlimages/curl
  timeout: 30m
  script:
    - rm -rf graded && mkdir graded
    - >-
      curl --silent --show-error --fail-with-body --retry 8 --output graded/reply
      --header "Accept: application/x-tar" --form fail-under=70 --form file=@submission.ipynb
      --url "$GRADER_SERVER" || { cat graded/reply || true; exit 3; }
    - tar -xf graded/reply -C graded
    - cat graded/feedback.txt
    - exit "$(cat graded/status)"
  artifacts:
    when: always
    paths:
      - graded/report.html
    reports:
      junit: graded/junit.xml
